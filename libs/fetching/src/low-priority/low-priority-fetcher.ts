import type { Environment } from '#config';
import { STOPPED_ERROR } from '../fetcher.ts';
import type { FetchHooks, FetchRequest, FetchResult } from '../request.ts';
import type { Scheduler } from '../scheduling/scheduler.ts';
import { FetchThread } from './fetch-thread.ts';

/** A thread that is this far behind gets no more jobs, so that they queue where web can see the backlog. */
const MAX_UNSTARTED_FETCHES = 128;
/** A flood of working links holds fewer sockets, and a thread would only cost it memory. */
const MIN_SOCKETS_FOR_THREAD = 200;
const IDLE_TIMEOUT_MS = 30_000;

/**
 * Keeps the fetches of a flood off the event loop and the heap of the others. Its thread starts on demand, and
 * ends when it is idle. The fetches count against the limits of `scheduler`.
 */
export class LowPriorityFetcher {
  readonly #scheduler: Scheduler;
  readonly #startThread: () => FetchThread;
  #thread: FetchThread | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(scheduler: Scheduler, env: Environment, freezeTimeoutMs: number) {
    this.#scheduler = scheduler;
    this.#startThread = () => new FetchThread(env, scheduler.hosts, freezeTimeoutMs);
  }

  /** Undefined if the fetch cannot start at once. The caller then runs it, and it waits or preempts as any other. */
  tryFetch(request: FetchRequest, hooks: FetchHooks): Promise<FetchResult> | undefined {
    if (!this.#thread && this.#scheduler.socketCount < MIN_SOCKETS_FOR_THREAD) return undefined;
    const permit = this.#scheduler.tryLendSocketPermit(request.lane ?? 'live', request.layout !== 'none');
    if (!permit) return undefined;
    const releasePermit = () => this.#scheduler.releaseSocketPermit(permit);
    const thread = (this.#thread ??= this.#startThread());
    (this.#idleTimer ??= setTimeout(() => this.#closeIfIdle(), IDLE_TIMEOUT_MS).unref()).refresh();
    const isAvailable = thread.isReady && thread.unstartedCount < MAX_UNSTARTED_FETCHES && !hooks.draining?.aborted;
    return isAvailable ? thread.fetch(request, hooks).finally(releasePermit) : void releasePermit();
  }

  /** Aborts the fetches in flight. */
  async close(): Promise<void> {
    const thread = this.#thread;
    clearTimeout(this.#idleTimer);
    this.#thread = this.#idleTimer = undefined;
    await thread?.close(STOPPED_ERROR);
  }

  #closeIfIdle(): void {
    if (this.#thread?.pendingCount) this.#idleTimer?.refresh();
    else void this.close();
  }
}
