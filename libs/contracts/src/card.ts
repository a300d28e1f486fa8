import { z } from 'zod';
import { browserErrorSchema } from './browser.ts';
import { cardErrorSchema, imageErrorSchema } from './card-error.ts';
import { FORMATS, LAYOUTS, THEMES } from './render-options.ts';
import { previewSchema } from './preview.ts';

export const CARD_STATUSES = ['queued', 'fetched', 'ready', 'failed'] as const;
export type CardStatus = (typeof CARD_STATUSES)[number];

export const timingsSchema = z
  .object({ queueMs: z.number(), pageMs: z.number(), imageMs: z.number(), renderMs: z.number(), totalMs: z.number() })
  .partial();
export type Timings = z.infer<typeof timingsSchema>;

export const cardSchema = z.object({
  id: z.string(),
  url: z.string().nullable().describe('The normalized URL. Null for a template card that was requested without one.'),
  status: z.enum(CARD_STATUSES),
  refreshing: z.boolean().describe('A newer version of this finished card is being made.'),
  layout: z.enum(LAYOUTS),
  theme: z.enum(THEMES),
  format: z.enum(FORMATS),
  language: z.string(),
  template: z.string().nullable().describe('The name of the template that replaces the layout.'),
  preview: previewSchema.nullable(),
  image: z.object({ url: z.string(), width: z.number(), height: z.number() }).nullable(),
  pictureFailed: z.boolean().describe('The page declares an image that could not be loaded.'),
  imageError: imageErrorSchema.nullable(),
  browserError: browserErrorSchema.nullable(),
  redirects: z.array(z.string()).describe('The URLs that were requested after `url`, in order.'),
  retry: z
    .object({ at: z.string(), error: cardErrorSchema })
    .nullable()
    .describe('The time of the next attempt and the error of the last, while the card waits for it.'),
  error: cardErrorSchema.nullable(),
  refreshError: cardErrorSchema.nullable().describe('Why the last refresh of this ready card failed.'),
  timings: timingsSchema,
  traceId: z.string().nullable(),
  updatedAt: z.string(),
});
export type Card = z.infer<typeof cardSchema>;

export function isFinished(status: CardStatus): boolean {
  return status === 'ready' || status === 'failed';
}
