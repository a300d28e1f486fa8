import { Injectable } from '@nestjs/common';
import { getActiveTraceparent, redactUrl, withSpan } from '#telemetry';
import type { Transaction } from '../database/database.ts';
import type { CardRow } from '../database/tables.ts';
import type { Priority } from '../jobs/backlog.service.ts';
import type { JobStart } from '../jobs/job-state.ts';
import { JobsService } from '../jobs/jobs.service.ts';
import { resumeJob } from '../jobs/page-state.ts';
import { Batcher } from '../timing/batcher.ts';
import type { CardRequest } from './card-request.ts';
import { applyRequest } from './request-transition.ts';

/** A commit costs far more than a row, so in a stream of requests each waits up to this long to share one. */
const BATCH_SPACING_MS = 5;
/** A flood's batches are small, because other requests wait for the one that is being committed. */
const BATCH_SIZES = { normal: 128, flood: 32 };
/** Postponed jobs are dispatched after the client's retries, for which a caller may be waiting. */
const POSTPONED_SORT_OFFSET_MS = 24 * 3_600_000;

export interface Enqueueing extends Pick<JobStart, 'lane' | 'sort_key' | 'traceparent'> {
  request: CardRequest;
  /** The job is left in the store, for the bulk dispatcher. */
  isPostponed?: boolean;
}

export function getSpanAttributes({ url, layout }: CardRequest) {
  return { 'url.full': redactUrl(url), 'linkcard.layout': layout };
}

/** Commits admitted requests. Their jobs start only after the commit. */
@Injectable()
export class JobEnqueuer {
  private readonly normalBatcher = this.createBatcher(BATCH_SIZES.normal, false);
  private readonly floodBatcher = this.createBatcher(BATCH_SIZES.flood, true);
  private readonly resumeBatcher = new Batcher(BATCH_SIZES.normal, (cardIds: string[]) =>
    this.jobs.transition({ cardIds }, (pages, context) =>
      cardIds.map((id) => pages.updateCard(id, (state, card) => resumeJob(state, card, context))),
    ),
  );

  constructor(private readonly jobs: JobsService) {}

  enqueueLive(request: CardRequest, priority: Priority = 'normal'): Promise<CardRow> {
    const batcher = priority === 'normal' ? this.normalBatcher : this.floodBatcher;
    const isPostponed = priority === 'postponed';
    const sort_key = Date.now() + (isPostponed ? POSTPONED_SORT_OFFSET_MS : 0);
    const item = { request, isPostponed, lane: 'live', sort_key } as const;
    return withSpan('accept', getSpanAttributes(request), () =>
      batcher.add({ ...item, traceparent: getActiveTraceparent() ?? null }),
    );
  }

  resume({ id }: CardRow): Promise<unknown> {
    return this.resumeBatcher.add(id);
  }

  /**
   * Commits requests in one transaction, and returns the card of each.
   * After the commit, `JobsService.transition` publishes the jobs that were leased.
   * @param selectItems runs first in that transaction
   * @param writeDependents adds writes that refer to the cards
   */
  enqueueAll(
    selectItems: (transaction: Transaction) => Promise<Enqueueing[]>,
    writeDependents?: (transaction: Transaction, cards: CardRow[]) => void,
    isUnawaited = false,
  ): Promise<CardRow[]> {
    let items: Enqueueing[] = [];
    let cards: CardRow[] = [];
    return this.jobs.transition(
      async (transaction) => {
        items = await selectItems(transaction);
        return { urlKeys: items.map(({ request }) => request.url_key) };
      },
      (pages, context) => {
        for (const { request, isPostponed, ...origin } of items) {
          const jobContext = isPostponed ? { ...context, canPublish: false } : context;
          pages.update(request, (state) => applyRequest(state, request, origin, jobContext));
        }
        cards = items.map(({ request }) =>
          pages.get(request).cards.find(({ variant }) => variant === request.variant)!,
        );
        return cards;
      },
      { isUnawaited, writeDependents: (transaction) => writeDependents?.(transaction, cards) },
    );
  }

  private createBatcher(maxSize: number, isUnawaited: boolean) {
    const commit = (items: Enqueueing[]) => this.enqueueAll(() => Promise.resolve(items), undefined, isUnawaited);
    return new Batcher(maxSize, commit, BATCH_SPACING_MS);
  }
}
