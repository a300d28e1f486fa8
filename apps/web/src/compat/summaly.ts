import type { SummalyResult } from '@misskey-dev/summaly';
import { z } from 'zod';
import { languageSchema } from '#contracts';
import type { ProblemException } from '../http/problem.exception.ts';
import type { LinkPreview } from './link-preview.ts';
import { getPlayer, PLAYER_PERMISSIONS } from './player.ts';

/** The request from Misskey to its proxy times out after 5 s, for any `operationTimeout`. */
const MAX_TIMEOUT_MS = 4500;

export const summalyQuerySchema = z.object({
  url: z.string(),
  lang: languageSchema.optional().catch(undefined).describe('The language to request the page in.'),
  operationTimeout: z.coerce.number().min(0).optional().describe(`Milliseconds to wait, up to ${MAX_TIMEOUT_MS}.`),
});
export type SummalyQuery = z.infer<typeof summalyQuerySchema>;

export function getSummalyTimeoutMs({ operationTimeout }: SummalyQuery): number {
  return Math.min(operationTimeout || Infinity, MAX_TIMEOUT_MS);
}

export function toSummalyResponse(preview: LinkPreview): SummalyResult {
  const player = getPlayer(preview);
  return {
    url: preview.url,
    title: preview.title,
    description: preview.description,
    sitename: preview.siteName ?? new URL(preview.url).host,
    icon: preview.icon?.url ?? null,
    thumbnail: preview.image?.url ?? null,
    player: player ? { ...player, allow: PLAYER_PERMISSIONS } : { url: null, width: null, height: null, allow: [] },
    // linkcard does not extract these.
    thumbnailStyle: null,
    sensitive: false,
    activityPub: null,
    fediverseCreator: null,
  };
}

/** summaly's own server responds with 500 for a page that it cannot summarize. */
export function toSummalyError({ code, status, message }: ProblemException) {
  return { status: status === 422 ? 500 : status, body: { error: { code, message } } };
}
