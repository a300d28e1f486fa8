import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import sharp from 'sharp';
import { MIB } from '#config';
import { type CardErrorCode, type RemoteImage, resourceNameSchema } from '#contracts';
import type { TemplateImage, TemplateRequest } from '../protocol.ts';
import type { TemplateDocument } from './document.ts';

const isRemote = (url: string) => /^https?:\/\//i.test(url);
const createFailure = (url: string, code: CardErrorCode, message: string): RemoteImage => ({
  url,
  error: { code, message },
});

/** Looks up a file that the request contains. Returns undefined for a remote image that was not fetched yet. */
async function findFile(url: string, { template, page }: TemplateRequest): Promise<RemoteImage | undefined> {
  if (page?.sourceImage && url === page.preview.image?.url) return { url, bytes: page.sourceImage };
  if (page?.icon && url === page.preview.icon?.url) return { url, bytes: page.icon };
  if (url.startsWith('asset:')) {
    const bytes = template.assets.find(({ name }) => `asset:${name}` === url)?.bytes;
    if (bytes) return { url, bytes };
    const issue = resourceNameSchema.safeParse(url.slice('asset:'.length)).error?.issues[0];
    return createFailure(
      url,
      'template_error',
      issue ? `Its name ${issue.message}.` : 'There is no asset of that name.',
    );
  }
  if (/^data:/i.test(url)) {
    // fetch() decodes a data: URL without any I/O.
    return fetch(url).then(
      async (response) => ({ url, bytes: await response.bytes() }),
      () => createFailure(url, 'template_error', 'The data: URL is invalid.'),
    );
  }
  if (!isRemote(url))
    return createFailure(url, 'template_error', 'Expected asset:NAME, or an http, https or data URL.');
  if (!template.remoteImages) return undefined;
  const fetched = template.remoteImages.find((image) => image.url === url);
  return fetched ?? createFailure(url, 'template_error', 'The URL changes each time that the template is evaluated.');
}

/** Omits the query of a URL, which may contain a secret. */
const describeImage = (url: string) => url.replace(/[?#].*|(?<=^data:[^,]*),.*/is, '').slice(0, 120);

/** Validates a template's images, and converts them to what takumi decodes quickly. */
export class ImageResolver {
  readonly #maxPixels: number;
  readonly #converted = new LRUCache<string, Uint8Array>({
    maxSize: 24 * MIB,
    sizeCalculation: (bytes) => bytes.length,
  });

  constructor(maxPixels: number) {
    this.#maxPixels = maxPixels;
  }

  async resolve({ imageKeys }: TemplateDocument, request: TemplateRequest) {
    const urls = [...imageKeys.keys()];
    const files = await Promise.all(urls.map((url) => findFile(url, request)));
    const imageUrls = urls.filter((_, index) => !files[index]);
    if (imageUrls.length > 0) return { imageUrls };

    const { width, height } = request.template.source;
    const images: { src: string; data: Uint8Array }[] = [];
    const errors: NonNullable<TemplateImage['imageError']>[] = [];
    for (const file of files as RemoteImage[]) {
      const addError = (code: CardErrorCode, reason: string) =>
        errors.push({ code, message: `The image ${describeImage(file.url)} could not be loaded. ${reason}` });
      if ('error' in file) addError(file.error.code, file.error.message);
      else {
        await this.convert(file.bytes, Math.max(width, height)).then(
          (data) => images.push({ src: imageKeys.get(file.url)!, data }),
          (error: Error) => addError('invalid_response', error.message.split('\n')[0]!),
        );
      }
    }
    const imageError = errors[0] ? { ...errors[0], message: errors.map(({ message }) => message).join(' ') } : null;
    const failedKeys = [...imageKeys.values()].filter((key) => !images.some(({ src }) => src === key));
    return { images, failedKeys, imageError };
  }

  /** Returns an SVG unchanged. Scales any other image down until its shorter side is at most `maxSide`. */
  async convert(bytes: Uint8Array, maxSide: number): Promise<Uint8Array> {
    const key = `${hash('sha256', bytes)} ${maxSide}`;
    const cached = this.#converted.get(key);
    if (cached) return cached;
    const image = sharp(bytes, { limitInputPixels: this.#maxPixels, autoOrient: true, failOn: 'error' });
    const { format, hasAlpha } = await image.metadata();
    image.resize({ width: maxSide, height: maxSide, fit: 'outside', withoutEnlargement: true });
    if (format === 'jpeg' && !hasAlpha) image.jpeg({ quality: 95, chromaSubsampling: '4:4:4', optimiseCoding: false });
    else image.png({ compressionLevel: 0 });
    const converted = format === 'svg' ? bytes : await image.toBuffer();
    this.#converted.set(key, converted);
    return converted;
  }
}
