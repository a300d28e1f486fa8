import type { Lane } from '#contracts';
import { getFirst, Permit } from './permit.ts';

/**
 * The fractions of `maxSockets` that bulk and previously preempted fetches may hold together, and that the bulk ones
 * among the preempted may hold. The difference is left for preempted fetches that a caller waits for.
 */
const BULK_SHARE = 5 / 8;
const PREEMPTED_SHARE = 1 / 2;
/** A lent socket cannot be preempted, so one is lent only if this many stay free. The shares apply to those not lent. */
const MIN_FREE_SOCKETS_AFTER_LENDING = 1024;
/** Fractions of `stallMs`: the idle time after which a fetch is preemptible, or stops counting toward `bulkFetches`. */
const PREEMPT_AFTER = 1 / 4;
const INACTIVE_AFTER = 1 / 2;

export interface PermitRequest {
  lane: Lane;
  wasPreempted: boolean;
  /** Its result goes to a renderer. */
  needsRendering: boolean;
  /** The fetch was admitted before, and has since been queued for its host. */
  returning: boolean;
  /** Undefined if the fetch cannot be preempted. */
  preempt?: () => void;
}

/** One fetch's share of `maxSockets`. */
export class SocketPermit extends Permit {
  readonly request: PermitRequest;
  /** The time of its enqueuing, its grant or its last activity. */
  since = 0;
  sockets = 1;
  /** The fetch runs on another thread. */
  isLent = false;

  constructor(request: PermitRequest) {
    super();
    this.request = request;
  }
}

interface Limits {
  maxSockets: number;
  stallMs: number;
  bulkFetches: number;
}

/** Whether the limits other than `maxSockets` allow a start, given the number of active bulk fetches. */
export type AdmissionPredicate = (request: PermitRequest, activeBulk: number) => boolean;

/** Decides which fetch starts next, and which one is preempted for it. */
export class SocketLimiter {
  readonly grantedPermits = new Set<SocketPermit>();
  readonly queues = Array.from({ length: 8 }, () => new Set<SocketPermit>());
  sockets = 0;
  #bulkSockets = 0;
  #preemptedSockets = 0;
  #lentSockets = 0;
  /** Both are ordered by last activity. */
  readonly #preemptible = new Set<SocketPermit>();
  readonly #activeBulk = new Set<SocketPermit>();
  readonly #limits: Limits;
  readonly #now: () => number;

  constructor(limits: Limits, now: () => number) {
    this.#limits = limits;
    this.#now = now;
  }

  get hasWaiting(): boolean {
    return this.queues.some((queue) => queue.size > 0);
  }

  get activeBulk(): number {
    return this.#activeBulk.size;
  }

  enqueue(permit: SocketPermit): void {
    permit.since = this.#now();
    this.#getQueue(permit).add(permit);
  }

  /** Grants and returns the next permit that may start, if there is one. */
  admitNext(canStart: AdmissionPredicate): SocketPermit | undefined {
    this.#expireInactiveBulk();
    for (const queue of this.queues) {
      const permit = getFirst(queue);
      if (!permit || !this.#isWithinShare(permit.request) || !canStart(permit.request, this.#activeBulk.size)) continue;
      if (!this.#preemptUntilFree(1)) return undefined;
      queue.delete(permit);
      this.grantedPermits.add(permit);
      this.#count(permit, 1);
      this.recordActivity(permit);
      permit.grant();
      return permit;
    }
    return undefined;
  }

  /** Grants `permit` without queuing it, and returns true, if enough sockets are free. */
  tryLend(permit: SocketPermit): boolean {
    if (this.#limits.maxSockets - this.sockets <= MIN_FREE_SOCKETS_AFTER_LENDING) return false;
    Object.assign(permit, { isLent: true, since: this.#now() });
    this.grantedPermits.add(permit);
    this.#count(permit, 1);
    return true;
  }

  recordActivity(permit: SocketPermit): void {
    if (!this.grantedPermits.has(permit)) return;
    permit.since = this.#now();
    if (permit.request.preempt && !permit.request.wasPreempted) moveToEnd(this.#preemptible, permit);
    if (permit.request.lane === 'bulk') moveToEnd(this.#activeBulk, permit);
  }

  /** A started fetch never waits for another socket. A stalled fetch is preempted instead, or new ones wait longer. */
  resize(permit: SocketPermit, sockets: number): void {
    if (!this.grantedPermits.has(permit)) return;
    this.#count(permit, -1);
    permit.sockets = Math.max(1, sockets);
    this.#count(permit, 1);
    this.#preemptUntilFree(0);
  }

  release(permit: SocketPermit): void {
    if (!this.grantedPermits.delete(permit)) return void this.#getQueue(permit).delete(permit);
    this.#count(permit, -1);
    this.#preemptible.delete(permit);
    this.#activeBulk.delete(permit);
  }

  #getQueue({ request }: SocketPermit): Set<SocketPermit> {
    const kind = request.wasPreempted ? 1 : request.returning ? 0 : request.needsRendering ? 2 : 3;
    return this.queues[(request.lane === 'live' ? 0 : 4) + kind]!;
  }

  #count({ request, sockets, isLent }: SocketPermit, sign: 1 | -1): void {
    this.sockets += sign * sockets;
    if (isLent) return void (this.#lentSockets += sign * sockets);
    if (request.lane === 'bulk' || request.wasPreempted) this.#bulkSockets += sign * sockets;
    if (request.wasPreempted) this.#preemptedSockets += sign * sockets;
  }

  #isWithinShare({ lane, wasPreempted }: PermitRequest): boolean {
    const maxSockets = this.#limits.maxSockets - this.#lentSockets;
    if (lane === 'live' && !wasPreempted) return true;
    if (this.#bulkSockets + 1 > maxSockets * BULK_SHARE) return false;
    if (lane === 'live') return true;
    if (wasPreempted && this.#preemptedSockets + 1 > maxSockets * PREEMPTED_SHARE) return false;
    return this.#activeBulk.size < this.#limits.bulkFetches;
  }

  #preemptUntilFree(sockets: number): boolean {
    while (this.sockets + sockets > this.#limits.maxSockets) {
      const longestIdle = getFirst(this.#preemptible);
      if (!longestIdle || this.#now() - longestIdle.since < this.#limits.stallMs * PREEMPT_AFTER) return false;
      this.release(longestIdle);
      longestIdle.request.preempt!();
    }
    return true;
  }

  #expireInactiveBulk(): void {
    for (const permit of this.#activeBulk) {
      if (this.#now() - permit.since < this.#limits.stallMs * INACTIVE_AFTER) return;
      this.#activeBulk.delete(permit);
    }
  }
}

function moveToEnd(queue: Set<SocketPermit>, permit: SocketPermit): void {
  queue.delete(permit);
  queue.add(permit);
}
