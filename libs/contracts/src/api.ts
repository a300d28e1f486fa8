import { z } from 'zod';
import { javascriptSchema } from './browser.ts';
import { CARD_STATUSES, cardSchema } from './card.ts';
import { CARD_ERROR_CODES } from './card-error.ts';
import { languageSchema, renderOptionsSchema } from './render-options.ts';
import { resourceNameSchema, templateDataSchema } from './template.ts';

export const MAX_BATCH_URLS = 10_000;
export const MAX_WAIT_SECONDS = 30;

export const cardOptionsSchema = z.strictObject({
  ...renderOptionsSchema.shape,
  language: languageSchema.optional().describe('The language to request pages in, such as `ko-KR`.'),
  javascript: javascriptSchema,
  template: resourceNameSchema.optional().describe('A stored or built-in template, which replaces the layout.'),
  data: templateDataSchema.optional().describe("The template's variables. In a query, `data.title=…` or JSON."),
  refresh: z.union([z.boolean(), z.stringbool()]).default(false).describe('Fetch again, even if the card is fresh.'),
  reference: z.string().min(1).max(256).optional().describe('Your own label, returned in the webhook.'),
});
export type CardOptions = z.infer<typeof cardOptionsSchema>;

export const cardRequestSchema = cardOptionsSchema.extend({
  url: z.string().optional().describe('Required, unless there is a `template`.'),
});
export type CardRequestBody = Partial<z.infer<typeof cardRequestSchema>>;

const batchInputSchema = z.strictObject({
  url: cardRequestSchema.shape.url,
  data: templateDataSchema.optional().describe("Its fields replace those of the batch's `data`."),
});
export type BatchInput = z.infer<typeof batchInputSchema>;

export const batchRequestSchema = cardOptionsSchema
  .extend({
    urls: z.array(z.string()).min(1).max(MAX_BATCH_URLS).optional().describe('Required, unless there are `items`.'),
    items: z
      .array(batchInputSchema)
      .min(1)
      .max(MAX_BATCH_URLS)
      .optional()
      .describe('Instead of `urls`, for cards that each have their own `data`.'),
  })
  .refine(({ urls, items }) => urls || items, { path: ['urls'], error: 'is required, unless there are items' })
  .refine(({ urls, items }) => !urls || !items, { path: ['items'], error: 'cannot be combined with urls' });

export const signedLinkRequestSchema = cardRequestSchema.omit({ refresh: true, reference: true }).extend({
  expiresAt: z.iso.datetime({ offset: true }).optional().describe('When the link stops working. By default, never.'),
});
export type SignedLinkRequest = z.infer<typeof signedLinkRequestSchema>;

export const signedLinkSchema = z.object({
  url: z.string(),
  isSigned: z.boolean().describe('False on a service without API keys, where a link needs no signature.'),
});
export type SignedLink = z.infer<typeof signedLinkSchema>;

export const callerSchema = z.object({
  name: z.string(),
  key: z.enum(['client', 'admin']).nullable().describe('The kind of key. Null on a service that needs none.'),
  isAdmin: z.boolean(),
});
export type Caller = z.infer<typeof callerSchema>;

export const cardListQuerySchema = z.strictObject({
  status: z.enum(CARD_STATUSES).optional().describe('Only cards with this status.'),
  error: z.enum(CARD_ERROR_CODES).optional().describe('Only cards that failed with this error code.'),
  host: z.string().optional().describe('Only cards whose URL or final URL is on this host or a subdomain of it.'),
  q: z
    .string()
    .trim()
    .max(200)
    .optional()
    .describe('Words that must all occur in the URL, title, description or site name.'),
  limit: z.coerce.number().int().min(1).max(1000).default(100).describe('The most cards to return.'),
  cursor: z.string().optional().describe('The `next` of the previous page.'),
});
export type CardListQuery = z.infer<typeof cardListQuerySchema>;

export const cardListSchema = z.object({
  items: z.array(cardSchema),
  next: z.string().nullable().describe('The `cursor` of the next page.'),
});
export type CardList = z.infer<typeof cardListSchema>;

export const adminCardListQuerySchema = cardListQuerySchema.extend({
  client: z
    .string()
    .regex(/^[\w.-]+$/)
    .optional()
    .describe("Only this client's cards."),
});
export type AdminCardListQuery = z.infer<typeof adminCardListQuerySchema>;

export const adminCardListSchema = cardListSchema.extend({ items: z.array(cardSchema.extend({ client: z.string() })) });
export type AdminCardList = z.infer<typeof adminCardListSchema>;

export const purgeResultSchema = z.object({ deleted: z.number().describe('The number of cards.') });
export type PurgeResult = z.infer<typeof purgeResultSchema>;

export const hostUsageSchema = z.object({
  host: z.string().describe('Normalized.'),
  cards: z.number().describe('Cards of the host and its subdomains. A purge deletes them, and a block fails them.'),
  redirectCards: z.number().describe('Other cards that were redirected through it. A block fails them too.'),
  imageCards: z.number().describe('Other cards whose image or icon is on it. A block hides that file.'),
});
export type HostUsage = z.infer<typeof hostUsageSchema>;

export const blockedHostListSchema = z.object({
  items: z.array(
    z.object({
      host: z.string(),
      createdBy: z.string().nullable().describe("The admin key's name. Null for a host in LINKCARD_DENY_HOSTS."),
      createdAt: z.string().nullable(),
    }),
  ),
});
export type BlockedHostList = z.infer<typeof blockedHostListSchema>;

export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.number(),
  detail: z.string(),
  code: z.string(),
});
export type ProblemDetails = z.infer<typeof problemSchema>;

export const batchSchema = z.object({
  id: z.string(),
  status: z.enum(['running', 'done']),
  total: z.number(),
  pending: z.number(),
  ready: z.number(),
  failed: z.number(),
  rejected: z.number().describe('URLs that were rejected, and cards that were deleted since.'),
});
export type Batch = z.infer<typeof batchSchema>;

export const batchPageSchema = z.object({
  items: z.array(
    z.object({
      index: z.number(),
      url: z.string().nullable().describe('As it was sent. Null for an item without one.'),
      card: cardSchema.nullable(),
      error: z.object({ code: z.string(), message: z.string() }).nullable().describe('The reason why `card` is null.'),
    }),
  ),
  next: z.number().nullable().describe('The `offset` of the next page.'),
});
export type BatchPage = z.infer<typeof batchPageSchema>;

const storeSizeSchema = z.object({
  cards: z.number(),
  images: z.number(),
  bytes: z.number().describe('The size of the images.'),
});

export const statusSchema = z.object({
  version: z.string(),
  backlog: z.number().describe('Unfinished cards, of all clients.'),
  cardsByStatus: z
    .object({ ready: z.number(), failed: z.number(), waiting: z.number().describe('Queued or fetched.') })
    .describe('The stored cards of all clients.'),
  jobs: z
    .object({ leased: z.number(), due: z.number(), scheduled: z.number() })
    .describe('The backlog: with the workers, queued in the store, and waiting for a retry or for another job.'),
  queues: z
    .array(z.object({ name: z.string(), messages: z.number().describe('Not yet delivered.'), consumers: z.number() }))
    .nullable()
    .describe('Null while the broker is unreachable.'),
  cardsPerSecond: z.number(),
  latencyMs: z
    .object({ p50: z.number(), p95: z.number(), p99: z.number() })
    .nullable()
    .describe('From acceptance to ready, for live cards of the last minute.'),
  workers: z
    .object({ web: z.number(), fetcher: z.number(), browser: z.number(), renderer: z.number() })
    .nullable()
    .describe('The connected replicas of each service. Null while the broker is unreachable.'),
  store: storeSizeSchema,
  storeByClient: z
    .array(storeSizeSchema.extend({ client: z.string() }))
    .describe("Every client for an administrator, else the caller's own. A shared image counts for each of its cards."),
  traceUrl: z.string().nullable().describe('A link to a trace, with `{traceId}` to fill in.'),
});
export type Status = z.infer<typeof statusSchema>;
