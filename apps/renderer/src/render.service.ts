import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { LaneSemaphore } from '#async';
import { type RenderJob, renderOptionsSchema, type Result } from '#contracts';
import {
  type Renderer,
  type RenderResult,
  type RenderRequest,
  type ReleasePermit,
  releaseIfUnshared,
} from '#rendering';
import { Broker, type Delivery, publishWithRetry } from '#messaging';
import { toCardContent } from '#pipeline';
import { withSpan, log, metrics, recordSpan } from '#telemetry';
import { BulkPacer } from './bulk-pacer.ts';

export const RENDERER = Symbol('Renderer');

const stage = 'render';
/** The maximum of started jobs per lane, including those that wait for a decoder process or for the broker. */
const MAX_STARTED = { live: 64, bulk: 16 };
/** Larger source files are not returned to web, and another card of the page downloads them again. */
const MAX_SOURCE_BYTES = 2 * 2 ** 20;
const INLINE_COPY = renderOptionsSchema.parse({ layout: 'picture' });

@Injectable()
export class RenderService implements OnApplicationShutdown {
  private readonly started = { live: 0, bulk: 0 };
  private readonly pacer = new BulkPacer(availableParallelism());

  constructor(
    @Inject(RENDERER) private readonly renderer: Renderer,
    private readonly semaphore: LaneSemaphore,
    private readonly broker: Broker,
  ) {}

  get startedCount(): number {
    return this.started.live + this.started.bulk;
  }

  async render(job: RenderJob, delivery: Delivery): Promise<void> {
    const { lane, sentAt } = job.lease;
    if (lane === 'live') this.pacer.recordLiveJob(performance.now());
    const delayMs = lane === 'bulk' ? this.pacer.reserveDelayMs(performance.now()) : 0;
    if (delayMs > 0) await sleep(delayMs);
    await this.semaphore.acquire(lane, sentAt);
    if (++this.started[lane] <= Math.max(MAX_STARTED[lane], this.semaphore.capacity)) delivery.releasePrefetch();
    try {
      await publishWithRetry(this.broker, 'result', await this.renderWithPermit(job));
      metrics.workerJobs.add(1, { stage, outcome: 'done' });
      // No result or cache refers to a file of this size, and a finished job is not redelivered.
      if (job.sourceImage && job.sourceImage.length > MAX_SOURCE_BYTES) releaseIfUnshared(job.sourceImage);
    } finally {
      this.started[lane]--;
    }
  }

  async onApplicationShutdown(): Promise<void> {
    await this.renderer.close();
  }

  private async renderWithPermit(job: RenderJob): Promise<Result> {
    const { lane, sentAt, cardId } = job.lease;
    const releasePermit: ReleasePermit = (waiting) =>
      this.semaphore.releaseWhile(
        lane,
        withSpan('decode in a process', {}, () => waiting),
      );
    try {
      const startedAt = Date.now();
      const waitMs = Math.max(0, startedAt - sentAt);
      metrics.queueWait.record(waitMs / 1000, { stage, lane });
      recordSpan('render queue', sentAt, startedAt, { 'linkcard.lane': lane });

      const renderStartedAt = performance.now();
      const attributes = { 'linkcard.layout': job.renderOptions.layout, 'linkcard.format': job.renderOptions.format };
      const rendered = await withSpan('draw', attributes, () =>
        this.renderer.render(toRenderRequest(job), releasePermit),
      );
      const renderMs = performance.now() - renderStartedAt;
      metrics.stageDuration.record(renderMs / 1000, { stage: 'draw' });
      if (lane === 'bulk') this.pacer.recordBulkRender(renderMs);
      // Not the message, which can quote the file's content.
      if (rendered.imageError) log.info({ cardId, code: rendered.imageError.code }, 'the image could not be decoded');
      const result = toResult(job, rendered, waitMs, Math.ceil(renderMs));
      if (result.kind !== 'ready' || !hasInlineImage(job, rendered)) return result;
      const { image } = await this.renderer.render({ ...job, icon: null, renderOptions: INLINE_COPY }, releasePermit);
      return image ? { ...result, inlineImage: { ...image, ...rendered.imageColors! } } : result;
    } finally {
      this.semaphore.release(lane);
    }
  }
}

/** A placeholder has no source image, so it uses a card layout even if another was requested. */
function toRenderRequest(job: RenderJob): RenderRequest {
  return job.placeholder && job.renderOptions.layout !== 'compact'
    ? { ...job, renderOptions: { ...job.renderOptions, layout: 'large' } }
    : job;
}

/** Whether the card shows an image that has no URL for the preview. A PDF's first page is not the page's image. */
function hasInlineImage({ preview }: RenderJob, { imageColors, isImageEmpty }: RenderResult): boolean {
  return preview.image === null && preview.type !== 'pdf' && imageColors !== undefined && !isImageEmpty;
}

/** A screenshot is not the page's image, so no other card can use it. */
function getSources({ lease, renderOptions, sourceImage, icon }: RenderJob) {
  const byteCount = (sourceImage?.length ?? 0) + (icon?.length ?? 0);
  const isReusable = lease.lane === 'live' && renderOptions.layout !== 'screenshot' && byteCount <= MAX_SOURCE_BYTES;
  return isReusable ? { sourceImage, icon } : undefined;
}

export function toResult(job: RenderJob, rendered: RenderResult, waitMs: number, renderMs: number): Result {
  const { lease, timings } = job;
  if (job.placeholder && rendered.image) return { kind: 'placeholder', lease, image: rendered.image };
  return {
    kind: 'ready',
    lease,
    ...toCardContent(job, rendered),
    pageDetails: job.pageDetails,
    isIconPending: job.isIconPending,
    sourceOrigins: job.sourceOrigins,
    sources: getSources(job),
    timings: { ...timings, queueMs: (timings.queueMs ?? 0) + waitMs, renderMs },
  };
}
