import { Injectable } from '@nestjs/common';
import type { EncodedImage, Result } from '#contracts';
import { log, metrics, recordSpan } from '#telemetry';
import { CardSubscriptions } from '../card-store/card-subscriptions.ts';
import { isCurrentImage } from '../card-store/card.serializer.ts';
import { isOutage } from '../database/database.ts';
import type { CardRow, PageRow } from '../database/tables.ts';
import { type ImageLink, ImageRepository } from '../images/image.repository.ts';
import { Batcher } from '../timing/batcher.ts';
import { applyResult } from './apply-result.ts';
import { BulkRateLimiter } from './bulk-rate-limiter.ts';
import { JobsService } from './jobs.service.ts';
import { LiveLaneMonitor } from './live-lane.monitor.ts';
import { resumeJob } from './page-state.ts';
import { SourceCache } from './source-cache.ts';

const MAX_BATCH_DELAY_MS = 25;
/** Most cards are ready within this time after their preview, which then needs no commit of its own. */
const PREVIEW_DELAY_MS = 200;
const UNSTORABLE_ERROR = { code: 'internal_error', message: "This page's result could not be stored." } as const;

interface AppliedResult {
  result: Result;
  card: CardRow;
  page: PageRow;
}

/** Stores the workers' results, many per commit. */
@Injectable()
export class ResultsService {
  private readonly batcher = new Batcher(64, (results: Result[]) => this.storeAll(results));
  /** By card id. */
  private readonly delayedPreviews = new Map<string, { result: Result; timer: NodeJS.Timeout }>();

  constructor(
    private readonly jobs: JobsService,
    private readonly images: ImageRepository,
    private readonly sources: SourceCache,
    private readonly liveLane: LiveLaneMonitor,
    private readonly bulkRate: BulkRateLimiter,
    private readonly subscriptions: CardSubscriptions,
  ) {}

  async store(result: Result): Promise<void> {
    const { lease } = result;
    this.flushPreview(lease.cardId, result.kind === 'ready');
    if (result.kind === 'fetched' && this.subscriptions.isPreviewIgnored(lease.cardId)) {
      const timer = setTimeout(() => this.flushPreview(lease.cardId, false), PREVIEW_DELAY_MS).unref();
      return void this.delayedPreviews.set(lease.cardId, { result, timer });
    }
    const startedAt = Date.now();
    await this.images.uploadToBucket(getImages(result));
    const card = await this.batcher.add(result, getBatchDelayMs(result)).catch((err: unknown) => {
      if (isOutage(err)) throw err;
      log.error({ err, cardId: lease.cardId }, 'a result could not be stored');
      return this.batcher.add({ kind: 'failed', lease, error: UNSTORABLE_ERROR, retryAfterMs: null, timings: {} });
    });
    if (result.kind !== 'fetched' && lease.lane === 'live') this.liveLane.countResult();
    if (result.kind === 'ready') this.bulkRate.recordRender(lease.lane, result.timings.renderMs ?? 0);
    if (!card || !(result.kind === 'ready' || (result.kind === 'failed' && !card.job_state))) return;
    const attributes = { 'linkcard.card.id': card.id, 'linkcard.outcome': card.error_code ?? 'ready' };
    recordSpan('store', startedAt, Date.now(), attributes);
    metrics.stageDuration.record((Date.now() - startedAt) / 1000, { stage: 'store' });
  }

  /** An error loses nothing, because a ready result carries the preview too. */
  private flushPreview(cardId: string, isSuperseded: boolean): void {
    const delayed = this.delayedPreviews.get(cardId);
    if (!delayed) return;
    this.delayedPreviews.delete(cardId);
    clearTimeout(delayed.timer);
    if (!isSuperseded) this.batcher.add(delayed.result).catch(() => {});
  }

  /** Returns each result's card, or undefined if the result was ignored. */
  private storeAll(results: Result[]): Promise<(CardRow | undefined)[]> {
    let applied: AppliedResult[] = [];
    let links: ImageLink[] = [];
    return this.jobs.transition(
      { cardIds: results.map(({ lease }) => lease.cardId) },
      (pages, context) => {
        applied = [];
        return results.map((result) => {
          let isIgnored = false;
          const card = pages.updateCard(result.lease.cardId, (state, current) => {
            const next = applyResult(state, current, result, { ...context, jitter: Math.random() });
            isIgnored = next === state;
            return next;
          });
          if (!card || isIgnored) return undefined;
          if (result.kind === 'deferred' && result.reason === 'gave_way' && this.subscriptions.hasSubscriber(card.id))
            pages.updateCard(card.id, (state, current) => resumeJob(state, current, context));
          applied.push({ result, card, page: pages.get(card).page });
          return card;
        });
      },
      {
        writeDependents: (transaction) => this.images.save(transaction, (links = applied.flatMap(getImageLinks))),
        onCommit: () => {
          this.images.addToCache(links.filter(({ card }) => card.lane === 'live'));
          for (const { result, card, page } of applied) {
            if (result.kind === 'ready' && !card.error_code) this.sources.add(page, result);
          }
        },
      },
    );
  }
}

/** A shared commit costs less. Only a result that is already slow waits for others, and for a fraction of its time. */
function getBatchDelayMs(result: Result): number {
  if (result.lease.lane === 'bulk' || result.kind === 'deferred') return MAX_BATCH_DELAY_MS;
  if (result.kind === 'placeholder') return 0;
  const { queueMs = 0, pageMs = 0 } = result.timings;
  return Math.min(MAX_BATCH_DELAY_MS, queueMs / 3 + (result.kind === 'failed' ? pageMs / 100 : 0));
}

function getImages(result: Result): EncodedImage[] {
  if (result.kind === 'placeholder') return [result.image];
  if (result.kind !== 'ready') return [];
  const { image, icon, inlineImage } = result;
  // A thumbnail can be the same file as the inline image.
  return [image, icon, inlineImage?.hash === image?.hash ? null : inlineImage].filter((file) => !!file);
}

function getImageLinks({ result, card }: AppliedResult): ImageLink[] {
  return getImages(result).flatMap((image) => (isCurrentImage(card, image.hash) ? { card, image } : []));
}
