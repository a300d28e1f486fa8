import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { Browser, type PageContent } from '#browser';
import { type BrowseJob, CardError } from '#contracts';
import {
  Broker,
  type Delivery,
  getRemainingLeaseMs,
  publishBrowserError,
  publishContent,
  publishWithRetry,
} from '#messaging';
import { log, metrics, recordSpan, withSpan } from '#telemetry';
import { mapLanes, observeWorkerLoad, type WorkerLoad } from '#worker';

const stage = 'browse';
const MAX_WAIT_MS = { live: 10_000, bulk: 20_000 };
/** A waiting job holds the image that its HTML named, so their number per lane and their bytes are bounded. */
const MAX_WAITING_JOBS = 64;
const MAX_WAITING_BYTES = 64 * 2 ** 20;
const BULK_DEFER_MS = 15_000;
const OVERLOADED = new CardError('overloaded', 'Every browser was busy with other pages.');

@Injectable()
export class BrowseService implements OnModuleInit, OnApplicationShutdown {
  private readonly waiting = { live: new Set<BrowseJob>(), bulk: new Set<BrowseJob>() };
  private inFlightCount = 0;
  private readonly stopGauges = observeWorkerLoad(stage, () => this.getLoad());

  constructor(
    private readonly browser: Browser,
    private readonly broker: Broker,
  ) {}

  onModuleInit(): void {
    const hint = this.browser.getInstallHint();
    if (hint) log.warn(`Screenshots and pages that need JavaScript are unavailable. ${hint}`);
  }

  async onApplicationShutdown(): Promise<void> {
    this.stopGauges();
    await this.browser.close();
  }

  async handle(job: BrowseJob, delivery: Delivery): Promise<void> {
    const { lease } = job;
    delivery.releasePrefetch();
    let content: PageContent;
    try {
      content = await withSpan('browse', { 'linkcard.card.id': lease.cardId }, () =>
        this.browse(job, delivery.draining),
      );
    } catch (error) {
      if (!(error instanceof CardError)) throw error;
      // Deferred, not failed: no caller waits for a bulk job, and another worker can run the jobs of a draining one.
      const isDeferred = error === OVERLOADED && (lease.lane === 'bulk' || delivery.draining.aborted);
      metrics.workerJobs.add(1, { stage, outcome: isDeferred ? 'worker_busy' : 'failed' });
      if (!isDeferred) return publishBrowserError(this.broker, job, error);
      const delayMs = delivery.draining.aborted ? 0 : BULK_DEFER_MS * (1 + Math.random());
      return publishWithRetry(this.broker, 'result', { kind: 'deferred', lease, reason: 'worker_busy', delayMs });
    }
    metrics.workerJobs.add(1, { stage, outcome: 'done' });
    return publishContent(this.broker, { ...job, ...content });
  }

  private async browse(job: BrowseJob, draining: AbortSignal): Promise<PageContent> {
    const { lane, sentAt } = job.lease;
    const waiting = this.waiting[lane];
    const waitingBytes = waiting.values().reduce((sum, { sourceImage }) => sum + (sourceImage?.length ?? 0), 0);
    if (waiting.size >= MAX_WAITING_JOBS || waitingBytes > MAX_WAITING_BYTES) throw OVERLOADED;

    const maxWaitMs = Math.ceil(Math.max(0, Math.min(MAX_WAIT_MS[lane], getRemainingLeaseMs(job.lease) / 2)));
    const timeout = AbortSignal.timeout(maxWaitMs);
    const signal = AbortSignal.any([draining, timeout]);
    let waitMs: number | undefined;
    const onStart = () => {
      waiting.delete(job);
      this.inFlightCount++;
      waitMs = Math.max(0, Date.now() - sentAt);
      metrics.queueWait.record(waitMs / 1000, { stage, lane });
      recordSpan('browse queue', sentAt, Date.now(), { 'linkcard.lane': lane });
    };
    waiting.add(job);
    try {
      const { timings, ...content } = await this.browser.browse(job, {
        lane,
        canBePartial: !job.isBackground && !job.isInspection,
        signal,
        onStart,
      });
      return { ...content, timings: { ...timings, queueMs: (timings.queueMs ?? 0) + waitMs! } };
    } catch (error) {
      throw error === timeout.reason || error === draining.reason ? OVERLOADED : error;
    } finally {
      if (!waiting.delete(job)) this.inFlightCount--;
    }
  }

  private getLoad(): WorkerLoad {
    const { limiter } = this.browser;
    const queues = mapLanes((lane) => limiter.semaphore.getQueueState(lane, Date.now()));
    return {
      capacity: limiter.semaphore.capacity,
      inFlight: this.inFlightCount,
      waiting: mapLanes((lane) => ({ capacity: queues[lane].count, host: limiter.countWaitingForHost(lane) })),
      oldestWaitMs: mapLanes((lane) => queues[lane].oldestMs),
    };
  }
}
