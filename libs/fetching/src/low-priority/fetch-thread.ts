import { Worker } from 'node:worker_threads';
import { batchByIteration } from '#async';
import { type Environment, resolveEntryPath } from '#config';
import { getActiveTraceparent, withTraceparent } from '#telemetry';
import { recordStageDuration } from '../card-fetch.ts';
import type { FetchHooks, FetchRequest, FetchResult } from '../request.ts';
import { HostPermitServer } from '../scheduling/host-permit-server.ts';
import type { HostQueues } from '../scheduling/host-queues.ts';
import { PERMIT_CHECK_MS, schedulePermitChecks } from '../scheduling/shared-host-queues.ts';
import { deserializeError, type FetchThreadData, type ParentMessage, type ThreadMessage } from './protocol.ts';

const REPLICA_ID = 'thread';

type Hook = (...values: unknown[]) => void;

interface PendingFetch {
  hooks: FetchHooks;
  traceparent: string | null;
  resolve(result: FetchResult): void;
  reject(error: unknown): void;
}

/**
 * Runs fetches on a thread of low priority, within the host limits of `hosts`. If the thread throws or freezes, so does
 * its parent, so that the fetcher is replaced and its jobs become suspects, as they do for any other fetch.
 */
export class FetchThread {
  readonly #worker: Worker;
  readonly #send: (message: ParentMessage) => void;
  readonly #permits: HostPermitServer;
  readonly #pending = new Map<number, PendingFetch>();
  readonly #unstartedIds = new Set<number>();
  readonly #drainSignals = new WeakSet<AbortSignal>();
  readonly #stopChecks: () => void;
  #lastId = 0;
  #isReady = false;
  /** Counted in ticks, so that a pause of the whole process is not taken for a freeze. */
  #silentMs = 0;

  constructor(env: Environment, hosts: HostQueues, freezeTimeoutMs: number) {
    this.#worker = new Worker(resolveEntryPath('fetch-thread'), {
      workerData: { env: { ...env } } satisfies FetchThreadData,
    });
    this.#send = batchByIteration((messages) => this.#worker.postMessage(messages));
    this.#permits = new HostPermitServer(
      hosts,
      (_, reply) => this.#send({ kind: 'permits', reply }),
      () => performance.now(),
    );
    this.#worker.on('message', (messages: ThreadMessage[]) => {
      this.#isReady = true;
      this.#silentMs = 0;
      for (const message of messages) this.#receive(message);
    });
    this.#stopChecks = schedulePermitChecks(() => {
      this.#permits.advance();
      this.#silentMs += PERMIT_CHECK_MS;
      if (this.#pending.size > 0 && this.#silentMs > freezeTimeoutMs)
        throw new Error('The low-priority fetch thread froze.');
    });
  }

  get isReady(): boolean {
    return this.#isReady;
  }

  get pendingCount(): number {
    return this.#pending.size;
  }

  /** The fetches that have neither started nor been queued for their host. */
  get unstartedCount(): number {
    return this.#unstartedIds.size;
  }

  fetch(request: FetchRequest, hooks: FetchHooks): Promise<FetchResult> {
    const id = ++this.#lastId;
    const traceparent = getActiveTraceparent();
    const { promise, resolve, reject } = Promise.withResolvers<FetchResult>();
    this.#pending.set(id, { hooks, traceparent, resolve, reject });
    this.#unstartedIds.add(id);
    this.#send({ kind: 'fetch', id, request, traceparent });
    if (hooks.draining) this.#relayDrain(hooks.draining);
    return promise;
  }

  /** The pending fetches reject with `reason`. */
  async close(reason: Error): Promise<void> {
    this.#stopChecks();
    this.#worker.removeAllListeners('message');
    this.#permits.removeReplica(REPLICA_ID);
    for (const fetch of this.#pending.values()) fetch.reject(reason);
    this.#send({ kind: 'close' });
    await new Promise((resolve) => this.#worker.once('exit', resolve));
  }

  #relayDrain(signal: AbortSignal): void {
    if (this.#drainSignals.has(signal)) return;
    this.#drainSignals.add(signal);
    signal.addEventListener('abort', () => this.#send({ kind: 'drain' }));
  }

  #receive(message: ThreadMessage): void {
    if (message.kind === 'permits') return this.#permits.applyUpdate(REPLICA_ID, message.update);
    this.#unstartedIds.delete(message.id);
    const fetch = this.#pending.get(message.id)!;
    if (message.kind === 'hook') {
      const { name, values } = message;
      const hook = (name === 'onStageEnd' ? recordStageDuration : fetch.hooks[name]) as Hook | undefined;
      return withTraceparent(fetch.traceparent, () => hook?.(...values), 'fetcher');
    }
    this.#pending.delete(message.id);
    if (message.kind === 'result') fetch.resolve(message.result);
    else fetch.reject(deserializeError(message.error));
  }
}
