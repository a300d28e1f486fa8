import { setTimeout as sleep } from 'node:timers/promises';
import { type V1Lease, V1MicroTime } from '@kubernetes/client-node';
import { log } from '#telemetry';
import { formatApiError, isConflict } from './api-error.ts';

/** Fractions of the lease duration. The time after the write deadline lets requests in transit end. */
const RETRY_FRACTION = 0.1;
const WRITE_DEADLINE_FRACTION = 0.7;

export interface LeaseStore {
  /** Null if the Lease does not exist. */
  read(timeoutMs: number): Promise<V1Lease | null>;
  /** Creates a Lease without a resourceVersion, or replaces that version. Rejects with HTTP 409 on a conflict. */
  write(lease: V1Lease, timeoutMs: number): Promise<V1Lease>;
}

/**
 * Leader election on a Lease. A follower takes over once it has seen no change for the lease duration. It measures
 * that on its own monotonic clock, so the pods' clocks need not agree.
 */
export class LeaderElection {
  #writeDeadlineMs = -Infinity;
  #observed: { version: string | undefined; expiresAtMs: number } | undefined;
  readonly #stopped = new AbortController();
  readonly #running: Promise<void>;

  constructor(
    private readonly store: LeaseStore,
    private readonly identity: string,
    private readonly durationMs: number,
  ) {
    this.#running = this.#run();
  }

  /** How long this replica may still write. It is computed at each call, so it holds after a process was suspended. */
  get remainingMs(): number {
    return Math.max(0, this.#writeDeadlineMs - performance.now());
  }

  get isLeader(): boolean {
    return this.remainingMs > 0;
  }

  /** Releases the Lease, so that a follower takes over at its next attempt. Call it after the last write. */
  async stop(): Promise<void> {
    this.#stopped.abort();
    await this.#running;
    this.#writeDeadlineMs = -Infinity;
    try {
      const lease = await this.store.read(this.#timeoutMs);
      if (lease?.spec?.holderIdentity !== this.identity) return;
      await this.store.write({ ...lease, spec: { ...lease.spec, holderIdentity: undefined } }, this.#timeoutMs);
    } catch (error) {
      log.warn({ reason: formatApiError(error) }, 'could not release the lease');
    }
  }

  /** Leaves time for a second attempt before the write deadline. */
  get #timeoutMs(): number {
    return Math.ceil((WRITE_DEADLINE_FRACTION * this.durationMs) / 3);
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopped;
    for (let wasLeader = false; !signal.aborted;) {
      await this.#acquireOrRenew().catch((error: unknown) => {
        if (!isConflict(error)) log.warn({ reason: formatApiError(error) }, 'could not acquire or renew the lease');
      });
      if (wasLeader !== this.isLeader) {
        wasLeader = !wasLeader;
        log.info({ identity: this.identity }, wasLeader ? 'became the leader' : 'lost the leadership');
      }
      await sleep(RETRY_FRACTION * this.durationMs, undefined, { signal }).catch(() => {});
    }
  }

  async #acquireOrRenew(): Promise<void> {
    const lease = await this.store.read(this.#timeoutMs);
    const spec = lease?.spec ?? {};
    const isHolder = spec.holderIdentity === this.identity;
    if (lease && !isHolder) this.#writeDeadlineMs = -Infinity;
    const expiresAtMs = this.#observe(lease);
    if (!isHolder && !this.isLeader && performance.now() < expiresAtMs) return;

    const now = new V1MicroTime();
    const acquisition = { acquireTime: now, leaseTransitions: lease ? (spec.leaseTransitions ?? 0) + 1 : 0 };
    const renewal = { holderIdentity: this.identity, renewTime: now, leaseDurationSeconds: this.durationMs / 1000 };
    const sentAtMs = performance.now();
    await this.store.write({ ...lease, spec: { ...spec, ...(!isHolder && acquisition), ...renewal } }, this.#timeoutMs);
    this.#writeDeadlineMs = sentAtMs + WRITE_DEADLINE_FRACTION * this.durationMs;
  }

  /** Returns the time from which `lease` can be acquired. */
  #observe(lease: V1Lease | null): number {
    const version = lease?.metadata?.resourceVersion;
    if (!this.#observed || this.#observed.version !== version) {
      // The holder of a deleted Lease may still be writing.
      const isHeld = lease ? Boolean(lease.spec?.holderIdentity) : this.#observed !== undefined;
      const durationMs = 1000 * (lease?.spec?.leaseDurationSeconds ?? this.durationMs / 1000);
      this.#observed = { version, expiresAtMs: performance.now() + (isHeld ? durationMs : 0) };
    }
    return this.#observed.expiresAtMs;
  }
}
