import type { Lane } from '#contracts';
import { Permit } from './permit.ts';

/** The fraction of `hostMaxRequests` that bulk jobs may hold, so that stalled ones cannot exclude a live job. */
const BULK_SHARE = 7 / 8;

let lastPermitId = 0;

/** A permit for one request to a host and port. */
export class HostPermit extends Permit {
  readonly id = ++lastPermitId;
  readonly host: string;
  readonly lane: Lane;
  /** The request belongs to a fetch that has already sent one. */
  readonly isStarted: boolean;
  /** Lower is granted first: live before bulk, and within a lane a started fetch before a new one. */
  readonly rank: number;
  lastActivityAt = 0;

  constructor(host: string, lane: Lane, isStarted: boolean) {
    super();
    this.host = host;
    this.lane = lane;
    this.isStarted = isStarted;
    this.rank = (lane === 'live' ? 0 : 2) + (isStarted ? 0 : 1);
  }
}

export interface HostLimits {
  hostConcurrency: number;
  hostMaxRequests: number;
  stallMs: number;
}

/** Limits each host to `hostConcurrency` active requests, and to `hostMaxRequests` including the stalled ones. */
export class HostQueues {
  /** By host, then by rank. A host without waiting permits has no entry. */
  readonly queues = new Map<string, Set<HostPermit>[]>();
  protected readonly limits: HostLimits;
  protected readonly now: () => number;
  readonly #holders = new Map<string, HostPermit[]>();

  constructor(limits: HostLimits, now: () => number) {
    this.limits = limits;
    this.now = now;
  }

  enqueue(permit: HostPermit): void {
    let ranks = this.queues.get(permit.host);
    if (!ranks && this.hasCapacity(permit)) return this.grant(permit);
    if (!ranks) this.queues.set(permit.host, (ranks = Array.from({ length: 4 }, () => new Set())));
    ranks[permit.rank]!.add(permit);
    this.#advance(permit.host);
  }

  /** Resolves when the last enqueued permit is either granted or queued. Undefined if that is already known. */
  whenDecided(): Promise<void> | undefined {
    return undefined;
  }

  /** Grants `permit` regardless of the limits. */
  grant(permit: HostPermit): void {
    if (permit.granted) return;
    this.queues.get(permit.host)?.[permit.rank]!.delete(permit);
    this.#holders.set(permit.host, [...(this.#holders.get(permit.host) ?? []), permit]);
    permit.lastActivityAt = this.now();
    permit.grant();
  }

  /** The number of waiting permits with the host and rank of `permit`, including itself. */
  getQueueLength(permit: HostPermit): number {
    return this.queues.get(permit.host)?.[permit.rank]!.size ?? 0;
  }

  recordActivity(permit: HostPermit): void {
    permit.lastActivityAt = this.now();
  }

  release(permit: HostPermit): void {
    const others = this.#holders.get(permit.host)?.filter((holder) => holder !== permit);
    if (others?.length) this.#holders.set(permit.host, others);
    else this.#holders.delete(permit.host);
    this.queues.get(permit.host)?.[permit.rank]!.delete(permit);
    this.#advance(permit.host);
  }

  /** Call periodically while `queues` is not empty, because a request stalls without any event. */
  advanceAll(): void {
    for (const host of this.queues.keys()) this.#advance(host);
  }

  protected hasCapacity({ host, lane }: HostPermit): boolean {
    const { hostConcurrency, hostMaxRequests, stallMs } = this.limits;
    const holders = this.#holders.get(host) ?? [];
    if (holders.length < hostConcurrency) return true;
    if (holders.length >= hostMaxRequests * (lane === 'bulk' ? BULK_SHARE : 1)) return false;
    const stalledBefore = this.now() - stallMs;
    return holders.filter(({ lastActivityAt }) => lastActivityAt > stalledBefore).length < hostConcurrency;
  }

  #advance(host: string): void {
    for (const queue of this.queues.get(host) ?? []) {
      for (const permit of queue) {
        if (!this.hasCapacity(permit)) return;
        this.grant(permit);
      }
    }
    this.queues.delete(host);
  }
}
