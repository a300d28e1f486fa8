import { Inject, Injectable, type OnApplicationShutdown } from '@nestjs/common';
import type { RenderJob, Result } from '#contracts';
import { Broker, type Delivery, publishWithRetry } from '#messaging';
import { renderTemplateCard } from '#pipeline';
import type { Renderer } from '#rendering';
import { metrics, withSpan } from '#telemetry';
import { TemplateError, TemplateRenderer } from '#templates';
import { RENDERER, toResult } from './render.service.ts';

const stage = 'render';
/** Beyond this many started jobs of a lane, further ones stay in the broker for another renderer. */
const MAX_STARTED = { live: 32, bulk: 8 };

/** Handles the render jobs that have a template. They run in template processes, so they take no render slot. */
@Injectable()
export class TemplateService implements OnApplicationShutdown {
  private readonly startedCounts = { live: 0, bulk: 0 };

  constructor(
    @Inject(RENDERER) private readonly renderer: Renderer,
    private readonly templateRenderer: TemplateRenderer,
    private readonly broker: Broker,
  ) {}

  async render(job: RenderJob, delivery: Delivery): Promise<void> {
    const { lease, renderOptions } = job;
    if (++this.startedCounts[lease.lane] <= MAX_STARTED[lease.lane]) delivery.releasePrefetch();
    try {
      let outcome: Result | { imageUrls: string[] };
      try {
        outcome = await withSpan('template', {}, () => this.renderTemplate(job));
        metrics.workerJobs.add(1, { stage, outcome: 'done' });
      } catch (error) {
        outcome = toErrorResult(error, job);
        metrics.workerJobs.add(1, { stage, outcome: outcome.kind === 'deferred' ? outcome.reason : 'failed' });
      }
      if ('kind' in outcome) return await publishWithRetry(this.broker, 'result', outcome);
      // Only the fetcher reaches other hosts. It sends the job back with the images.
      await publishWithRetry(this.broker, `fetch.${lease.lane}`, {
        lease,
        url: outcome.imageUrls[0]!,
        language: job.template!.language,
        renderOptions,
        blockedHosts: job.template!.blockedHosts,
        // Exempts it from preemption, which would repeat the whole job.
        wasPreempted: true,
        templateImages: { urls: outcome.imageUrls, renderJob: job },
      });
    } finally {
      this.startedCounts[lease.lane]--;
    }
  }

  onApplicationShutdown(): Promise<void> {
    return this.templateRenderer.close();
  }

  private async renderTemplate(job: RenderJob): Promise<Result | { imageUrls: string[] }> {
    const { lease } = job;
    const { language, hasPage, error, ...template } = job.template!;
    if (error) throw new TemplateError(error);
    const request = {
      template,
      language,
      format: job.renderOptions.format,
      page: hasPage ? job : null,
      lane: lease.lane,
    };
    const rendered = await renderTemplateCard(this.templateRenderer, () => this.renderer, request);
    if ('imageUrls' in rendered) return rendered;

    const { image, icon, imageError, renderMs } = rendered;
    const waitMs = Math.max(0, Date.now() - lease.sentAt - renderMs);
    metrics.queueWait.record(waitMs / 1000, { stage, lane: lease.lane });
    metrics.stageDuration.record(renderMs / 1000, { stage: 'draw' });
    const result = toResult(job, { image, icon, pictureFailed: false }, waitMs, renderMs);
    if (lease.isTransient && result.kind === 'ready') result.warnings = rendered.warnings;
    // `sources` is cached with the result's `imageError`, which here is the template's and not the page's.
    return imageError && result.kind === 'ready'
      ? { ...result, pictureFailed: true, imageError, sources: undefined }
      : result;
  }
}

/** Rethrows any error other than a `TemplateError`, for the transport to handle. */
function toErrorResult(error: unknown, { lease, timings }: RenderJob): Result {
  if (!(error instanceof TemplateError)) throw error;
  const { position, retryAfterMs = null } = error;
  // A quarantine must not use up the retries of a batch's valid items.
  if (retryAfterMs !== null && lease.lane === 'bulk')
    return { kind: 'deferred', lease, reason: 'worker_busy', delayMs: retryAfterMs, error: error.toJSON() };
  return { kind: 'failed', lease, error: error.toJSON(), retryAfterMs, position, timings };
}
