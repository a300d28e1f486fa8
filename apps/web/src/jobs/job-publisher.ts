import { Injectable } from '@nestjs/common';
import { createEmptyPreview, type FetchJob, type JobLease, type Lane } from '#contracts';
import { Broker } from '#messaging';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import { getRenderOptions, NO_URL } from '../card-store/card-key.ts';
import { PageRepository } from '../card-store/page.repository.ts';
import { Database } from '../database/database.ts';
import type { CardRow, PageRow } from '../database/tables.ts';
import { WebSettings } from '../settings.ts';
import { TemplatesService } from '../templates/templates.service.ts';
import { holdsLease, isBackgroundJob, scheduleJob } from './job-state.ts';
import { LiveLaneMonitor } from './live-lane.monitor.ts';
import { getPageSnapshot, needsPageRequest, putCard } from './page-state.ts';
import { SourceCache } from './source-cache.ts';

export function createLease(card: CardRow, lane: Lane, sentAt: number): JobLease {
  const { id: cardId, generation, traceparent } = card;
  return { cardId, generation, lane, sentAt, leaseEndsAt: card.job_due_at!, suspect: card.suspect === 1, traceparent };
}

const NO_SOURCES = {
  preview: createEmptyPreview(NO_URL),
  sourceImage: null,
  icon: null,
  pictureFailed: false,
  isIconPending: false,
};

/** Publishes each leased job to the first stage that it needs. */
@Injectable()
export class JobPublisher {
  private readonly pending = new Set<Promise<void>>();

  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
    private readonly broker: Broker,
    private readonly pages: PageRepository,
    private readonly sources: SourceCache,
    private readonly liveLane: LiveLaneMonitor,
    private readonly blocklist: BlocklistService,
    private readonly templates: TemplatesService,
  ) {}

  get canPublish(): boolean {
    return this.broker.connected && this.liveLane.workers?.fetcher !== 0;
  }

  /** If the broker rejects the job, it returns to the store. */
  publish(card: CardRow, page: PageRow, lane: Lane, isLowPriority: boolean): void {
    if (lane === 'live') this.liveLane.countPublished();
    const published = this.publishMessage(card, page, lane, isLowPriority)
      .catch(() => this.reschedule(card))
      .finally(() => this.pending.delete(published));
    this.pending.add(published);
  }

  async flush(): Promise<void> {
    await Promise.all(this.pending);
  }

  private async publishMessage(card: CardRow, page: PageRow, lane: Lane, isLowPriority: boolean): Promise<void> {
    await this.blocklist.ensureLoaded();
    const blockedHosts = this.blocklist.getHostsForJob(card.url);
    const { template: reference, ...renderOptions } = getRenderOptions(card);
    const hasPage = card.url !== NO_URL;
    const template = reference && {
      ...(await this.templates.createJob(card.client, reference)),
      language: card.language,
      hasPage,
      blockedHosts,
    };
    const job = { lease: createLease(card, lane, this.database.getTime()), renderOptions, template };
    // Half the lease in the queue leaves the other half for the work.
    const ttlMs = Math.ceil(this.settings.leaseMs / 2);
    const isPageStored = !needsPageRequest(card, page);

    const cachedSources = isPageStored && card.layout !== 'none' ? this.sources.get(page) : undefined;
    const sources = hasPage ? cachedSources : NO_SOURCES;
    if (sources && !(sources.isIconPending && isBackgroundJob(card))) {
      return this.broker.publish(`render.${lane}`, { ...job, ...sources, placeholder: false, timings: {} }, ttlMs);
    }
    const fetchJob: FetchJob = {
      ...job,
      client: card.client,
      url: card.url,
      requestUrl: card.request_url ?? undefined,
      blockedHosts,
      language: card.language,
      javascript: isPageStored ? 'never' : card.javascript,
      page: isPageStored ? getPageSnapshot(page) : undefined,
      isBackground: isBackgroundJob(card),
      isLowPriority,
      wasPreempted: card.was_preempted === 1,
      hasTimedOut: card.timed_out === 1,
    };
    return this.broker.publish(`fetch.${lane}`, fetchJob, ttlMs);
  }

  private async reschedule({ id, job_due_at }: CardRow): Promise<void> {
    await this.pages
      .edit({ cardIds: [id] }, (pages) =>
        pages.updateCard(id, (state, card) =>
          holdsLease(card, job_due_at) ? putCard(state, scheduleJob(card, this.database.getTime())) : state,
        ),
      )
      // If the database is unavailable too, the job is published again when its lease expires.
      .catch(() => {});
  }
}
