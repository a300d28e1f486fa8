/** Coordinates the jobs of one page, so that one of them fetches it and the others reuse the result. Pure. */
import {
  type CardErrorData,
  findPreviewImage,
  type PageDetails,
  type PageSnapshot,
  parseStoredPreview,
  type Timings,
} from '#contracts';
import type { PageState } from '../card-store/page-set.ts';
import { parseJson } from '../database/json.ts';
import type { CardRow, PageRow } from '../database/tables.ts';
import { type CardContent, NO_CONTENT, toPreviewColumns } from './card-content.ts';
import {
  expireLease,
  failJob,
  finishJob,
  getNextUpdatedAt,
  holdJob,
  isBackgroundJob,
  isPostponed,
  type JobContext,
  leaseJob,
  makeJobDue,
  MAX_EXPIRED_LEASES,
  startJob,
} from './job-state.ts';

/** Errors of one card's job. Any other error is the page's, and applies to every card that waits for it. */
const CARD_ERRORS = new Set(['browser_failed', 'internal_error', 'overloaded', 'template_error']);

const NO_RESULT_ERROR: CardErrorData = {
  code: 'internal_error',
  message: `No worker returned a result in ${MAX_EXPIRED_LEASES} attempts.`,
};

export function needsPageRequest(card: CardRow, page: PageRow): boolean {
  if (card.required_version > page.version || card.layout === 'screenshot') return true;
  // Only a live caller gets a partial page.
  return isBackgroundJob(card) && parseJson<PageDetails>(page.details)?.isPartial === true;
}

export function getPageSnapshot(page: PageRow): PageSnapshot {
  const preview = parseStoredPreview(page.preview!);
  const { image, icon } = preview;
  const details = parseJson<PageDetails>(page.details);
  return {
    preview,
    details: details ?? {
      images: image ? [image] : [],
      icons: icon ? [icon.url] : [],
      redirects: [],
      isPartial: false,
    },
  };
}

/** Replaces the card with the same id, or adds it. */
export function putCard({ page, cards }: PageState, card: CardRow): PageState {
  const index = cards.findIndex(({ id }) => id === card.id);
  return { page, cards: index < 0 ? [...cards, card] : cards.with(index, card) };
}

/** Starts or finishes every waiting job that no longer depends on another. Call it after each transition. */
export function releaseWaitingJobs(state: PageState, context: JobContext): PageState {
  const waiting = state.cards.filter(({ job_state }) => job_state === 'waiting');
  // A live job goes first, so that it is the one that fetches.
  for (const card of waiting.sort((a, b) => +isBackgroundJob(a) - +isBackgroundJob(b))) {
    state = putCard(state, releaseWaitingJob(state, card, context));
  }
  return state;
}

function releaseWaitingJob(state: PageState, card: CardRow, context: JobContext): CardRow {
  const { page } = state;
  if (card.layout === 'none' && !needsPageRequest(card, page)) {
    const { preview, details } = getPageSnapshot(page);
    // The page's preview has no image if the card that fetched it could not load one.
    const image = preview.image ?? findPreviewImage(details.images);
    const columns = toPreviewColumns(card, { ...preview, image }, details);
    const content = toDataContent({ ...columns, browser_error: page.browser_error });
    return finishJob(card, content, page.fresh_until - context.now, {}, context);
  }
  const fetchingCard = findFetchingCard(state, card);
  if (fetchingCard) return followCard(card, fetchingCard, context);
  return context.canPublish && !isBackgroundJob(card) ? leaseJob(card, context) : makeJobDue(card);
}

/** The card whose job will fetch the page that `card` needs. A live job does not wait for a postponed bulk one. */
function findFetchingCard({ page, cards }: PageState, card: CardRow): CardRow | undefined {
  if (!needsPageRequest(card, page)) return undefined;
  const canShareFetch = (other: CardRow) =>
    other.job_state === 'leased' ||
    (other.job_state === 'scheduled' && (isBackgroundJob(card) || !isBackgroundJob(other)));
  return cards.find((other) => other.id !== card.id && needsPageRequest(other, page) && canShareFetch(other));
}

/** A waiting card shows the progress of the fetch. One without an image does not wait for the image download. */
function followCard(card: CardRow, fetchingCard: CardRow, context: JobContext): CardRow {
  if (card.status !== 'queued' || fetchingCard.status !== 'fetched') {
    return card.retry === fetchingCard.retry ? card : { ...card, retry: fetchingCard.retry };
  }
  const { preview, redirects, final_host_key } = fetchingCard;
  const columns = { preview, redirects, final_host_key };
  const isAwaitingBrowser = redirects === null;
  const canUsePreview = !isAwaitingBrowser && (!isBackgroundJob(card) || isBackgroundJob(fetchingCard));
  if (card.layout === 'none' && canUsePreview) return finishJob(card, toDataContent(columns), null, {}, context);
  return { ...card, ...columns, status: 'fetched', updated_at: getNextUpdatedAt(card, context.now) };
}

function toDataContent(columns: Partial<CardContent>): CardContent {
  return { ...NO_CONTENT, status: 'ready', ...columns };
}

/** Stores a new version of the page, which `source` fetched, and brings the other cards up to it. */
export function replacePage({ cards }: PageState, page: PageRow, source: CardRow, context: JobContext): PageState {
  const updateCard = (card: CardRow): CardRow => {
    if (card.id === source.id) return source;
    if (card.job_state && card.required_version >= page.version)
      return card.job_state === 'leased' ? card : holdJob(card, context);
    const start = { required_version: page.version, sort_key: context.now, traceparent: source.traceparent };
    // A caller may be waiting for this job, so it keeps its lane and its start time.
    if (card.job_state) return { ...startJob(card, start, context), accepted_at: card.accepted_at };
    return startJob({ ...card, fresh_until: 0 }, { ...start, job_reason: 'rerender', lane: 'bulk' }, context);
  };
  return { page, cards: cards.map(updateCard) };
}

/** Ends the job of `card`, and the jobs that waited for its page. */
export function failCard(
  state: PageState,
  card: CardRow,
  error: CardErrorData,
  context: JobContext,
  timings?: Timings,
) {
  const { page, cards } = putCard(state, failJob(card, error, context, timings));
  if (!needsPageRequest(card, page) || CARD_ERRORS.has(error.code)) return releaseWaitingJobs({ page, cards }, context);
  const isWaiting = (other: CardRow) =>
    other.job_state !== null && other.job_state !== 'leased' && needsPageRequest(other, page);
  const fail = (other: CardRow) =>
    failJob(other.preview ? other : { ...other, redirects: card.redirects }, error, context);
  return {
    page: { ...page, error: JSON.stringify(error), failed_until: context.now + context.policy.failedTtlMs },
    cards: cards.map((other) => (isWaiting(other) ? fail(other) : other)),
  };
}

/** Moves a postponed job to the live lane, ahead of the postponed jobs that no caller has requested. */
export function resumeJob(state: PageState, card: CardRow, context: JobContext): PageState {
  if (!isPostponed(card)) return state;
  const resumed = { ...card, sort_key: Math.min(card.sort_key, context.now) };
  return releaseWaitingJobs(putCard(state, holdJob(resumed, context)), context);
}

/** Leases a due job, unless another card is fetching its page. */
export function leaseDueJob(state: PageState, card: CardRow, context: JobContext): PageState {
  if (card.job_state !== 'due') return state;
  return putCard(state, findFetchingCard(state, card) ? holdJob(card, context) : leaseJob(card, context));
}

/** Makes a job due whose `job_due_at` has passed. */
export function wakeJob(state: PageState, card: CardRow, isExpiryCounted: boolean, context: JobContext): PageState {
  if (card.job_due_at === null || card.job_due_at > context.now) return state;
  if (card.job_state !== 'leased') return putCard(state, makeJobDue(card));
  const expired = expireLease(card, isExpiryCounted);
  if (expired.expired_leases < MAX_EXPIRED_LEASES) return putCard(state, expired);
  return failCard(state, card, NO_RESULT_ERROR, context);
}
