import { z } from 'zod';

const text = z.string().nullable();
const pixels = z.number().nullable();

// Fields with a default are absent from previews that version 0.1.0 stored or queued.
export const previewSchema = z.object({
  url: z.string().describe('The URL after redirects.'),
  canonicalUrl: text.default(null).describe('As the page declares it. It is not verified and not part of a cache key.'),
  type: text.describe('The Open Graph type, or `image`, `video`, `audio`, `pdf` or `file` for a link to a file.'),
  title: text,
  description: text,
  siteName: text,
  author: text,
  publishedAt: text.describe("ISO 8601, with the page's offset."),
  language: text,
  themeColor: text.default(null).describe("The page's theme color, as `#rrggbb`."),
  image: z
    .object({
      url: z.string(),
      width: pixels,
      height: pixels,
      alt: text,
      dominantColor: text.default(null).describe('`#rrggbb`. Set when the image was decoded.'),
      blurhash: text.default(null).describe('Set when the image was decoded.'),
    })
    .nullable(),
  icon: z.object({ url: z.string(), storedUrl: text }).nullable(),
  embed: z.object({ url: z.string(), width: pixels, height: pixels }).nullable(),
  media: z
    .object({
      type: z.enum(['video', 'audio']),
      url: z.string(),
      mimeType: text.describe('`text/html` if `url` is a player and not a media file.'),
      durationSeconds: z.number().nullable(),
    })
    .nullable()
    .default(null),
});
export type Preview = z.infer<typeof previewSchema>;
export type PreviewImage = NonNullable<Preview['image']>;

export function createEmptyPreview(url: string): Preview {
  return {
    url,
    canonicalUrl: null,
    type: null,
    title: null,
    description: null,
    siteName: null,
    author: null,
    publishedAt: null,
    language: null,
    themeColor: null,
    image: null,
    icon: null,
    embed: null,
    media: null,
  };
}

/** A `preview.image` whose omitted fields are null. */
export function createPreviewImage(image: Partial<PreviewImage> & { url: string }): PreviewImage {
  return { width: null, height: null, alt: null, dominantColor: null, blurhash: null, ...image };
}

/** The first of the candidate `images` that may appear in a preview. A `data:` URL may not. */
export function findPreviewImage(images: PreviewImage[]): PreviewImage | null {
  const image = images.find(({ url }) => !url.startsWith('data:'));
  return image
    ? createPreviewImage({ url: image.url, width: image.width, height: image.height, alt: image.alt })
    : null;
}

/** Parses a preview that any version stored. Fields that were added later are null. */
export function parseStoredPreview(json: string): Preview {
  const stored = JSON.parse(json) as Preview;
  return { ...createEmptyPreview(stored.url), ...stored, image: stored.image && createPreviewImage(stored.image) };
}
