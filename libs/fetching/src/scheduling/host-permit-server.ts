import { z } from 'zod';
import { LANES } from '#contracts';
import { HostPermit, type HostQueues } from './host-queues.ts';

/** A fetcher that has sent nothing for this long loses its permits. */
const REPLICA_TIMEOUT_MS = 3000;

/** The changes to one fetcher's permits since its previous update, or all of its permits if `isSnapshot`. */
export const permitUpdateSchema = z.object({
  sequence: z.number(),
  isSnapshot: z.boolean(),
  requested: z.array(
    z.object({ id: z.number(), host: z.string(), lane: z.enum(LANES), isStarted: z.boolean(), granted: z.boolean() }),
  ),
  activeIds: z.array(z.number()),
  releasedIds: z.array(z.number()),
});
export type PermitUpdate = z.infer<typeof permitUpdateSchema>;

/** `sequence` is that of the last update that was applied, or null if the server needs a snapshot. */
export const permitReplySchema = z.object({ sequence: z.number().nullable(), grantedIds: z.array(z.number()) });
export type PermitReply = z.infer<typeof permitReplySchema>;

interface Replica {
  sequence: number;
  updatedAt: number;
  permits: Map<number, HostPermit>;
}

/** Applies the per-host limits of `hosts` to other fetchers: in the leader to all, and in each to its own thread. */
export class HostPermitServer {
  readonly #hosts: HostQueues;
  readonly #send: (replicaId: string, reply: PermitReply) => void;
  readonly #now: () => number;
  readonly #replicas = new Map<string, Replica>();
  /** The grants that have not been sent yet, by replica id. */
  readonly #outbox = new Map<string, number[]>();

  constructor(hosts: HostQueues, send: (replicaId: string, reply: PermitReply) => void, now: () => number) {
    this.#hosts = hosts;
    this.#send = send;
    this.#now = now;
  }

  applyUpdate(replicaId: string, { sequence, isSnapshot, requested, activeIds, releasedIds }: PermitUpdate): void {
    const previous = this.#replicas.get(replicaId);
    if (!isSnapshot && previous?.sequence !== sequence - 1) {
      return this.#send(replicaId, { sequence: null, grantedIds: [] });
    }
    const permits = previous?.permits ?? new Map<number, HostPermit>();
    this.#replicas.set(replicaId, { sequence, updatedAt: this.#now(), permits });
    const grantedIds = this.#getUnsentGrants(replicaId);

    for (const { id, host, lane, isStarted, granted } of requested) {
      const known = permits.get(id);
      const permit = known ?? new HostPermit(host, lane, isStarted);
      permits.set(id, permit);
      // The fetcher granted it while no leader responded, or a previous leader did.
      if (granted) this.#hosts.grant(permit);
      else if (permit.granted) grantedIds.push(id);
      else if (!known) {
        permit.onGranted = () => this.#getUnsentGrants(replicaId).push(id);
        this.#hosts.enqueue(permit);
      }
    }
    for (const permit of activeIds.map((id) => permits.get(id))) if (permit) this.#hosts.recordActivity(permit);
    const staleIds = isSnapshot ? new Set(permits.keys()).difference(new Set(requested.map(({ id }) => id))) : [];
    for (const id of [...releasedIds, ...staleIds]) this.#release(permits, id);
    const decided = this.#hosts.whenDecided();
    if (decided) void decided.then(() => this.#flush());
    else this.#flush();
  }

  /** Releases all of a fetcher's permits. */
  removeReplica(replicaId: string): void {
    const permits = this.#replicas.get(replicaId)?.permits ?? new Map<number, HostPermit>();
    this.#replicas.delete(replicaId);
    for (const id of permits.keys()) this.#release(permits, id);
  }

  /** Call periodically: a request stalls and a fetcher dies without any update. */
  advance(): void {
    for (const [replicaId, { updatedAt }] of this.#replicas) {
      if (this.#now() - updatedAt >= REPLICA_TIMEOUT_MS) this.removeReplica(replicaId);
    }
    this.#hosts.advanceAll();
    this.#flush();
  }

  #release(permits: Replica['permits'], id: number): void {
    const permit = permits.get(id);
    permits.delete(id);
    if (permit) this.#hosts.release(permit);
  }

  #getUnsentGrants(replicaId: string): number[] {
    if (!this.#outbox.has(replicaId)) this.#outbox.set(replicaId, []);
    return this.#outbox.get(replicaId)!;
  }

  #flush(): void {
    for (const [replicaId, grantedIds] of this.#outbox) {
      this.#outbox.delete(replicaId);
      const replica = this.#replicas.get(replicaId);
      if (replica) this.#send(replicaId, { sequence: replica.sequence, grantedIds });
    }
  }
}
