import { availableParallelism } from 'node:os';
import { BULK_PACING_MS, type Lane } from '#contracts';
import { getEventLoopDelayMs } from '#telemetry';
import type { FetchSettings } from '../settings.ts';
import { SocketLimiter, type PermitRequest, SocketPermit } from './socket-limiter.ts';
import { MemoryBudget } from './memory-budget.ts';
import { OutageTracker } from './outage-tracker.ts';
import { CircuitBreaker } from './circuit-breaker.ts';
import { HostQueues, type HostPermit } from './host-queues.ts';

/** Starts per event loop iteration, so that a burst of jobs does not delay the reading of responses. */
const STARTS_PER_TICK: Record<Lane, number> = { live: 16, bulk: 1 };
/** The minimum interval between bulk starts. A burst of their responses would delay live jobs. */
const BULK_SPACING_MS = { idle: 3, live: Math.max(3, 60 / availableParallelism()) };
/**
 * The interval grows by `factor` times the event loop delay beyond `toleratedMs`, so that no backlog of responses builds
 * up. Bulk jobs are never paused, because other processes can also cause that delay.
 */
const BUSY_SPACING = { toleratedMs: 6, factor: 4 };
const RECHECK_MS = BULK_SPACING_MS.idle + 1;
const HOST_RECHECK_MS = 100;

/** The number of jobs that the next stage can still accept on `lane`. */
export type DownstreamCapacity = (lane: Lane) => number;

export interface Load {
  inFlight: number;
  stalled: number;
  waiting: Record<Lane, { capacity: number; host: number; downstream: number }>;
  oldestWaitMs: Record<Lane, number>;
}

const now = () => performance.now();

/** Runs the limiters on the real clock and event loop. */
export class Scheduler {
  readonly socketLimiter: SocketLimiter;
  readonly hosts: HostQueues;
  readonly breaker: CircuitBreaker;
  readonly outages: OutageTracker;
  readonly budget: MemoryBudget;
  readonly #stallMs: number;
  readonly #getDownstreamCapacity: DownstreamCapacity;
  #started: Record<Lane, number> | undefined;
  readonly #startedAt: Record<Lane, number> = { live: -Infinity, bulk: -Infinity };
  #recheck: NodeJS.Timeout | undefined;
  #hostRecheck: NodeJS.Timeout | undefined;

  constructor(
    settings: FetchSettings,
    getDownstreamCapacity: DownstreamCapacity,
    hosts = new HostQueues(settings, now),
  ) {
    this.socketLimiter = new SocketLimiter(settings, now);
    this.hosts = hosts;
    this.breaker = new CircuitBreaker(settings.hostDownMs, now);
    this.outages = new OutageTracker(settings, now);
    this.budget = new MemoryBudget(settings.budgetBytes);
    this.#stallMs = settings.stallMs;
    this.#getDownstreamCapacity = getDownstreamCapacity;
  }

  get socketCount(): number {
    return this.socketLimiter.sockets;
  }

  requestSocketPermit(permit: SocketPermit): void {
    this.socketLimiter.enqueue(permit);
    this.#admit();
  }

  /** The permit of a fetch on another thread. Undefined if the fetch would have to wait. */
  tryLendSocketPermit(lane: Lane, needsRendering: boolean): SocketPermit | undefined {
    const permit = new SocketPermit({ lane, needsRendering, wasPreempted: false, returning: false });
    return this.#hasDownstreamCapacity(permit.request, 0) && this.socketLimiter.tryLend(permit) ? permit : undefined;
  }

  releaseSocketPermit(permit: SocketPermit): void {
    this.socketLimiter.release(permit);
    this.#admit();
  }

  requestHostPermit(hostPermit: HostPermit): void {
    this.hosts.enqueue(hostPermit);
    this.#watchHosts();
  }

  /** Takes linear time in the number of fetches. Intended for a metrics scrape. */
  getLoad(): Load {
    const none = () => ({ capacity: 0, host: 0, downstream: 0 });
    const waiting = { live: none(), bulk: none() };
    const oldestWaitMs = { live: 0, bulk: 0 };
    for (const { request, since } of this.socketLimiter.queues.flatMap((queue) => [...queue])) {
      const reason = this.#hasDownstreamCapacity(request, this.socketLimiter.activeBulk) ? 'capacity' : 'downstream';
      waiting[request.lane][reason]++;
      if (reason === 'capacity') oldestWaitMs[request.lane] = Math.max(oldestWaitMs[request.lane], now() - since);
    }
    for (const queue of [...this.hosts.queues.values()].flat()) for (const { lane } of queue) waiting[lane].host++;
    const stalledBefore = now() - this.#stallMs;
    const stalled = [...this.socketLimiter.grantedPermits].filter(({ since }) => since <= stalledBefore).length;
    return { inFlight: this.socketLimiter.grantedPermits.size, stalled, waiting, oldestWaitMs };
  }

  #admit(): void {
    if (!this.socketLimiter.hasWaiting) return;
    for (let permit; (permit = this.socketLimiter.admitNext(this.#canStart));) this.#countStart(permit.request.lane);
    if (this.#recheck || !this.socketLimiter.hasWaiting) return;
    this.#recheck = setTimeout(() => {
      this.#recheck = undefined;
      this.#admit();
    }, RECHECK_MS);
  }

  readonly #canStart = (request: PermitRequest, activeBulk: number): boolean =>
    (this.#started?.[request.lane] ?? 0) < STARTS_PER_TICK[request.lane] &&
    (request.lane === 'live' || this.#canStartBulk(activeBulk)) &&
    this.#hasDownstreamCapacity(request, activeBulk);

  #canStartBulk(activeBulk: number): boolean {
    const excessDelayMs = Math.max(0, getEventLoopDelayMs() - BUSY_SPACING.toleratedMs);
    const isLive = now() - this.#startedAt.live < BULK_PACING_MS;
    const spacingMs = BULK_SPACING_MS[isLive ? 'live' : 'idle'] + BUSY_SPACING.factor * excessDelayMs;
    return (activeBulk === 0 && !isLive) || now() - this.#startedAt.bulk >= spacingMs;
  }

  #hasDownstreamCapacity({ lane, needsRendering }: PermitRequest, activeBulk: number): boolean {
    return !needsRendering || this.#getDownstreamCapacity(lane) > (lane === 'bulk' ? activeBulk : 0);
  }

  #countStart(lane: Lane): void {
    if (!this.#started) {
      this.#started = { live: 0, bulk: 0 };
      setImmediate(() => {
        this.#started = undefined;
        this.#admit();
      });
    }
    this.#started[lane]++;
    this.#startedAt[lane] = now();
  }

  #watchHosts(): void {
    if (this.#hostRecheck || this.hosts.queues.size === 0) return;
    this.#hostRecheck = setTimeout(() => {
      this.#hostRecheck = undefined;
      this.hosts.advanceAll();
      this.#watchHosts();
    }, HOST_RECHECK_MS);
  }
}
