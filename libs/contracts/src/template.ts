import { z } from 'zod';
import { MIB } from '#config';
import { cardErrorSchema } from './card-error.ts';

const MAX_TEMPLATE_LENGTH = 128 * 1024;
const MAX_TEMPLATE_DATA_LENGTH = 16 * 1024;
const MAX_TEMPLATE_DATA_DEPTH = 8;
/** The most items of an array or an object in a template's job. An item of `data` has at least two characters. */
export const MAX_TEMPLATE_COLLECTION_SIZE = MAX_TEMPLATE_DATA_LENGTH / 2;
/** For all the assets of one card. With its remote images, a job must fit RabbitMQ's 16 MiB message. */
export const MAX_ASSET_BYTES = 4 * MIB;
export const MAX_TEMPLATE_IMAGE_BYTES = 10 * MIB;

/** The name of a template or an asset. */
export const resourceNameSchema = z.string().regex(/^[a-z\d][\w.-]{0,99}$/i, {
  error: 'must be 1 to 100 letters, digits, dots, hyphens or underscores, and start with a letter or digit',
});

const sideSchema = z.int().min(16).max(2400);

export const templateSourceSchema = z.strictObject({
  html: z.string().min(1).max(MAX_TEMPLATE_LENGTH).describe('HTML and CSS with Liquid tags.'),
  width: sideSchema.default(1200),
  height: sideSchema.default(630),
});
export type TemplateSource = z.infer<typeof templateSourceSchema>;

function isWithinDepth(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((child) => isWithinDepth(child, depth - 1));
}

/** The MessagePack decoder rejects this key, so the job would be dropped. */
function hasProtoKey(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return Object.hasOwn(value, '__proto__') || Object.values(value).some(hasProtoKey);
}

export const templateDataSchema = z
  .record(z.string(), z.unknown(), { error: 'must be a JSON object' })
  .refine((data) => isWithinDepth(data, MAX_TEMPLATE_DATA_DEPTH), {
    error: `must be nested at most ${MAX_TEMPLATE_DATA_DEPTH} levels deep`,
    abort: true,
  })
  .refine((data) => !hasProtoKey(data), { error: 'must not have a key named __proto__' })
  .refine((data) => JSON.stringify(data).length <= MAX_TEMPLATE_DATA_LENGTH, {
    error: `must be at most ${MAX_TEMPLATE_DATA_LENGTH} characters as JSON`,
  });
export type TemplateData = z.infer<typeof templateDataSchema>;

export const bytesSchema = z.custom<Uint8Array>((value) => value instanceof Uint8Array);

const remoteImageSchema = z.union([
  z.object({ url: z.string(), bytes: bytesSchema }),
  z.object({ url: z.string(), error: cardErrorSchema }),
]);
export type RemoteImage = z.infer<typeof remoteImageSchema>;

/** Everything that a renderer needs of a template, since it has no access to the store. */
export const templateJobSchema = z.object({
  client: z.string(),
  name: z.string(),
  source: templateSourceSchema,
  data: z.record(z.string(), z.unknown()),
  assets: z.array(z.object({ name: z.string(), bytes: bytesSchema })),
  /** Undefined until the fetcher has downloaded the images that the evaluated template refers to. */
  remoteImages: z.array(remoteImageSchema).optional(),
});
export type TemplateJob = z.infer<typeof templateJobSchema>;

export const templateSchema = z.object({
  name: z.string(),
  ...templateSourceSchema.shape,
  builtIn: z.boolean(),
  version: z.string().describe("Changes with the template and with any of the client's assets."),
});
export type Template = z.infer<typeof templateSchema>;

export const savedTemplateSchema = templateSchema.extend({
  warnings: z.array(z.string()).describe('Unsupported CSS and elements, which are ignored.'),
});
export type SavedTemplate = z.infer<typeof savedTemplateSchema>;

export const templateListSchema = z.object({ items: z.array(templateSchema.omit({ html: true, version: true })) });
export type TemplateList = z.infer<typeof templateListSchema>;

export const assetSchema = z.object({
  name: z.string(),
  contentType: z.string(),
  size: z.number().describe('In bytes.'),
});
export type Asset = z.infer<typeof assetSchema>;

export const assetListSchema = z.object({ items: z.array(assetSchema) });
export type AssetList = z.infer<typeof assetListSchema>;

/** Identifies a card's template in its stored options. */
export interface TemplateReference {
  name: string;
  /** Changes with the template and with the assets that the card uses. */
  version: string;
  data: TemplateData;
}
