import { EventEmitter } from 'node:events';
import { Injectable } from '@nestjs/common';
import type { Lane } from '#contracts';
import { log, metrics, redactUrl } from '#telemetry';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import type { CardChange, PageSet } from '../card-store/page-set.ts';
import { PageRepository, type PageSelector } from '../card-store/page.repository.ts';
import { Database, type Transaction } from '../database/database.ts';
import type { CardRow } from '../database/tables.ts';
import { WebSettings } from '../settings.ts';
import { WebhookSubscriptions } from '../webhooks/webhook-subscriptions.ts';
import { BacklogService } from './backlog.service.ts';
import { JobPublisher } from './job-publisher.ts';
import { holdsLease, type JobContext } from './job-state.ts';

interface TransitionOptions {
  /** The queue for the jobs that are leased. The default is `live`. */
  lane?: Lane;
  /** Nobody awaits the jobs that are leased. Those of a flood then get a low priority in the fetcher. */
  isUnawaited?: boolean;
  writeDependents?: (transaction: Transaction, changes: CardChange[]) => void;
  /** Runs after the commit, before any job is published. */
  onCommit?: () => void;
}

/** Commits transitions of jobs, and then performs their side effects. It emits `due` for each job that becomes due. */
@Injectable()
export class JobsService extends EventEmitter<{ due: [card: CardRow] }> {
  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
    private readonly pages: PageRepository,
    private readonly publisher: JobPublisher,
    private readonly backlog: BacklogService,
    private readonly webhooks: WebhookSubscriptions,
    private readonly blocklist: BlocklistService,
  ) {
    super();
  }

  /** @param apply may run more than once */
  async transition<T>(
    selector: PageSelector,
    apply: (pages: PageSet, context: JobContext) => T,
    { lane = 'live', isUnawaited = false, writeDependents, onCommit }: TransitionOptions = {},
  ): Promise<T> {
    const { value, changes } = await this.pages.edit(
      selector,
      (pages) => apply(pages, this.createContext()),
      (transaction, changes) => {
        writeDependents?.(transaction, changes);
        this.webhooks.release(
          transaction,
          changes.flatMap(({ before, after }) => (before?.job_state && !after.job_state ? after : [])),
        );
      },
    );
    onCommit?.();
    for (const change of changes.sort((a, b) => a.after.sort_key - b.after.sort_key))
      this.performEffects(change, lane, isUnawaited);
    return value;
  }

  private createContext(): JobContext {
    const { canPublish } = this.publisher;
    return {
      policy: this.settings,
      now: this.database.getTime(),
      jitter: Math.random(),
      canPublish,
      blocklistChangedAt: this.blocklist.changedAt,
    };
  }

  private performEffects({ before, after, page }: CardChange, lane: Lane, isUnawaited: boolean): void {
    const isSameJob = before?.generation === after.generation;
    if (after.job_state && !before?.job_state) this.backlog.add(after.client, after.lane);
    if (after.job_state === 'due') this.emit('due', after);
    if (after.job_state === 'leased' && !(isSameJob && holdsLease(before, after.job_due_at))) {
      const isLowPriority = isUnawaited && after.lane === 'live' && this.backlog.isFlooding(after.client);
      this.publisher.publish(after, page, lane, isLowPriority);
    }

    // A card counts as finished when it is first served, so its completion is not counted again.
    const isFinished =
      after.job_reason === 'complete' ? !isSameJob : !after.job_state && (!isSameJob || before.job_state !== null);
    if (isFinished)
      this.reportFinishedCard(after, isSameJob || !before?.job_state ? after.accepted_at : before.accepted_at);
  }

  private reportFinishedCard(card: CardRow, acceptedAt: number): void {
    const { id: cardId, client, lane, error_code: code } = card;
    // No caller requested a rerender. It is part of another card's refresh.
    if (card.job_reason !== 'rerender') {
      metrics.cardDuration.record((this.database.getTime() - acceptedAt) / 1000, { lane });
      metrics.cards.add(1, { outcome: code ?? 'ready' });
    }
    if (!code) return;
    const fields = { cardId, client, url: redactUrl(card.url), code, retries: card.retries };
    log[code === 'internal_error' ? 'error' : 'info'](
      fields,
      card.status === 'ready' ? 'refresh failed' : 'card failed',
    );
  }
}
