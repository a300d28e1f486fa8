import { CardError, type Lane } from '#contracts';
import { Deadline, type Connector, getHost, getPort, Session, DEADLINE_EXCEEDED } from '#http-client';
import type { FileInspector } from '#rendering';
import { JobDeferredError } from './job-deferred.error.ts';
import type { FetchHooks, FetchRequest } from './request.ts';
import { SocketPermit } from './scheduling/socket-limiter.ts';
import type { MemoryReservation } from './scheduling/memory-budget.ts';
import { HostPermit } from './scheduling/host-queues.ts';
import type { Scheduler } from './scheduling/scheduler.ts';
import type { Permit } from './scheduling/permit.ts';
import type { FetchSettings } from './settings.ts';

/** The maximum number of new fetches queued for one host and lane. Further jobs are deferred. */
const MAX_HOST_QUEUE_LENGTH = 256;

export interface FetchDependencies {
  settings: FetchSettings;
  scheduler: Scheduler;
  connector: Connector;
  /** Requests `url` in a context of its own, only to learn whether its host responds. */
  sendCanary: (url: URL) => void;
  inspector: FileInspector;
  /** Rejects if robots.txt disallows `url`. Undefined unless `obeyRobots` is set. */
  checkRobots: ((url: URL, context: FetchContext, deadline: Deadline) => Promise<void>) | undefined;
}

/** The resources of one fetch: its permits, connections, memory reservation and deadlines. */
export class FetchContext {
  readonly settings: FetchSettings;
  readonly scheduler: Scheduler;
  readonly inspector: FileInspector;
  readonly session: Session;
  readonly reservation: MemoryReservation;
  readonly request: FetchRequest;
  readonly checkRobots: FetchDependencies['checkRobots'];
  readonly sendCanary: FetchDependencies['sendCanary'];
  /** Set once the fetch has ended. */
  abortReason: Error | undefined;
  /** The URL of the page that was read last. */
  pageUrl: URL | undefined;
  /** The URLs of the page's redirect chain after the first. */
  readonly redirects: string[] = [];
  /** The page's body was cut off by `bodyMs`. */
  isPartial = false;
  /** Identifies the requests of the page itself, as opposed to those of its image and icon. */
  pageDeadline: Deadline | undefined;
  readonly #lane: Lane;
  readonly #deadlines = new Set<Deadline>();
  #socketPermit: SocketPermit;
  #firstHostPermit: HostPermit | undefined;

  constructor(
    { settings, scheduler, connector, inspector, checkRobots, sendCanary }: FetchDependencies,
    request: FetchRequest,
  ) {
    this.settings = settings;
    this.scheduler = scheduler;
    this.inspector = inspector;
    this.request = request;
    this.checkRobots = checkRobots;
    this.sendCanary = sendCanary;
    this.#lane = request.lane ?? 'live';
    this.#socketPermit = this.#createSocketPermit(false);
    this.reservation = { lane: this.#lane, bytes: 0 };
    this.session = new Session(connector, request.client ?? '', (sockets) =>
      scheduler.socketLimiter.resize(this.#socketPermit, sockets),
    );
  }

  /** Acquires the socket and host permits. Returns the milliseconds queued for the host, without a socket permit. */
  async acquirePermits(url: URL, { draining, onHostWait }: FetchHooks): Promise<number> {
    await this.#acquireSocketPermit(draining);
    const hostPermit = (this.#firstHostPermit = this.#requestHostPermit(url, false));
    if (!hostPermit.granted) await this.scheduler.hosts.whenDecided();
    if (hostPermit.granted) return 0;
    if (this.request.lane && this.scheduler.hosts.getQueueLength(hostPermit) > MAX_HOST_QUEUE_LENGTH) {
      throw new JobDeferredError('host_busy', this.settings.maxWaitMs);
    }
    const since = performance.now();
    this.scheduler.releaseSocketPermit(this.#socketPermit);
    onHostWait?.();
    await this.#waitForPermit(hostPermit, 'host_busy', draining);
    const waitedMs = performance.now() - since;
    this.#socketPermit = this.#createSocketPermit(true);
    await this.#acquireSocketPermit(draining);
    return waitedMs;
  }

  /** Whether the first request holds its host permit, and is subject to neither the outage tracker nor an open breaker. */
  canSendAhead(): boolean {
    const hostPermit = this.#firstHostPermit;
    return !!hostPermit?.granted && !this.request.isBackground && !this.scheduler.breaker.isOpen(hostPermit.host);
  }

  /** The caller releases the permit through `scheduler.hosts`. */
  async acquireHostPermit(url: URL, deadline: Deadline): Promise<HostPermit> {
    const hostPermit = this.#firstHostPermit ?? this.#requestHostPermit(url, true);
    this.#firstHostPermit = undefined;
    try {
      if (!hostPermit.granted) await deadline.race(this.#waitForPermit(hostPermit, 'host_busy'));
      if (!this.session.hasSentAhead) this.#assertBreakerClosed(url, hostPermit.host);
      this.recordActivity(hostPermit);
      return hostPermit;
    } catch (error) {
      this.scheduler.hosts.release(hostPermit);
      throw error === DEADLINE_EXCEEDED
        ? new CardError('timeout', `The request timed out in the queue for ${url.host}.`)
        : error;
    }
  }

  recordActivity(hostPermit: HostPermit): void {
    this.scheduler.hosts.recordActivity(hostPermit);
    this.scheduler.socketLimiter.recordActivity(this.#socketPermit);
  }

  /** Creates a deadline that is also aborted when the fetch ends. */
  createDeadline(ms: number): Deadline {
    const deadline = new Deadline(ms);
    if (this.abortReason) deadline.abort(this.abortReason);
    this.#deadlines.add(deadline);
    return deadline;
  }

  /** Aborts the requests in flight, and releases all resources. */
  end(abortReason: Error): void {
    if (this.abortReason) return;
    this.#stop(abortReason);
    this.scheduler.releaseSocketPermit(this.#socketPermit);
  }

  #stop(abortReason: Error): void {
    this.abortReason = abortReason;
    for (const deadline of this.#deadlines) deadline.abort(abortReason);
    this.session.close();
    if (this.#firstHostPermit) this.scheduler.hosts.release(this.#firstHostPermit);
    this.scheduler.budget.release(this.reservation, Infinity);
  }

  #createSocketPermit(returning: boolean): SocketPermit {
    const { lane, layout, wasPreempted = false } = this.request;
    const preempt = lane && (() => this.#stop(new JobDeferredError('gave_way')));
    return new SocketPermit({ lane: this.#lane, wasPreempted, needsRendering: layout !== 'none', returning, preempt });
  }

  async #acquireSocketPermit(draining?: AbortSignal): Promise<void> {
    if (this.request.lane && draining?.aborted) throw new JobDeferredError('worker_busy', 0);
    this.scheduler.requestSocketPermit(this.#socketPermit);
    if (!this.#socketPermit.granted) await this.#waitForPermit(this.#socketPermit, 'worker_busy', draining);
  }

  #requestHostPermit(url: URL, isStarted: boolean): HostPermit {
    if (this.abortReason) throw this.abortReason;
    const hostPermit = new HostPermit(getHostAndPort(url), this.#lane, isStarted);
    this.#assertBreakerClosed(url, hostPermit.host);
    this.scheduler.requestHostPermit(hostPermit);
    return hostPermit;
  }

  #assertBreakerClosed(url: URL, host: string): void {
    // A background job is deferred by the outage tracker instead.
    if (!this.request.isBackground && this.scheduler.breaker.isOpen(host)) throw createNotAttemptedError(url);
  }

  async #waitForPermit(permit: Permit, busy: 'host_busy' | 'worker_busy', draining?: AbortSignal): Promise<void> {
    const waitDeadline = this.createDeadline(this.request.lane ? this.settings.maxWaitMs : Infinity);
    const defer = () => waitDeadline.abort(new JobDeferredError('worker_busy', 0));
    if (this.request.lane) draining?.addEventListener('abort', defer);
    waitDeadline.resume();
    try {
      await waitDeadline.race(permit.whenGranted());
    } catch (error) {
      throw error === DEADLINE_EXCEEDED ? new JobDeferredError(busy) : error;
    } finally {
      waitDeadline.pause();
      this.#deadlines.delete(waitDeadline);
      draining?.removeEventListener('abort', defer);
    }
  }
}

export function createNotAttemptedError(url: URL): CardError {
  return new CardError('timeout', `This URL was not attempted, because ${url.host} has not responded lately.`);
}

export function getHostAndPort(url: URL): string {
  return `${getHost(url)}:${getPort(url)}`;
}
