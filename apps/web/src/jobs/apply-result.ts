import type { Result } from '#contracts';
import type { PageState } from '../card-store/page-set.ts';
import { parseJson, stringifyJson } from '../database/json.ts';
import type { CardRow } from '../database/tables.ts';
import {
  getReadyPreview,
  type ReadyResult,
  toImageColumns,
  toPreviewColumns,
  toReadyContent,
  toRedirectsColumn,
  wouldLoseFields,
} from './card-content.ts';
import {
  deferJob,
  finishJob,
  getNextUpdatedAt,
  getTimings,
  holdsLease,
  isBackgroundJob,
  type JobContext,
  retryJob,
  startJob,
} from './job-state.ts';
import { failCard, getPageSnapshot, needsPageRequest, putCard, releaseWaitingJobs, replacePage } from './page-state.ts';

/** Returns the page after a worker's result for `card`, or the same state if the result is late or repeated. */
export function applyResult(state: PageState, card: CardRow, result: Result, context: JobContext): PageState {
  if (result.lease.generation !== card.generation) return state;
  const updated_at = getNextUpdatedAt(card, context.now);
  if (result.kind === 'placeholder') {
    if (card.status !== 'failed' || card.image) return state;
    return putCard(state, { ...card, ...toImageColumns(result.image), updated_at });
  }
  if (!card.job_state) return state;
  const update = (next: CardRow) => releaseWaitingJobs(putCard(state, next), context);
  // A success counts from any attempt. A failure counts only from the attempt that holds the lease.
  const isLeaseHolder = holdsLease(card, result.lease.leaseEndsAt);

  switch (result.kind) {
    case 'fetched': {
      if (card.status !== 'queued') return state;
      // `redirects` stays null if the browser will replace this preview, which is when `pageDetails` is unset.
      const redirects = stringifyJson(result.pageDetails?.redirects);
      const columns = { ...toPreviewColumns(card, result.preview, result.pageDetails), redirects };
      return update({ ...card, ...columns, status: 'fetched', timings: JSON.stringify(result.timings), updated_at });
    }
    case 'ready':
      return applyReadyResult(state, card, result, context);
    case 'failed': {
      // A worker may need longer than a lease to identify a job that crashes it.
      const isCrash = result.error.code === 'internal_error' && result.retryAfterMs === null;
      if (!isLeaseHolder && !isCrash) return state;
      const retried = retryJob(card, result, context);
      if (retried) return update(retried);
      const failed = card.preview ? card : { ...card, redirects: toRedirectsColumn(result.redirects) };
      return failCard(state, failed, result.error, context, getTimings(card, result, context));
    }
    case 'deferred': {
      if (!isLeaseHolder) return state;
      const deferred = deferJob(card, result, context);
      return deferred ? update(deferred) : failCard(state, card, result.error!, context);
    }
  }
}

function applyReadyResult(state: PageState, card: CardRow, result: ReadyResult, context: JobContext): PageState {
  const { now, policy } = context;
  if (result.browserError && wouldLoseFields(getReadyPreview(card), result.preview)) {
    return failCard(state, card, { code: 'browser_failed', message: result.browserError.message }, context);
  }
  const isNewVersion = needsPageRequest(card, state.page);
  const details = isNewVersion ? (result.pageDetails ?? null) : getPageSnapshot(state.page).details;
  const browserError = isNewVersion
    ? result.browserError
    : (parseJson<ReadyResult['browserError']>(state.page.browser_error) ?? undefined);
  const isPartial = isNewVersion && details?.isPartial === true;

  const isDegraded = result.pictureFailed || isPartial || browserError !== undefined;
  const ttlMs = isDegraded ? null : isNewVersion ? policy.ttlMs : state.page.fresh_until - now;
  const content = toReadyContent(card, { ...result, browserError }, details);
  const finished = finishJob(card, content, ttlMs, getTimings(card, result, context), context);

  let next = putCard(state, finished);
  // HTML that the browser did not render must not replace the content of the page's other cards.
  const isWorseThanStored =
    result.browserError &&
    state.page.preview !== null &&
    wouldLoseFields(getPageSnapshot(state.page).preview, result.preview);
  if (isNewVersion && !isWorseThanStored) {
    const page = {
      ...state.page,
      version: state.page.version + 1,
      preview: JSON.stringify(result.preview),
      details: stringifyJson(details),
      browser_error: content.browser_error,
      fetched_at: now,
      fresh_until: finished.fresh_until,
      error: null,
      failed_until: 0,
    };
    next = replacePage(next, page, finished, context);
  }
  if (!isBackgroundJob(card) && (isPartial || (result.isIconPending && card.layout !== 'screenshot'))) {
    const required_version = next.page.version + (isPartial ? 1 : 0);
    const start = { job_reason: 'complete', required_version, sort_key: now } as const;
    next = putCard(next, startJob({ ...finished, fresh_until: now }, start, context));
  }
  return releaseWaitingJobs(next, context);
}
