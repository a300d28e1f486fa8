import type { PermitReply, PermitUpdate } from './host-permit-server.ts';
import { type HostLimits, type HostPermit, HostQueues } from './host-queues.ts';

const HEARTBEAT_MS = 250;

interface Update {
  requested: HostPermit[];
  releasedIds: number[];
  /** Resolves when the leader has replied or has timed out. */
  settled: PromiseWithResolvers<void>;
}

/**
 * Host queues whose permits are granted by the leader's `HostPermitServer`.
 * While the leader has not replied for `stallMs`, the limits apply to this fetcher alone.
 */
export class HostPermitClient extends HostQueues {
  readonly #send: (update: PermitUpdate) => void;
  readonly #permits = new Map<number, HostPermit>();
  readonly #unacknowledged = new Map<number, { sentAt: number; settle: () => void }>();
  readonly #activeIds = new Set<number>();
  #nextUpdate: Update | undefined;
  #sequence = 0;
  #sentAt = -Infinity;
  #needsSnapshot = true;
  #isLeaderStalled = false;

  constructor(limits: HostLimits, send: (update: PermitUpdate) => void, now: () => number) {
    super(limits, now);
    this.#send = send;
  }

  override enqueue(permit: HostPermit): void {
    this.#register(permit);
    super.enqueue(permit);
  }

  /** A permit that the low-priority thread granted on its own was never enqueued, but the leader must count it. */
  override grant(permit: HostPermit): void {
    if (!this.#permits.has(permit.id)) this.#register(permit);
    super.grant(permit);
  }

  override whenDecided(): Promise<void> | undefined {
    return this.#isLeaderStalled ? undefined : this.#nextUpdate?.settled.promise;
  }

  override recordActivity(permit: HostPermit): void {
    super.recordActivity(permit);
    if (!this.#isLeaderStalled) this.#activeIds.add(permit.id);
  }

  override release(permit: HostPermit): void {
    if (this.#permits.delete(permit.id) && !this.#isLeaderStalled) this.#scheduleUpdate().releasedIds.push(permit.id);
    super.release(permit);
  }

  applyReply({ sequence, grantedIds }: PermitReply): void {
    if (sequence === null) return this.sendSnapshot();
    for (const permit of grantedIds.map((id) => this.#permits.get(id))) if (permit) this.grant(permit);
    this.#settleUpTo(sequence);
  }

  sendSnapshot(): void {
    this.#isLeaderStalled = false;
    this.#needsSnapshot = true;
    this.#scheduleUpdate();
  }

  /** Call periodically. It sends the heartbeat and detects a stalled leader. */
  checkLeader(): void {
    const [oldest] = this.#unacknowledged.values();
    if (oldest && this.now() - oldest.sentAt >= this.limits.stallMs) {
      this.#isLeaderStalled = true;
      this.#settleUpTo(Infinity);
      this.advanceAll();
    }
    if (this.now() - this.#sentAt >= HEARTBEAT_MS || this.#activeIds.size > 0) this.#scheduleUpdate();
  }

  protected override hasCapacity(permit: HostPermit): boolean {
    return this.#isLeaderStalled && super.hasCapacity(permit);
  }

  #register(permit: HostPermit): void {
    this.#permits.set(permit.id, permit);
    if (!this.#isLeaderStalled) this.#scheduleUpdate().requested.push(permit);
  }

  /** The changes of one event loop iteration share one message. */
  #scheduleUpdate(): Update {
    if (!this.#nextUpdate) setImmediate(() => this.#sendUpdate(this.#nextUpdate!));
    return (this.#nextUpdate ??= { requested: [], releasedIds: [], settled: Promise.withResolvers() });
  }

  #sendUpdate({ requested, releasedIds, settled }: Update): void {
    const isSnapshot = this.#needsSnapshot;
    const activeIds = [...this.#activeIds];
    this.#activeIds.clear();
    this.#nextUpdate = undefined;
    this.#needsSnapshot = false;
    this.#sentAt = this.now();
    // Changes are not recorded while the leader is stalled. The gap in `sequence` makes it ask for a snapshot.
    const sequence = (this.#sequence += this.#isLeaderStalled ? 2 : 1);
    if (this.#isLeaderStalled) settled.resolve();
    else this.#unacknowledged.set(sequence, { sentAt: this.#sentAt, settle: settled.resolve });
    const permits = isSnapshot ? [...this.#permits.values()] : requested;
    this.#send({ sequence, isSnapshot, requested: permits.map(toRequest), activeIds, releasedIds });
  }

  #settleUpTo(lastSequence: number): void {
    for (const [sequence, { settle }] of this.#unacknowledged) {
      if (sequence > lastSequence) return;
      this.#unacknowledged.delete(sequence);
      settle();
    }
  }
}

function toRequest({ id, host, lane, isStarted, granted }: HostPermit): PermitUpdate['requested'][number] {
  return { id, host, lane, isStarted, granted };
}
