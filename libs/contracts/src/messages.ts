import { z } from 'zod';
import { browserErrorSchema, JAVASCRIPT_MODES } from './browser.ts';
import { timingsSchema } from './card.ts';
import { cardErrorSchema, imageErrorSchema } from './card-error.ts';
import { explanationSchema } from './inspection.ts';
import { FORMATS, renderOptionsSchema } from './render-options.ts';
import { previewSchema } from './preview.ts';
import { bytesSchema, templateJobSchema } from './template.ts';

export const LANES = ['live', 'bulk'] as const;
export type Lane = (typeof LANES)[number];

/** Part of every message. Workers copy it from their job, and update `sentAt` and `traceparent`. */
const jobLeaseSchema = z.object({
  cardId: z.string(),
  generation: z.number(),
  lane: z.enum(LANES),
  /** Epoch milliseconds, as are the other times. */
  sentAt: z.number(),
  /** When the lease expires, and web publishes the job again. */
  leaseEndsAt: z.number(),
  /** `leaseEndsAt` on the clock of the process that holds this message. Unset while that is web's clock. */
  deadline: z.number().optional(),
  /** An earlier attempt returned no result, so this job may crash its worker. */
  suspect: z.boolean(),
  traceparent: z.string().nullable(),
  /** The job has no card. Web returns its result to a waiting caller, and stores nothing. */
  isTransient: z.boolean().optional(),
});
export type JobLease = z.infer<typeof jobLeaseSchema>;

/** What a page's HTML gave besides its preview. With these, another card of the page needs no page request. */
const pageDetailsSchema = z.object({
  /** The image candidates, best first. A data: URL is included only if it is short. */
  images: z.array(previewSchema.shape.image.unwrap().extend({ isFallback: z.literal(true).optional() })),
  /** An image is part of the page's own response (a file or a long data: URL), so loading it repeats that request. */
  hasInlineImage: z.boolean().optional(),
  icons: z.array(z.string()),
  /** The URLs that were requested after the first one, in order. */
  redirects: z.array(z.string()),
  /** The body was cut off so that a live caller need not wait. */
  isPartial: z.boolean(),
  /** Set only for an inspection. */
  explanation: explanationSchema.optional(),
});
export type PageDetails = z.infer<typeof pageDetailsSchema>;

const pageSnapshotSchema = z.object({ preview: previewSchema, details: pageDetailsSchema });
export type PageSnapshot = z.infer<typeof pageSnapshotSchema>;

/** Where the image and the icon came from, apart from the preview's URLs: redirects, and a template's images. */
const sourceOriginsSchema = z.object({ image: z.array(z.string()), icon: z.array(z.string()) });
export type SourceOrigins = z.infer<typeof sourceOriginsSchema>;

/** The longest array that a message may hold, outside its template. */
export const MAX_MESSAGE_ARRAY_LENGTH = 64;

/** Undefined if there are no URLs. */
export function toSourceOrigins(imageUrls: string[] = [], iconUrls: string[] = []): SourceOrigins | undefined {
  const toOrigins = (urls: string[]) =>
    [...new Set(urls.map((url) => new URL(url).origin))].slice(0, MAX_MESSAGE_ARRAY_LENGTH);
  return imageUrls.length + iconUrls.length === 0
    ? undefined
    : { image: toOrigins(imageUrls), icon: toOrigins(iconUrls) };
}

/** What the fetch stage reports about a card. Later stages pass it on to web. */
const fetchReportShape = {
  /** Unset if the job came with a page snapshot, or has no page. */
  pageDetails: pageDetailsSchema.optional(),
  /** The page declares an image, and no candidate could be loaded. */
  pictureFailed: z.boolean(),
  imageError: imageErrorSchema.nullish(),
  /** The icon was still loading when the card had to go on. */
  isIconPending: z.boolean().optional(),
  sourceOrigins: sourceOriginsSchema.optional(),
  browserError: browserErrorSchema.optional(),
};

/** Replaces the layout. If `hasPage` is false, the job's preview is empty and the template does not see it. */
const jobTemplateSchema = templateJobSchema.extend({
  language: z.string(),
  hasPage: z.boolean(),
  /** As in a fetch job, for the template's images. */
  blockedHosts: z.array(z.string()).optional(),
  /** Set if the template was deleted or outgrew a limit after the card was accepted. */
  error: z.string().optional(),
});

export const renderJobSchema = z.object({
  lease: jobLeaseSchema,
  renderOptions: renderOptionsSchema,
  preview: previewSchema,
  sourceImage: bytesSchema.nullable(),
  icon: bytesSchema.nullable(),
  ...fetchReportShape,
  imageError: imageErrorSchema.optional(),
  /** Renders the placeholder image of a failed card, and publishes a `placeholder` result. */
  placeholder: z.boolean(),
  template: jobTemplateSchema.optional(),
  timings: timingsSchema,
});
export type RenderJob = z.infer<typeof renderJobSchema>;

export const fetchJobSchema = z.object({
  lease: jobLeaseSchema,
  client: z.string().optional(),
  url: z.string(),
  /** The result of `toRequestUrl`, which is sent instead of the normalized `url`. */
  requestUrl: z.string().optional(),
  /** Hosts that an administrator has blocked, each with its subdomains. */
  blockedHosts: z.array(z.string()).optional(),
  language: z.string(),
  /** Defaults to `auto`. */
  javascript: z.enum(JAVASCRIPT_MODES).optional(),
  renderOptions: renderOptionsSchema,
  /** Its socket was preempted once, and is now kept for the full timeout. */
  wasPreempted: z.boolean(),
  /** No caller waits for this job, so it waits for complete results, and is deferred while its host is down. */
  isBackground: z.boolean().optional(),
  /** It is part of a flood, and no caller waited for it when it was published. */
  isLowPriority: z.boolean().optional(),
  /** It was deferred as `timed_out` before. */
  hasTimedOut: z.boolean().optional(),
  /** Adds `pageDetails.explanation` to the result. */
  isInspection: z.boolean().optional(),
  /** The stored page. If set, only its image and icon are requested. */
  page: pageSnapshotSchema.optional(),
  /** Passed on to the render job. */
  template: jobTemplateSchema.optional(),
  /** From a renderer: fetch these images instead of `url`, and send `renderJob` back with them. */
  templateImages: z.object({ urls: z.array(z.string()), renderJob: renderJobSchema }).optional(),
});
export type FetchJob = z.infer<typeof fetchJobSchema>;

/** The content that the HTML gave, which the card keeps if the browser fails, and the page to load. */
export const browseJobSchema = renderJobSchema.extend({
  ...fetchJobSchema.pick({
    url: true,
    requestUrl: true,
    client: true,
    blockedHosts: true,
    language: true,
    javascript: true,
    page: true,
    isBackground: true,
    isInspection: true,
  }).shape,
  /** The link is to a file, not to an HTML page. */
  isFile: z.boolean(),
});
export type BrowseJob = z.infer<typeof browseJobSchema>;

const encodedImageSchema = z.object({
  /** The first 32 hex digits of the bytes' SHA-256. */
  hash: z.string().regex(/^[\da-f]{32}$/),
  format: z.enum(FORMATS),
  width: z.number(),
  height: z.number(),
  bytes: bytesSchema,
});
export type EncodedImage = z.infer<typeof encodedImageSchema>;

const createResultSchema = <const Kind extends string, Shape extends z.ZodRawShape>(kind: Kind, shape: Shape) =>
  z.object({ kind: z.literal(kind), lease: jobLeaseSchema, ...shape });

export const resultSchema = z.discriminatedUnion('kind', [
  createResultSchema('fetched', {
    preview: previewSchema,
    pageDetails: pageDetailsSchema.optional(),
    timings: timingsSchema,
  }),
  createResultSchema('ready', {
    preview: previewSchema,
    image: encodedImageSchema.nullable(),
    icon: encodedImageSchema.nullable(),
    /** A copy of the page's image, if that has only a `data:` URL. Web stores it, and gives its URL in the preview. */
    inlineImage: encodedImageSchema.extend({ dominantColor: z.string(), blurhash: z.string() }).optional(),
    ...fetchReportShape,
    /** The downloaded files, so that web can have other cards of the page rendered without another download. */
    sources: z.object({ sourceImage: bytesSchema.nullable(), icon: bytesSchema.nullable() }).optional(),
    /** A template's warnings, for a transient job. */
    warnings: z.array(z.string()).optional(),
    imageError: imageErrorSchema.optional(),
    timings: timingsSchema,
  }),
  /** With `retryAfterMs`, the error may be transient, and web decides whether to retry. */
  createResultSchema('failed', {
    error: cardErrorSchema,
    retryAfterMs: z.number().nullable(),
    redirects: z.array(z.string()).optional(),
    /** Where a template's error is. */
    position: z.object({ line: z.number(), column: z.number() }).optional(),
    timings: timingsSchema,
  }),
  /** The job returns to the store without counting as a retry. `error` is the card's if web stops deferring it. */
  createResultSchema('deferred', {
    /** `gave_way` means preempted. The value is also a documented metric label. */
    reason: z.enum(['gave_way', 'host_busy', 'worker_busy', 'host_down', 'timed_out']),
    delayMs: z.number(),
    error: cardErrorSchema.optional(),
  }),
  createResultSchema('placeholder', { image: encodedImageSchema }),
]);
export type Result = z.infer<typeof resultSchema>;
