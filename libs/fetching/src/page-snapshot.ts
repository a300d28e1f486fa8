import { createPreviewImage, type PageDetails, type PageSnapshot } from '#contracts';
import { extractPage, type PageMetadata } from '#extraction';
import type { FetchContext } from './fetch-context.ts';
import { selectIconCandidates } from './icon-cache.ts';
import type { PageResult } from './page-result.ts';

/** A longer `data:` URL is not worth storing with its page. */
const MAX_STORED_URL_LENGTH = 64 * 1024;

/** Collects what another card of the page needs in order to skip the page request. */
export function createPageDetails(
  { metadata, isFile }: PageResult,
  { settings, redirects, isPartial }: FetchContext,
): PageDetails {
  const { preview } = metadata;
  const isFileImage = Boolean(isFile) && (preview.type === 'image' || preview.type === 'pdf');
  const candidates =
    isFileImage && preview.type === 'image'
      ? [createPreviewImage({ url: preview.url })]
      : metadata.images.filter(({ isFallback }, index) => index < settings.maxImageCandidates || isFallback);
  const images = candidates.map((image) =>
    image.url.length > MAX_STORED_URL_LENGTH ? { ...image, url: 'data:,' } : image,
  );
  const hasInlineImage = isFileImage || images.some((image, index) => image !== candidates[index]);
  return {
    images,
    icons: selectIconCandidates(metadata.icons),
    redirects,
    isPartial,
    ...(hasInlineImage && { hasInlineImage }),
  };
}

export function toPageMetadata({ preview, details: { images, icons } }: PageSnapshot): PageMetadata {
  return { ...extractPage(new Uint8Array(), { url: preview.url }), preview, images, icons, needsJavaScript: false };
}
