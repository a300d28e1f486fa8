import { LRUCache } from 'lru-cache';
import type { FetchSettings } from '../settings.ts';

/** An outage lasts this many times `hostDownMs` before its jobs fail, or once if only a few requests timed out. */
const MAX_OUTAGE_FACTOR = 4;
const PROBES_PER_HOST_DOWN = 8;
/** Once jobs fail, they do so for this many probe intervals on the evidence of one probe. */
const PROBE_VALIDITY = 4;
/** Older requests of a host are forgotten. */
const HISTORY_LENGTH = 1024;

interface Outage {
  /** In the future while the canary request may still show that the host is up. */
  startsAt: number;
  timeoutCount: number;
  probedAt: number;
}

interface HostState {
  requestCount: number;
  /** The start times of pending and timed-out requests, by sequence number. */
  unanswered: Map<number, number>;
  lastResponse?: { url: string; at: number };
  outage?: Outage;
  usedAt: number;
}

/** One page request of a background job. */
export interface Attempt {
  readonly state: HostState;
  readonly sequence: number;
  readonly isProbe: boolean;
}

export type Admission =
  { action: 'start'; attempt: Attempt } | { action: 'defer'; delayMs: number } | { action: 'fail' };

export interface TimeoutDecision {
  /** Null if the timeout is final. */
  retryDelayMs: number | null;
  /** A URL that has responded before. Requesting it again tells dead paths from a dead host. */
  canaryUrl?: string | undefined;
}

type Limits = Pick<FetchSettings, 'hostDownMs' | 'hostConcurrency' | 'stallMs' | 'pageMs'>;

/** Holds background jobs back while their host responds to nothing, and lets a few through as probes. */
export class OutageTracker {
  readonly #hosts = new LRUCache<string, HostState>({ max: 5000 });
  readonly #limits: Limits;
  readonly #probeIntervalMs: number;
  readonly #now: () => number;
  readonly #random: () => number;

  constructor(limits: Limits, now: () => number, random: () => number = Math.random) {
    this.#limits = limits;
    this.#probeIntervalMs = limits.hostDownMs / PROBES_PER_HOST_DOWN;
    this.#now = now;
    this.#random = random;
  }

  admit(host: string): Admission {
    const now = this.#now();
    const state = this.#getState(host);
    const { outage } = state;
    const isProbe = outage !== undefined && now >= outage.startsAt;
    if (isProbe) {
      const probeAge = (now - outage.probedAt) / this.#probeIntervalMs;
      // A job fails only after a recent probe has gone unanswered, since the host may be back.
      if (probeAge < 1) return { action: 'defer', delayMs: this.#getDelayMs(outage) };
      if (probeAge < PROBE_VALIDITY && this.#hasExpired(outage)) return { action: 'fail' };
      outage.probedAt = now;
    }
    const sequence = ++state.requestCount;
    state.unanswered.set(sequence, now).delete(sequence - HISTORY_LENGTH);
    return { action: 'start', attempt: { state, sequence, isProbe } };
  }

  /** Any response to a page request ends the outage, whichever lane it came from. */
  recordResponse(host: string, url: string): void {
    const state = this.#hosts.get(host);
    if (!state) return;
    state.lastResponse = { url, at: this.#now() };
    state.outage = undefined;
  }

  /** The attempt ended without a timeout. */
  release({ state, sequence }: Attempt): void {
    state.unanswered.delete(sequence);
  }

  recordTimeout(attempt: Attempt, hasTimedOut: boolean): TimeoutDecision {
    const { state, isProbe } = attempt;
    const now = (state.usedAt = this.#now());
    if (!isProbe && !this.#isInUnansweredRun(attempt)) return { retryDelayMs: null };

    const { lastResponse } = state;
    const isSilent = now - (lastResponse?.at ?? -Infinity) >= this.#probeIntervalMs;
    if (isSilent && !isProbe) {
      const startsAt = now + (lastResponse ? this.#probeIntervalMs : 0);
      state.outage ??= { startsAt, timeoutCount: 0, probedAt: startsAt };
      state.outage.timeoutCount++;
    }
    const { outage } = state;
    // A second attempt that was no probe started while the host was up.
    const isFinal = isProbe ? outage !== undefined && this.#hasExpired(outage) : hasTimedOut;
    return { retryDelayMs: isFinal ? null : this.#getDelayMs(outage), canaryUrl: outage && lastResponse?.url };
  }

  #getState(host: string): HostState {
    const now = this.#now();
    const { hostDownMs, pageMs } = this.#limits;
    let state = this.#hosts.get(host);
    if (!state || now - state.usedAt > 2 * hostDownMs + pageMs) {
      this.#hosts.set(host, (state = { requestCount: 0, unanswered: new Map(), usedAt: now }));
    }
    state.usedAt = now;
    return state;
  }

  /** Whether the requests that started around `attempt` got no response either, as opposed to a dead path among live ones. */
  #isInUnansweredRun({ state: { unanswered, requestCount }, sequence }: Attempt): boolean {
    let [first, last] = [sequence, sequence];
    while (unanswered.has(first - 1)) first--;
    while (unanswered.has(last + 1)) last++;
    if (first === last) return false;
    const { hostConcurrency, stallMs } = this.#limits;
    const durationMs = unanswered.get(last)! - unanswered.get(first)!;
    return last === requestCount || last - first + 1 >= hostConcurrency || durationMs >= stallMs;
  }

  #hasExpired({ startsAt, timeoutCount }: Outage): boolean {
    const { hostDownMs, hostConcurrency } = this.#limits;
    return this.#now() - startsAt >= hostDownMs * (timeoutCount < hostConcurrency ? 1 : MAX_OUTAGE_FACTOR);
  }

  /** The jitter makes the probes a random sample of the jobs, and its growth spares the store. */
  #getDelayMs(outage: Outage | undefined): number {
    const ageMs = outage && !this.#hasExpired(outage) ? this.#now() - outage.startsAt : 0;
    const spreadMs = Math.max(2 * this.#probeIntervalMs, Math.min(ageMs / 2, this.#limits.hostDownMs));
    return Math.ceil(this.#probeIntervalMs + this.#random() * spreadMs);
  }
}
