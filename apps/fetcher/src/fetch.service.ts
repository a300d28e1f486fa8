import { Inject, Injectable, type OnApplicationShutdown } from '@nestjs/common';
import type { Environment } from '#config';
import { CardError, type FetchJob, needsBrowser, type Result, type Timings } from '#contracts';
import {
  createFetcher,
  createSharedHostQueues,
  JobDeferredError,
  LowPriorityFetcher,
  type FetchHooks,
  readFetchSettings,
  type FetchResult,
  type Fetcher,
} from '#fetching';
import { Broker, type Delivery, publishContent, publishPreview, publishWithRetry } from '#messaging';
import { withSpan, metrics, recordSpan } from '#telemetry';
import { observeWorkerLoad, readQuarantineSettings } from '#worker';
import { BrowseJobPublisher } from './browse-job.publisher.ts';
import { RenderQueueMonitor } from './render-queue.monitor.ts';
import { addTemplateImages } from './template-images.ts';

/** Injection token. The low-priority thread reads its settings from the same variables. */
export const ENVIRONMENT = Symbol('environment');

const stage = 'fetch';
/** No `fetched` result is sent if the job reaches an idle renderer within this delay. */
const PREVIEW_DELAY_MS = 25;

@Injectable()
export class FetchService implements OnApplicationShutdown {
  private readonly fetcher: Fetcher;
  private readonly lowPriorityFetcher: LowPriorityFetcher;
  private readonly stopGauges: () => void;
  private readonly sharedQueues: ReturnType<typeof createSharedHostQueues> | undefined;

  constructor(
    @Inject(ENVIRONMENT) env: Environment,
    private readonly broker: Broker,
    private readonly renderQueues: RenderQueueMonitor,
    private readonly browseJobs: BrowseJobPublisher,
  ) {
    const settings = readFetchSettings(env);
    const openChannel = broker.openReplicaChannel?.bind(broker, 'host-permits');
    this.sharedQueues = openChannel && createSharedHostQueues(settings, openChannel);
    this.fetcher = createFetcher(settings, (lane) => renderQueues.getFreeCapacity(lane), this.sharedQueues?.hosts);
    const { freezeTimeoutMs } = readQuarantineSettings(env);
    this.lowPriorityFetcher = new LowPriorityFetcher(this.fetcher.scheduler, env, freezeTimeoutMs);
    this.stopGauges = observeWorkerLoad(stage, () => ({ capacity: settings.maxSockets, ...this.fetcher.getLoad() }));
  }

  async handle(job: FetchJob, delivery: Delivery): Promise<void> {
    const { lease, renderOptions } = job;
    const timings: Timings = {};
    const redirects: string[] = [];
    let fetched: FetchResult;
    if (lease.lane === 'live') this.renderQueues.recordLiveJob();
    // It may wait seconds for its share of the sockets, which must not block the new live jobs behind it.
    if (job.wasPreempted && lease.lane === 'live') delivery.releasePrefetch();
    try {
      if (job.templateImages)
        return await publishContent(this.broker, await addTemplateImages(this.fetcher, job, delivery));
      fetched = await withSpan('fetch', { 'linkcard.card.id': lease.cardId }, () =>
        this.fetch(job, delivery, timings, redirects),
      );
    } catch (error) {
      const result = toErrorResult(error, job, timings, redirects);
      metrics.workerJobs.add(1, { stage, outcome: result.kind === 'deferred' ? result.reason : 'failed' });
      return publishWithRetry(this.broker, 'result', result);
    }
    metrics.workerJobs.add(1, { stage, outcome: 'done' });
    const output = {
      ...fetched,
      lease,
      renderOptions,
      template: job.template,
      placeholder: false,
      timings: { ...timings, ...fetched.timings },
    };
    if (!needsBrowser(job, fetched)) return publishContent(this.broker, output);
    return this.browseJobs.publish({ ...job, ...output }, delivery);
  }

  async onApplicationShutdown(): Promise<void> {
    this.stopGauges();
    await Promise.all([this.fetcher.close(), this.lowPriorityFetcher.close()]);
    this.sharedQueues?.close();
  }

  private async fetch(job: FetchJob, delivery: Delivery, timings: Timings, redirects: string[]) {
    const { lease, renderOptions } = job;
    const { lane, sentAt } = lease;
    let previewTimer: NodeJS.Timeout | undefined;
    const request = {
      ...job,
      layout: renderOptions.layout,
      lane,
      canBePartial: !job.isBackground && !job.isInspection,
    };
    const hooks: FetchHooks = {
      draining: delivery.draining,
      onHostWait: () => delivery.releasePrefetch(),
      onStart: (hostWaitMs) => {
        delivery.releasePrefetch();
        timings.queueMs = Math.max(0, Date.now() - sentAt);
        metrics.queueWait.record((timings.queueMs - hostWaitMs) / 1000, { stage, lane });
        recordSpan('fetch queue', sentAt, Date.now(), { 'linkcard.lane': lane });
      },
      onError: (urls) => redirects.push(...urls),
      onPreview: (page) => {
        if (renderOptions.layout === 'none') return;
        // Other cards must not be rendered from HTML whose content the browser is about to replace.
        const pageDetails = needsBrowser(job, page) ? undefined : page.pageDetails;
        const send = () =>
          publishPreview(this.broker, {
            kind: 'fetched',
            lease,
            preview: page.preview,
            pageDetails,
            timings: { ...timings, ...page.timings },
          });
        if (this.renderQueues.hasBacklog(lane)) send();
        else previewTimer = setTimeout(send, PREVIEW_DELAY_MS);
      },
    };
    const offloaded = job.isLowPriority ? this.lowPriorityFetcher.tryFetch(request, hooks) : undefined;
    // The other thread may be short of CPU time, which must not block the live jobs behind this one.
    if (offloaded && lane === 'live') delivery.releasePrefetch();
    try {
      return await (offloaded ?? this.fetcher.fetch(request, hooks));
    } finally {
      clearTimeout(previewTimer);
    }
  }
}

/** Rethrows any error other than a `CardError` or a deferral, for the transport to handle. */
function toErrorResult(error: unknown, { lease }: FetchJob, timings: Timings, redirects: string[]): Result {
  if (error instanceof JobDeferredError)
    return { kind: 'deferred', lease, reason: error.reason, delayMs: error.delayMs, error: error.cardError?.toJSON() };
  if (!(error instanceof CardError)) throw error;
  return { kind: 'failed', lease, error: error.toJSON(), retryAfterMs: error.retryAfterMs ?? null, redirects, timings };
}
