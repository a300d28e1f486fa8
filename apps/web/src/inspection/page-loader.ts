import { Injectable } from '@nestjs/common';
import { type FetchJob, normalizeUrl, renderOptionsSchema, toRequestUrl } from '#contracts';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import { findBlockedParts } from '../card-store/mask-card.ts';
import { type FinalResult, TransientJobsService } from '../jobs/transient-jobs.service.ts';
import { WebSettings } from '../settings.ts';

export type PageJob = Omit<FetchJob, 'lease'>;

/** Sends a page through the same workers and guards as a card's, and stores nothing. */
@Injectable()
export class PageLoader {
  constructor(
    private readonly settings: WebSettings,
    private readonly blocklist: BlocklistService,
    private readonly jobs: TransientJobsService,
  ) {}

  /** Throws if `input` is not a URL. */
  async createJob(client: string, input: string, language = this.settings.request.language): Promise<PageJob> {
    const url = normalizeUrl(input, this.settings.request.maxUrlLength);
    await this.blocklist.ensureLoaded();
    return {
      client,
      url,
      requestUrl: toRequestUrl(input),
      blockedHosts: this.blocklist.getHostsForJob(url),
      language,
      renderOptions: renderOptionsSchema.parse({}),
      wasPreempted: false,
    };
  }

  /** A job lists only the most recently blocked hosts, so the result is checked against all of them. */
  async load(job: PageJob): Promise<FinalResult> {
    const result = await this.jobs.run('fetch.live', (lease) => ({ ...job, lease }));
    if (result.kind === 'failed') return result;
    const { lease, preview, pageDetails, timings } = result;
    const redirects = pageDetails?.redirects ?? [];
    const blocked = findBlockedParts({ url: job.url, redirects, preview }, result.sourceOrigins, this.blocklist);
    const { page: error, image: imageError, icon: iconError } = blocked;
    if (error) return { kind: 'failed', lease, error, retryAfterMs: null, redirects, timings };
    if (!imageError && !iconError) return result;
    const masked = { ...preview, ...(imageError && { image: null }), ...(iconError && { icon: null }) };
    return { ...result, preview: masked, image: null, sources: undefined, imageError: imageError ?? result.imageError };
  }
}
