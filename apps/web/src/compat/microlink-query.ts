import { z } from 'zod';
import { ProblemException } from '../http/problem.exception.ts';
import type { PreviewRequest } from './link-preview.ts';

const MAX_TIMEOUT_MS = 28_000;
const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const TTL_ALIASES = new Map(Object.entries({ min: '1m', max: '31d' }));
const DURATION =
  /^(\d+(?:\.\d+)?) ?(?:(ms)|(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:ours?)?|(d)(?:ays?)?|(w)(?:eeks?)?)?$/;

/** Milliseconds, or a number with a unit, as in `90s` or `1day`. */
const durationSchema = z.string().transform((text, context) => {
  const [, count, ...units] = DURATION.exec(TTL_ALIASES.get(text) ?? text.toLowerCase()) ?? [];
  if (count) return Number(count) * UNIT_MS[(units.find(Boolean) ?? 'ms') as keyof typeof UNIT_MS];
  context.addIssue({ code: 'custom', message: 'must be milliseconds, or a duration such as 10s or 1d' });
  return z.NEVER;
});

// A parameter with no value, as in `&screenshot`, is true.
const createFlagSchema = (description: string) =>
  z
    .stringbool({ truthy: ['true', '1', 'yes', 'on', ''] })
    .default(false)
    .describe(description);

const optionsSchema = z.object({
  url: z.string(),
  force: createFlagSchema('Fetch again, even if the preview is fresh.'),
  filter: z.string().optional().describe('The fields of `data` to keep, separated by commas.'),
  screenshot: createFlagSchema('Add a screenshot of the page.'),
  prerender: z.enum(['auto', 'true', 'false']).default('auto').describe('Whether to load the page in a browser.'),
  palette: createFlagSchema("Add the image's colors."),
  video: createFlagSchema("Add the page's video file."),
  audio: createFlagSchema("Add the page's audio file."),
  iframe: createFlagSchema("Add the page's player, as a sandboxed iframe."),
  embed: z.string().optional().describe('Respond with this one field, such as `image.url` or `title`.'),
  ttl: durationSchema.optional().describe('Fetch again if the preview is older than this.'),
  timeout: durationSchema
    .transform((ms) => Math.min(ms, MAX_TIMEOUT_MS))
    .default(MAX_TIMEOUT_MS)
    .describe('How long to wait, up to 28 s.'),
  retry: z.coerce.number().int().min(0).optional().describe('The most retries to wait for.'),
});

/** Parameters that change nothing when they have these values. */
const NO_OP_VALUES = new Map(Object.entries({ meta: 'true', pdf: 'false', insights: 'false', javascript: 'false' }));

export const microlinkQuerySchema = z.preprocess((query: Record<string, unknown>) => {
  const unsupported = Object.keys(query).filter(
    (name) => !Object.hasOwn(optionsSchema.shape, name) && name !== 'api_key' && NO_OP_VALUES.get(name) !== query[name],
  );
  if (unsupported.length === 0) return query;
  const supported = Object.keys(optionsSchema.shape).join(', ');
  const detail = `Not supported: ${unsupported.join(', ').slice(0, 200)}. This endpoint takes ${supported}.`;
  throw new ProblemException('unsupported_option', detail);
}, optionsSchema);
export type MicrolinkQuery = z.infer<typeof microlinkQuerySchema>;

const JAVASCRIPT_BY_PRERENDER = { auto: 'auto', true: 'always', false: 'never' } as const;

export function toPreviewRequest(query: MicrolinkQuery): PreviewRequest {
  return {
    url: query.url,
    options: { width: 1200, refresh: query.force, javascript: JAVASCRIPT_BY_PRERENDER[query.prerender] },
    withScreenshot: query.screenshot,
    timeoutMs: query.timeout,
    maxAgeMs: query.ttl,
    maxRetries: query.retry,
  };
}
