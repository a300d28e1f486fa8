import { hash } from 'node:crypto';
import { z } from 'zod';
import { FORMATS, normalizeRenderOptions, type RenderOptions, previewSchema, type TemplateJob } from '#contracts';
import type { PageRequest } from '#pipeline';
import { hashJson } from '../files.ts';

// The order of these keys is that of the manifest. Other options follow them.
const manifestOptionsSchema = z.looseObject({
  layout: z.string().optional(),
  theme: z.string().optional(),
  format: z.enum(FORMATS).optional(),
  width: z.number().optional(),
  language: z.string(),
  accent: z.string().optional(),
  font: z.string().optional(),
});
/** Everything except the page that determines a card's image. */
export type ManifestOptions = z.infer<typeof manifestOptionsSchema>;

const renditionSchema = z.object({
  look: manifestOptionsSchema,
  image: z.object({ file: z.string(), width: z.number(), height: z.number() }).nullable(),
});

const errorSchema = z.object({ code: z.string(), message: z.string() });

/** One value of the manifest. It has no timestamps, so that the same cards give the same bytes. */
export const entrySchema = z.object({
  url: z.string().nullable(),
  status: z.enum(['ready', 'failed']),
  ...renditionSchema.shape,
  renditions: z.record(z.string(), renditionSchema).optional(),
  pictureFailed: z.boolean(),
  imageError: errorSchema.optional(),
  browserError: errorSchema.optional(),
  preview: previewSchema.nullable(),
  error: errorSchema.nullable(),
});
export type ManifestEntry = z.infer<typeof entrySchema>;

export function createFailedEntry(
  url: string | null,
  look: ManifestOptions,
  error: ManifestEntry['error'],
): ManifestEntry {
  return { url, status: 'failed', look, image: null, pictureFailed: false, preview: null, error };
}

/**
 * The result is hashed into the file name, so it omits what the layout ignores, and any option that is newer than the
 * manifest format while it has its default value. Existing images then stay valid.
 */
export function toManifestOptions(
  renderOptions: RenderOptions,
  { javascript = 'auto', ...pageOptions }: Omit<PageRequest, 'url'>,
  { template, ...style }: Pick<ManifestOptions, 'accent' | 'font'> & { template?: TemplateJob } = {},
): ManifestOptions {
  const { width, ...options } = normalizeRenderOptions(renderOptions);
  const { layout, format } = options;
  const page = { ...pageOptions, ...(javascript !== 'auto' && { javascript }) };
  if (template) return { format, ...page, template: hashTemplate(template) };
  if (layout === 'none') return { layout, ...page };
  return { ...options, ...page, ...(layout === 'large' || layout === 'compact' ? style : { width }) };
}

const assetHashes = new WeakMap<Uint8Array, string>();

/** Covers the data and the assets too. */
function hashTemplate({ source, data, assets }: TemplateJob): string {
  for (const { bytes } of assets) if (!assetHashes.has(bytes)) assetHashes.set(bytes, hash('sha256', bytes));
  const hashedAssets = assets.map(({ name, bytes }) => [name, assetHashes.get(bytes)]);
  return hashJson([source, data, hashedAssets]);
}
