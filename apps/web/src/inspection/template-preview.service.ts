import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { MIB } from '#config';
import {
  createEmptyPreview,
  type RenderJob,
  renderOptionsSchema,
  type TemplatePreview,
  type TemplatePreviewRequest,
} from '#contracts';
import type { RequestContext } from '../auth/request-context.ts';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import { NO_URL } from '../card-store/card-key.ts';
import { AdmissionService } from '../cards/admission.service.ts';
import { PROBLEM_STATUSES, ProblemException } from '../http/problem.exception.ts';
import type { ReadyResult } from '../jobs/card-content.ts';
import { type FinalResult, TransientJobsService } from '../jobs/transient-jobs.service.ts';
import { WebSettings } from '../settings.ts';
import { TemplatesService } from '../templates/templates.service.ts';
import { toInlineImage } from './inline-image.ts';
import { type PageJob, PageLoader } from './page-loader.ts';

type JobTemplate = NonNullable<RenderJob['template']>;
type PageContent = Pick<RenderJob, 'preview' | 'sourceImage' | 'icon'>;

/** Not a valid template name, so that a draft that exceeds a limit quarantines no stored template. */
const DRAFT_NAME = '(draft)';
const PAGE_TTL_MS = 60_000;

@Injectable()
export class TemplatePreviewService {
  /** An editor sends a request after each pause in typing, and the page's site must not see them all. */
  private readonly recentPages = new LRUCache<string, ReadyResult>({
    ttl: PAGE_TTL_MS,
    ttlAutopurge: true,
    maxSize: 8 * MIB,
    sizeCalculation: ({ sources, image }) => 2000 + ((sources?.sourceImage ?? image?.bytes)?.buffer.byteLength ?? 0),
  });

  constructor(
    private readonly settings: WebSettings,
    private readonly admission: AdmissionService,
    private readonly blocklist: BlocklistService,
    private readonly templates: TemplatesService,
    private readonly pages: PageLoader,
    private readonly jobs: TransientJobsService,
  ) {}

  async render(context: RequestContext, request: TemplatePreviewRequest): Promise<TemplatePreview> {
    const { client } = context;
    const { url, data, language = this.settings.request.language, ...source } = request;
    const pageJob = url === undefined ? undefined : await this.pages.createJob(client, url, language);
    await this.admission.admitTransient(context);
    await this.blocklist.ensureLoaded();
    const template = {
      ...(await this.templates.createJobFromSource(client, DRAFT_NAME, source, data)),
      language,
      hasPage: pageJob !== undefined,
      blockedHosts: this.blocklist.getHostsForJob(NO_URL),
    };
    const { image, imageError, warnings } = assertReady(
      pageJob
        ? await this.renderWithPage(template, pageJob)
        : await this.renderContent(template, { preview: createEmptyPreview(NO_URL), sourceImage: null, icon: null }),
    );
    if (!image) throw new ProblemException('forbidden', "url: the page's image or icon is on a blocked host");
    return { image: toInlineImage(image), imageError: imageError ?? null, warnings: warnings ?? [] };
  }

  private async renderWithPage(template: JobTemplate, job: PageJob): Promise<FinalResult> {
    // The job includes the client and the blocked hosts.
    const key = JSON.stringify(job);
    const page = this.recentPages.get(key) ?? assertReady(await this.pages.load(job), 'url: ');
    this.recentPages.set(key, page, { noUpdateTTL: true });
    const { preview, sources, pageDetails } = page;
    if (sources) return this.renderContent(template, { preview, ...sources });
    // A large image is not returned to web, so the fetcher downloads it again.
    return this.pages.load({ ...job, template, page: pageDetails && { preview, details: pageDetails } });
  }

  private renderContent(template: JobTemplate, content: PageContent): Promise<FinalResult> {
    const job = { ...content, template, pictureFailed: false, placeholder: false, timings: {} };
    return this.jobs.run('render.live', (lease) => ({ ...job, lease, renderOptions: renderOptionsSchema.parse({}) }));
  }
}

function assertReady(result: FinalResult, prefix = ''): ReadyResult {
  if (result.kind === 'ready') return result;
  const problem = new ProblemException(result.error.code, prefix + result.error.message);
  throw Object.assign(problem, { status: PROBLEM_STATUSES.template_error, extensions: result.position });
}
