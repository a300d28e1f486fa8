import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { withTimeout } from '#async';
import { type BrowseJob, CardError } from '#contracts';
import { Broker, type Delivery, getRemainingLeaseMs, publishBrowserError, publishWithRetry } from '#messaging';

/** Injection token of `LINKCARD_BROWSER_START_SECONDS`, in milliseconds. Zero if nothing starts a browser on demand. */
export const BROWSER_START_MS = Symbol('browser start timeout');

const POLL_MS = 250;
/** A message outlives its wait by this long, so that it is still queued for a consumer that the last poll found. */
const TTL_MARGIN_MS = 1000;
/** Longer than the operator's sample interval. */
const MIN_TTL_MS = 5000;
/** After this long without a job, the next one starts a new timeout. */
const MAX_IDLE_MS = 600_000;
const NO_BROWSER = new CardError(
  'browser_unavailable',
  'No browser service is running. Start one with `linkcard browser`.',
);

/** A period in which jobs need a browser and the browse queues have no consumer. */
interface ColdStart {
  timeoutAtMs: number;
  lastJobAtMs: number;
  /** Called when a consumer is found. */
  listeners: Set<() => void>;
}

/** Publishes jobs to the browser stage, which may be absent or scaled to zero. */
@Injectable()
export class BrowseJobPublisher implements OnApplicationShutdown {
  private coldStart: ColdStart | undefined;

  constructor(
    @Inject(BROWSER_START_MS) private readonly startTimeoutMs: number,
    private readonly broker: Broker,
  ) {}

  async publish(job: BrowseJob, { draining }: Delivery): Promise<void> {
    const { lease } = job;
    const queue = `browse.${lease.lane}` as const;
    if ((await this.broker.inspect(queue))?.consumers !== 0) return publishWithRetry(this.broker, queue, job);
    if (this.startTimeoutMs === 0) return publishBrowserError(this.broker, job, NO_BROWSER);

    const coldStart = this.joinColdStart();
    const remainingMs = Math.max(0, coldStart.timeoutAtMs - performance.now());
    // Half the lease in the queue leaves the other half for the work.
    const waitMs = Math.ceil(Math.min(remainingMs, getRemainingLeaseMs(lease) / 2));
    const hasStarted = waitForConsumer(coldStart, waitMs, draining);
    // The queued message is the autoscaler's signal, so it is published after the timeout too.
    await publishWithRetry(this.broker, queue, job, Math.max(MIN_TTL_MS, waitMs + TTL_MARGIN_MS));
    if (await hasStarted) return;
    if (waitMs < remainingMs || draining.aborted) {
      return publishWithRetry(this.broker, 'result', { kind: 'deferred', lease, reason: 'worker_busy', delayMs: 0 });
    }
    const message = `No browser service started within LINKCARD_BROWSER_START_SECONDS (${this.startTimeoutMs / 1000} s).`;
    return publishBrowserError(this.broker, job, new CardError('browser_unavailable', message));
  }

  onApplicationShutdown(): void {
    this.coldStart = undefined;
  }

  private joinColdStart(): ColdStart {
    const nowMs = performance.now();
    if (!this.coldStart) {
      this.coldStart = { timeoutAtMs: nowMs + this.startTimeoutMs, lastJobAtMs: nowMs, listeners: new Set() };
      void this.pollConsumers(this.coldStart);
    }
    this.coldStart.lastJobAtMs = nowMs;
    return this.coldStart;
  }

  private async pollConsumers(coldStart: ColdStart): Promise<void> {
    const isIdle = () => coldStart.listeners.size === 0 && performance.now() - coldStart.lastJobAtMs > MAX_IDLE_MS;
    do await sleep(POLL_MS, undefined, { ref: false });
    while (this.coldStart === coldStart && !(await this.broker.inspect('browse.live'))?.consumers && !isIdle());
    this.coldStart = undefined;
    for (const listener of coldStart.listeners) listener();
  }
}

/** Resolves to false after `timeoutMs`, or when `signal` aborts. */
async function waitForConsumer({ listeners }: ColdStart, timeoutMs: number, signal: AbortSignal): Promise<boolean> {
  if (signal.aborted) return false;
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const [onConsumer, onAbort] = [() => resolve(true), () => resolve(false)];
  listeners.add(onConsumer);
  signal.addEventListener('abort', onAbort);
  const hasConsumer = await withTimeout(timeoutMs, promise, false);
  listeners.delete(onConsumer);
  signal.removeEventListener('abort', onAbort);
  return hasConsumer;
}
