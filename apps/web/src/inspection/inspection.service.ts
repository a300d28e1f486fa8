import { Injectable } from '@nestjs/common';
import type { ImageReport, Inspection, InspectionRequest } from '#contracts';
import { redactUrl, withSpan, withTraceparent } from '#telemetry';
import type { RequestContext } from '../auth/request-context.ts';
import { AdmissionService } from '../cards/admission.service.ts';
import type { ReadyResult } from '../jobs/card-content.ts';
import { toInlineImage } from './inline-image.ts';
import { PageLoader } from './page-loader.ts';

@Injectable()
export class InspectionService {
  constructor(
    private readonly admission: AdmissionService,
    private readonly pages: PageLoader,
  ) {}

  async inspect(context: RequestContext, { url, language, javascript }: InspectionRequest): Promise<Inspection> {
    const job = await this.pages.createJob(context.client, url, language);
    this.admission.assertOptionsAllowed(context, { layout: job.renderOptions.layout, javascript });
    await this.admission.admitTransient(context);

    const startedAt = performance.now();
    const result = await withTraceparent(context.traceparent, () =>
      withSpan('inspect', { 'url.full': redactUrl(job.url) }, () =>
        this.pages.load({ ...job, javascript, isInspection: true }),
      ),
    );
    const report = {
      url: job.url,
      error: null,
      redirects: [],
      preview: null,
      rules: {},
      images: [],
      isIconLoaded: false,
      browserError: null,
      image: null,
      timings: { ...result.timings, totalMs: Math.round(performance.now() - startedAt) },
      traceId: result.lease.traceparent?.split('-')[1] ?? null,
    };
    if (result.kind === 'failed') return { ...report, error: result.error, redirects: result.redirects ?? [] };
    const { redirects = [], explanation } = result.pageDetails ?? {};
    return {
      ...report,
      redirects,
      preview: result.preview,
      rules: explanation?.rules ?? {},
      images: explanation?.images.map((image) => applyLaterError(image, result)) ?? [],
      isIconLoaded: result.icon !== null && result.preview.icon !== null,
      browserError: result.browserError ?? null,
      image: result.image && toInlineImage(result.image),
    };
  }
}

/** The candidate that the fetcher selected can still fail to decode, or be on a blocked host. */
function applyLaterError(image: ImageReport, { imageError }: ReadyResult): ImageReport {
  return image.outcome === 'selected' && imageError ? { ...image, outcome: 'failed', error: imageError } : image;
}
