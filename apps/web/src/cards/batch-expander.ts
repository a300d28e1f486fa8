import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { type CardOptions, InvalidUrlError, type TemplateReference } from '#contracts';
import { log, startTrace } from '#telemetry';
import type { RequestContext } from '../auth/request-context.ts';
import { BatchRepository } from '../card-store/batch.repository.ts';
import { LastAccessTracker } from '../card-store/last-access-tracker.ts';
import { Database } from '../database/database.ts';
import { createId } from '../database/random-id.ts';
import { runBisecting } from '../database/run-bisecting.ts';
import type { BatchItemRow, BatchRow } from '../database/tables.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { BacklogService } from '../jobs/backlog.service.ts';
import { LiveLaneMonitor } from '../jobs/live-lane.monitor.ts';
import { WebSettings } from '../settings.ts';
import { type PeriodicTask, PeriodicTasks } from '../timing/periodic-tasks.ts';
import { WebhookSubscriptions } from '../webhooks/webhook-subscriptions.ts';
import { createItemParser } from './batch-item.ts';
import { type Enqueueing, getSpanAttributes, JobEnqueuer } from './job-enqueuer.ts';

/** URLs per transaction. A live card's commit waits for one transaction at most, so they are shorter beside one. */
const CHUNK_SIZE = { idle: 256, live: 64 };
/** Finds the batches of a replica that has stopped. */
const POLL_MS = 1000;

/** What a batch stores in order to create its cards later. */
interface BatchOptions {
  options: CardOptions;
  template: TemplateReference | undefined;
  postsWebhooks: boolean;
}

/** A batch is committed as a list of items. Expanding it gives each item its card, and starts the card's job. */
@Injectable()
export class BatchExpander implements OnModuleInit {
  private task: PeriodicTask | undefined;

  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
    private readonly batches: BatchRepository,
    private readonly enqueuer: JobEnqueuer,
    private readonly backlog: BacklogService,
    private readonly liveLane: LiveLaneMonitor,
    private readonly webhooks: WebhookSubscriptions,
    private readonly lastAccess: LastAccessTracker,
    private readonly periodicTasks: PeriodicTasks,
  ) {}

  onModuleInit(): void {
    this.task = this.periodicTasks.schedule(POLL_MS, 'expand batches', () => this.expandRoundRobin());
  }

  /** Commits an admitted batch in one transaction, without any card. */
  async commit(
    context: RequestContext,
    items: Omit<BatchItemRow, 'batch_id'>[],
    options: CardOptions,
    template: TemplateReference | undefined,
  ): Promise<BatchRow> {
    const { client } = context;
    const stored: BatchOptions = { options, template, postsWebhooks: this.webhooks.isEnabled(context) };
    const id = createId();
    const batch = {
      id,
      client,
      total: items.length,
      created_at: this.database.getTime(),
      options: JSON.stringify(stored),
    };
    await this.batches.create(
      batch,
      items.map((item) => ({ batch_id: id, ...item })),
    );
    this.backlog.add(client, 'bulk', countCards(items));
    return batch;
  }

  wake(): void {
    this.task?.wake();
  }

  /** Resolves when every item of `batch`, or every item with `urlKey`, has its card. */
  async expand(batch: BatchRow, urlKey?: string): Promise<void> {
    for (let startedAt = performance.now(); await this.expandChunk(batch, urlKey); startedAt = performance.now()) {
      if (this.liveLane.isActive) await sleep(performance.now() - startedAt);
    }
  }

  /** Call this before deleting cards on request, so that no accepted batch creates them afterward. */
  async expandAll(client: string | undefined, urlKey?: string): Promise<void> {
    for (const batch of await this.batches.findUnexpanded(client)) await this.expand(batch, urlKey);
  }

  /** Returns true if items remain. Beside live cards it returns after each round, so that the task idles. */
  private async expandRoundRobin(): Promise<boolean> {
    for (;;) {
      const batches = await this.batches.findUnexpanded();
      for (const batch of batches) await this.expandChunk(batch);
      if (batches.length === 0 || this.liveLane.isActive || this.periodicTasks.stopped) return batches.length > 0;
    }
  }

  /** Returns true if items may remain. */
  private async expandChunk(batch: BatchRow, urlKey?: string): Promise<boolean> {
    if (batch.options === null) return false;
    const chunkSize = CHUNK_SIZE[this.liveLane.isActive ? 'live' : 'idle'];
    const sortKeys = await this.batches.findNextSortKeys(batch.id, chunkSize, urlKey);
    if (urlKey && sortKeys.length === 0) return false;
    await runBisecting(
      sortKeys,
      (keys) => this.createCards(batch, keys),
      (sortKey, error) => this.rejectItems(batch, sortKey, error),
    );
    return sortKeys.length === chunkSize;
  }

  private async createCards(batch: BatchRow, sortKeys: number[]): Promise<void> {
    const { options, template, postsWebhooks } = JSON.parse(batch.options!) as BatchOptions;
    const parse = createItemParser(batch.client, options, this.settings.request, template);
    const toEnqueueing = (item: BatchItemRow): Enqueueing => {
      const request = parse(item);
      const traceparent = startTrace('accept', () => getSpanAttributes(request));
      return { request, lane: 'bulk', sort_key: item.sort_key!, traceparent };
    };
    let items: BatchItemRow[] = [];
    const cards = await this.enqueuer.enqueueAll(
      async (transaction) => (items = await this.batches.lockItems(transaction, batch.id, sortKeys)).map(toEnqueueing),
      (transaction, cards) => {
        const expanded = items.map((item, index) => ({ ...item, card_id: cards[index]!.id }));
        this.batches.saveExpandedItems(transaction, batch.id, expanded);
        if (postsWebhooks)
          this.webhooks.subscribeAll(transaction, [...new Set(cards)], options.reference, batch.created_at);
      },
    );
    // The jobs now count instead of the items.
    this.backlog.add(batch.client, 'bulk', -countCards(items));
    for (const card of cards) this.lastAccess.recordCardAccess(card);
  }

  /** Rejects the items of a card that cannot be created, so that the rest of the batch continues. */
  private rejectItems({ id }: BatchRow, sortKey: number, err: unknown): Promise<void> {
    const errorColumns = toErrorColumns(err);
    if (errorColumns.error_code === 'internal_error') log.error({ err, batchId: id }, 'a card could not be stored');
    return this.database.transact(async (transaction) => {
      const items = await this.batches.lockItems(transaction, id, [sortKey]);
      this.batches.saveExpandedItems(
        transaction,
        id,
        items.map((item) => ({ ...item, ...errorColumns })),
      );
    });
  }
}

function toErrorColumns(error: unknown): Pick<BatchItemRow, 'error_code' | 'error_message'> {
  if (error instanceof InvalidUrlError) return { error_code: 'invalid_url', error_message: error.message };
  if (error instanceof ProblemException) return { error_code: error.code, error_message: error.message };
  return { error_code: 'internal_error', error_message: "This URL's card could not be stored." };
}

function countCards(items: Pick<BatchItemRow, 'sort_key'>[]): number {
  return new Set(items.flatMap(({ sort_key }) => sort_key ?? [])).size;
}
