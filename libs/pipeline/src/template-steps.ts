import {
  CardError,
  type Format,
  InvalidUrlError,
  type Lane,
  MAX_TEMPLATE_IMAGE_BYTES,
  normalizeUrl,
  type RemoteImage,
  renderOptionsSchema,
  type TemplateJob,
  toRequestUrl,
} from '#contracts';
import type { FetchResult } from '#fetching';
import type { Renderer } from '#rendering';
import type { TemplateRenderer } from '#templates';

export interface TemplateCardRequest {
  template: TemplateJob;
  format: Format;
  language: string;
  /** Null for a card without a URL. */
  page: Pick<FetchResult, 'preview' | 'sourceImage' | 'icon'> | null;
  lane?: Lane;
}

const ICON_ONLY = renderOptionsSchema.parse({ layout: 'none' });

/** Returns `imageUrls` if the template refers to remote images and `template.remoteImages` is unset. */
export async function renderTemplateCard(
  templateRenderer: TemplateRenderer,
  getRenderer: () => Renderer,
  { template, format, language, page, lane }: TemplateCardRequest,
) {
  // The card renderer converts an icon of any format to PNG.
  const iconRequest = page?.icon && { ...page, sourceImage: null, renderOptions: ICON_ONLY };
  const icon = iconRequest ? (await getRenderer().render(iconRequest)).icon : null;
  // An icon URL without a file is only a guess, such as /favicon.ico.
  const preview = page && { ...page.preview, icon: icon && page.preview.icon };
  const pageFiles = preview && { preview, sourceImage: page.sourceImage, icon: icon?.bytes ?? null };
  const result = await templateRenderer.render({ template, format, language, page: pageFiles }, lane);
  return 'imageUrls' in result ? result : { ...result, icon, pictureFailed: result.imageError !== null };
}

/** Downloads a template's images concurrently. A `CardError` becomes that image's `error`. */
export async function fetchTemplateImages(
  urls: string[],
  fetchImage: (url: string, requestUrl: string) => Promise<Uint8Array>,
  usedBytes = 0,
): Promise<RemoteImage[]> {
  const fetchOne = async (url: string): Promise<RemoteImage> => {
    try {
      const bytes = await fetchImage(normalizeUrl(url), toRequestUrl(url));
      if (usedBytes + bytes.length > MAX_TEMPLATE_IMAGE_BYTES) {
        throw new CardError('invalid_response', `The card's images exceed ${MAX_TEMPLATE_IMAGE_BYTES} bytes in total.`);
      }
      usedBytes += bytes.length;
      return { url, bytes };
    } catch (error) {
      if (error instanceof InvalidUrlError) return { url, error: { code: 'template_error', message: error.message } };
      if (error instanceof CardError) return { url, error: error.toJSON() };
      throw error;
    }
  };
  return Promise.all(urls.map(fetchOne));
}
