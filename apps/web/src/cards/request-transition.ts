import { type CardErrorData, type Lane, toRequestUrl } from '#contracts';
import { NO_URL } from '../card-store/card-key.ts';
import type { PageState } from '../card-store/page-set.ts';
import { getHostKey } from '../database/host-key.ts';
import { parseJson } from '../database/json.ts';
import { createId } from '../database/random-id.ts';
import type { CardRow, JobReason, PageRow } from '../database/tables.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { NO_CONTENT } from '../jobs/card-content.ts';
import {
  failJob,
  FIRST_ATTEMPT,
  holdJob,
  isBackgroundJob,
  isPreempted,
  type JobContext,
  type JobStart,
  startJob,
} from '../jobs/job-state.ts';
import { putCard, releaseWaitingJobs } from '../jobs/page-state.ts';
import type { CardRequest } from './card-request.ts';

/** Each transition reads all the cards of its page. */
const MAX_CARDS_PER_PAGE = 256;

export type RequiredAction =
  | 'none'
  /** Start a job, for this reason. */
  | Extract<JobReason, 'create' | 'refresh' | 'renew'>
  /** A live caller needs a card whose job has not started. */
  | 'promote';

export function getRequiredAction(
  card: CardRow | undefined,
  refresh: boolean,
  lane: Lane,
  now: number,
): RequiredAction {
  if (!card) return refresh ? 'refresh' : 'create';
  if (!card.job_state) {
    if (refresh) return 'refresh';
    // A live job fails at once while its host is down. A bulk job waits for the host, so it may still succeed.
    const isWorthBulkAttempt =
      lane === 'bulk' && card.lane === 'live' && card.status === 'failed' && card.error_code === 'timeout';
    if (card.fresh_until > now && !isWorthBulkAttempt) return 'none';
    return card.status === 'ready' ? 'renew' : 'create';
  }
  // These jobs may reuse the stored page, so they do not satisfy a refresh.
  if (refresh && ['reuse', 'complete', 'rerender'].includes(card.job_reason)) return 'refresh';
  const isNeededNow = lane === 'live' && (refresh || !showsLatestVersion(card));
  const isIdle =
    card.job_state === 'due' || (card.job_state !== 'leased' && isBackgroundJob(card) && card.retries === 0);
  return isNeededNow && (isIdle || isPreempted(card)) ? 'promote' : 'none';
}

/** True if the card is fresh, and has an error from a blocklist that has changed since its job started. */
export function hasOutdatedBlock(card: CardRow | undefined, blocklistChangedAt: number, now: number): boolean {
  if (!card || card.job_state || card.fresh_until <= now || card.accepted_at > blocklistChangedAt) return false;
  return card.error_code === 'forbidden_host' || parseJson<CardErrorData>(card.image_error)?.code === 'forbidden_host';
}

/** The error of the page's last fetch, while it applies to new cards. */
function getCachedError(page: PageRow, { now }: JobContext): CardErrorData | undefined {
  const error = page.failed_until > now ? parseJson<CardErrorData>(page.error)! : undefined;
  // The host may have been unblocked since.
  return error?.code === 'forbidden_host' ? undefined : error;
}

/** True if the card is finished and shows the latest stored version of its page. */
export function showsLatestVersion(card: CardRow): boolean {
  return card.job_state === null || (card.status === 'ready' && card.job_reason !== 'rerender');
}

/** True if the request would cause a page request. `siblings` are the client's cards of the same URL. */
export function wouldFetchPage(request: CardRequest, siblings: CardRow[], now: number): boolean {
  const suppliesPage = (card: CardRow) =>
    card.page_variant === request.page_variant &&
    (card.job_state !== null || (card.fresh_until > now && !card.error_code));
  return request.refresh || !siblings.some(suppliesPage);
}

/** Adds the requested card to its page, and starts the job that it needs. */
export function applyRequest(
  state: PageState,
  request: CardRequest,
  origin: Pick<JobStart, 'lane' | 'sort_key' | 'traceparent'>,
  context: JobContext,
): PageState {
  const { page } = state;
  const { now } = context;
  const stored = state.cards.find(({ variant }) => variant === request.variant);
  const refresh = request.refresh || hasOutdatedBlock(stored, context.blocklistChangedAt, now);
  const action = getRequiredAction(stored, refresh, origin.lane, now);
  if (action === 'none') return state;
  const put = (card: CardRow) => releaseWaitingJobs(putCard(state, card), context);
  if (action === 'promote') return put(holdJob({ ...stored!, ...origin, retry: null }, context));

  const isPageUsable = action === 'create' && page.fresh_until > now;
  const start = {
    ...origin,
    ...(action === 'renew' && { lane: 'bulk' as const }),
    job_reason: isPageUsable ? ('reuse' as const) : action,
    required_version: page.version + (isPageUsable ? 0 : 1),
  };
  const request_url = getRequestUrl(request);
  if (stored) return put(startJob({ ...stored, request_url }, start, context));

  if (state.cards.length >= MAX_CARDS_PER_PAGE) {
    const detail = `url: a page may have at most ${MAX_CARDS_PER_PAGE} cards. Delete some, or omit url from a template's request.`;
    throw new ProblemException('invalid_request', detail);
  }
  const card = createCardRow(request, request_url, start, context);
  const error = action === 'create' && origin.lane === 'live' && !isPageUsable && getCachedError(page, context);
  if (error) return putCard(state, { ...failJob(card, error, context), fresh_until: page.failed_until });
  return put(card);
}

function getRequestUrl({ input, url }: CardRequest): string | null {
  const requestUrl = input === url ? url : toRequestUrl(input);
  return requestUrl === url ? null : requestUrl;
}

function createCardRow(
  request: CardRequest,
  request_url: string | null,
  start: JobStart,
  { now, policy }: JobContext,
): CardRow {
  const { client, url_key, variant, page_variant, url, language, javascript, layout, render_options } = request;
  const { host, hostname } = url === NO_URL ? { host: '', hostname: '' } : new URL(url);
  return {
    id: createId(),
    client,
    url_key,
    variant,
    page_variant,
    url,
    request_url,
    host,
    host_key: getHostKey(hostname),
    language,
    javascript,
    layout,
    render_options,
    created_at: now,
    timings: '{}',
    fresh_until: 0,
    updated_at: now,
    read_at: now,
    generation: 1,
    accepted_at: now,
    job_state: 'waiting',
    job_due_at: now + policy.leaseMs,
    ...NO_CONTENT,
    ...start,
    ...FIRST_ATTEMPT,
  };
}
