/** The transitions of one card's job. They are pure, and return the same row if nothing changes. */
import type { CardErrorData, Result, Timings } from '#contracts';
import { getRetryDelayMs } from '#pipeline';
import type { CardRow } from '../database/tables.ts';
import type { WebSettings } from '../settings.ts';
import { type CardContent, hasContent, NO_CONTENT, toErrorColumns } from './card-content.ts';

export interface JobContext {
  policy: Pick<WebSettings, 'leaseMs' | 'maxRetries' | 'ttlMs' | 'failedTtlMs'>;
  now: number;
  /** From 0 to 1. */
  jitter: number;
  /** False if a published job would only wait for its lease to expire. */
  canPublish: boolean;
  blocklistChangedAt: number;
}

export type JobStart = Pick<CardRow, 'job_reason' | 'required_version' | 'lane' | 'sort_key' | 'traceparent'>;
type ResultOf<Kind> = Extract<Result, { kind: Kind }>;

export const FIRST_ATTEMPT = {
  retries: 0,
  retry: null,
  expired_leases: 0,
  deferred_at: null,
  suspect: 0,
  was_preempted: 0,
  timed_out: 0,
} as const;

export const MAX_EXPIRED_LEASES = 5;
const MAX_DEFERRAL_MS = 600_000;
/** A fetch that changes nothing is repeated after one hour for each day of the card's age. */
const RECHECK_PER_AGE = 1 / 24;

/** No caller waits for a background job. */
export function isBackgroundJob(card: CardRow): boolean {
  return card.lane === 'bulk' || card.job_reason === 'complete';
}

/** True if a caller who waits for the card gets it now. A partial card is not worth a longer wait. */
export function isServable(card: CardRow): boolean {
  return card.job_state === null || card.job_reason === 'complete';
}

/** True if the job lost its socket to another fetch, and waits in the store for no other reason. */
export function isPreempted(card: CardRow): boolean {
  return card.was_preempted === 1 && (card.job_state === 'due' || (card.job_state === 'scheduled' && !card.retry));
}

/** True if a live job waits in the store for capacity. It resumes when a caller shows interest in its card. */
export function isPostponed(card: CardRow): boolean {
  return !isBackgroundJob(card) && (card.job_state === 'due' || isPreempted(card));
}

export function holdsLease(card: CardRow, leaseEndsAt: number | null): boolean {
  return card.job_state === 'leased' && card.job_due_at === leaseEndsAt;
}

/** Increases with each change, even if the replicas' clocks differ. */
export function getNextUpdatedAt(card: CardRow, now: number): number {
  return Math.max(now, card.updated_at + 1);
}

/** Starts the next generation. A ready card keeps its content until the job ends. */
export function startJob(card: CardRow, start: Partial<JobStart>, context: JobContext): CardRow {
  const { now } = context;
  const reset = card.status === 'failed' && { ...NO_CONTENT, timings: '{}', updated_at: getNextUpdatedAt(card, now) };
  const generation = card.generation + 1;
  return holdJob({ ...card, ...reset, ...start, ...FIRST_ATTEMPT, generation, accepted_at: now }, context);
}

/** `job_due_at` is a fallback. A waiting job is normally released by the result that it depends on. */
export function holdJob(card: CardRow, { now, policy }: JobContext): CardRow {
  return { ...card, job_state: 'waiting', job_due_at: now + policy.leaseMs };
}

export function leaseJob(card: CardRow, { now, policy }: JobContext): CardRow {
  return { ...card, job_state: 'leased', job_due_at: now + policy.leaseMs, retry: null };
}

export function makeJobDue(card: CardRow): CardRow {
  return { ...card, job_state: 'due', job_due_at: null };
}

/** @param isCounted false if the lease may have expired because of an outage or a backlog */
export function expireLease(card: CardRow, isCounted: boolean): CardRow {
  return { ...makeJobDue(card), suspect: 1, expired_leases: card.expired_leases + (isCounted ? 1 : 0) };
}

/** The worker responded, so the job is no longer suspected of killing it. */
export function scheduleJob(card: CardRow, dueAt: number, error?: CardErrorData): CardRow {
  const retry = error ? JSON.stringify({ at: new Date(dueAt).toISOString(), error }) : null;
  return { ...card, job_state: 'scheduled', job_due_at: Math.ceil(dueAt), suspect: 0, retry };
}

/** Undefined if the error is final. */
export function retryJob(card: CardRow, result: ResultOf<'failed'>, { policy, now, jitter }: JobContext) {
  const delayMs = getRetryDelayMs(result.retryAfterMs, card.retries, policy.maxRetries, jitter);
  return delayMs === null
    ? undefined
    : { ...scheduleJob(card, now + delayMs, result.error), retries: card.retries + 1 };
}

/** Undefined if the job has waited too long for its host. */
export function deferJob(card: CardRow, { reason, delayMs, error }: ResultOf<'deferred'>, { now }: JobContext) {
  const deferredAt = error ? (card.deferred_at ?? now) : card.deferred_at;
  if (error && now - deferredAt! > MAX_DEFERRAL_MS) return undefined;
  return {
    ...scheduleJob(card, now + delayMs, error),
    deferred_at: deferredAt,
    // Jobs are the probes of a host that is down, so those that were never attempted must go first.
    sort_key: error ? Math.max(card.sort_key, now) + MAX_DEFERRAL_MS : card.sort_key,
    was_preempted: reason === 'gave_way' ? 1 : card.was_preempted,
    timed_out: reason === 'timed_out' ? 1 : card.timed_out,
  } satisfies CardRow;
}

/** @param ttlMs null if the content is degraded, so that it is fetched again soon */
export function finishJob(
  card: CardRow,
  content: CardContent,
  ttlMs: number | null,
  timings: Timings,
  context: JobContext,
) {
  const { now, policy } = context;
  if (ttlMs === null && hasContent(card, content)) return endJob(card, getRecheckDelayMs(card, context), now);
  return {
    ...endJob(card, ttlMs ?? policy.failedTtlMs, now),
    ...content,
    // The timings stay those that the caller saw.
    timings: card.job_reason === 'complete' ? card.timings : toTimingsColumn(card, timings, now),
    updated_at: getNextUpdatedAt(card, now),
  };
}

/** A ready card keeps its content, and reports the error as `refreshError`. */
export function failJob(card: CardRow, error: CardErrorData, context: JobContext, timings: Timings = {}): CardRow {
  const { now, policy } = context;
  if (card.status === 'ready') {
    const ttlMs = Math.max(getRecheckDelayMs(card, context), card.fresh_until - now);
    return { ...endJob(card, ttlMs, now), ...toErrorColumns(error) };
  }
  return {
    ...endJob(card, policy.failedTtlMs, now),
    ...toErrorColumns(error),
    status: 'failed',
    timings: toTimingsColumn(card, timings, now),
    updated_at: getNextUpdatedAt(card, now),
  };
}

/** Adds the time that the job spent in the store to the workers' `queueMs`. */
export function getTimings(card: CardRow, result: ResultOf<'ready' | 'failed'>, { policy }: JobContext): Timings {
  const storedMs = Math.max(0, result.lease.leaseEndsAt - policy.leaseMs - card.accepted_at);
  return { ...result.timings, queueMs: (result.timings.queueMs ?? 0) + storedMs };
}

function endJob(card: CardRow, ttlMs: number, now: number): CardRow {
  // A new card's idle time starts now, however long it was queued.
  const read_at = card.job_reason === 'create' || card.job_reason === 'reuse' ? now : card.read_at;
  return { ...card, job_state: null, job_due_at: null, retry: null, fresh_until: now + ttlMs, read_at };
}

function getRecheckDelayMs(card: CardRow, { now, policy }: JobContext): number {
  return Math.min(policy.ttlMs, Math.max(policy.failedTtlMs, Math.round((now - card.updated_at) * RECHECK_PER_AGE)));
}

function toTimingsColumn(card: CardRow, timings: Timings, now: number): string {
  return JSON.stringify({ ...timings, totalMs: Math.max(0, now - card.accepted_at) } satisfies Timings);
}
