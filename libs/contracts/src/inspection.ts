import { z } from 'zod';
import { browserErrorSchema, javascriptSchema } from './browser.ts';
import { timingsSchema } from './card.ts';
import { cardErrorSchema, imageErrorSchema } from './card-error.ts';
import { previewSchema } from './preview.ts';
import { FORMATS, languageSchema } from './render-options.ts';
import { templateDataSchema, templateSourceSchema } from './template.ts';

const IMAGE_OUTCOMES = [
  'selected',
  'not_needed',
  'failed',
  'too_small',
  'blank',
  'corrupt',
  'invalid_url',
  'media_file',
  'declared_too_small',
  'over_limit',
] as const;

const imageReportSchema = z.object({
  url: z.string().describe('A `data:` URL is cut after its media type.'),
  rule: z.string().nullable().describe('The tag that names the image.'),
  width: z.number().nullable().describe("The file's width if it was downloaded, else the declared one."),
  height: z.number().nullable(),
  outcome: z.enum(IMAGE_OUTCOMES),
  error: imageErrorSchema.nullable().describe('Set if `outcome` is `failed`.'),
});
export type ImageReport = z.infer<typeof imageReportSchema>;

/** How a page's preview was chosen. Only an inspection collects it. */
export const explanationSchema = z.object({
  rules: z.record(z.string(), z.string()).describe('For each field of `preview` that has a value, its source.'),
  images: z.array(imageReportSchema).describe('The image candidates, best first.'),
});
export type Explanation = z.infer<typeof explanationSchema>;

const inlineImageSchema = z.object({
  format: z.enum(FORMATS),
  width: z.number(),
  height: z.number(),
  base64: z.string().describe('The file, which is not stored.'),
});
export type InlineImage = z.infer<typeof inlineImageSchema>;

export const inspectionRequestSchema = z.strictObject({
  url: z.string(),
  language: languageSchema.optional().describe('The language to request the page in, such as `ko-KR`.'),
  javascript: javascriptSchema,
});
export type InspectionRequest = z.infer<typeof inspectionRequestSchema>;

export const inspectionSchema = z.object({
  url: z.string().describe('The normalized URL.'),
  error: cardErrorSchema.nullable().describe('Why the page could not be read.'),
  redirects: z.array(z.string()).describe('The URLs that were requested after `url`, in order.'),
  preview: previewSchema.nullable(),
  ...explanationSchema.shape,
  isIconLoaded: z.boolean().describe('False if `preview.icon` could not be downloaded or decoded.'),
  browserError: browserErrorSchema.nullable(),
  image: inlineImageSchema.nullable().describe("The page's card, with the default options."),
  timings: timingsSchema,
  traceId: z.string().nullable(),
});
export type Inspection = z.infer<typeof inspectionSchema>;

export const templatePreviewRequestSchema = templateSourceSchema.extend({
  data: templateDataSchema.default({}).describe("The template's variables."),
  url: z.string().optional().describe('A page, whose preview becomes the variable `preview`.'),
  language: inspectionRequestSchema.shape.language,
});
export type TemplatePreviewRequest = z.infer<typeof templatePreviewRequestSchema>;

export const templatePreviewSchema = z.object({
  image: inlineImageSchema,
  imageError: imageErrorSchema.nullable().describe('Why one of the images could not be loaded.'),
  warnings: z.array(z.string()).describe('Unsupported CSS and elements, which are ignored.'),
});
export type TemplatePreview = z.infer<typeof templatePreviewSchema>;
