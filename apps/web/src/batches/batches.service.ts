import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { splitIntoChunks } from '#async';
import type { Batch, BatchInput, BatchPage, CardOptions } from '#contracts';
import type { RequestContext } from '../auth/request-context.ts';
import { BatchRepository } from '../card-store/batch.repository.ts';
import { CardSerializer } from '../card-store/card.serializer.ts';
import { CardRepository } from '../card-store/card.repository.ts';
import { BatchExpander } from '../cards/batch-expander.ts';
import { Readiness } from '../http/health.controller.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { markLongPoll } from '../http/request-metrics.ts';
import { isId } from '../database/random-id.ts';
import type { BatchItemRow, BatchRow } from '../database/tables.ts';
import { BatchCreationService } from './batch-creation.service.ts';

/** Items serialized per turn of the event loop, so that live requests are not delayed. */
const CHUNK_SIZE = 64;
const POLL_MS = 250;

@Injectable()
export class BatchesService {
  constructor(
    private readonly batches: BatchRepository,
    private readonly creation: BatchCreationService,
    private readonly expander: BatchExpander,
    private readonly cards: CardRepository,
    private readonly serializer: CardSerializer,
    private readonly readiness: Readiness,
  ) {}

  async create(context: RequestContext, inputs: BatchInput[], options: CardOptions): Promise<Batch> {
    const progress = await this.batches.getProgress(await this.creation.create(context, inputs, options));
    this.expander.wake();
    return progress;
  }

  async getProgress(context: RequestContext, id: string, waitSeconds: number): Promise<Batch> {
    const batch = await this.find(context, id);
    const deadline = Date.now() + waitSeconds * 1000;
    for (;;) {
      const startedAt = Date.now();
      const progress = await this.batches.getProgress(batch);
      const now = Date.now();
      if (progress.status === 'done' || now >= deadline || this.readiness.draining) return progress;
      if (context.reply.request.raw.socket.destroyed) return progress;
      markLongPoll(context.reply);
      // A large batch is expensive to count, so it is polled less often.
      await sleep(Math.min(deadline - now, Math.max(POLL_MS, 30 * (now - startedAt))));
    }
  }

  async getResults(context: RequestContext, id: string, offset: number, limit: number): Promise<BatchPage> {
    const batch = await this.find(context, id);
    await this.expander.expand(batch);
    const items: BatchPage['items'] = [];
    for (const chunk of splitIntoChunks(await this.batches.findItems(id, offset, limit), CHUNK_SIZE)) {
      items.push(...(await Promise.all(chunk.map((item) => this.toResultItem(item)))));
    }
    return { items, next: offset + limit < batch.total ? offset + limit : null };
  }

  async delete(context: RequestContext, id: string): Promise<void> {
    await this.expander.expand(await this.find(context, id));
    await this.batches.delete(id);
  }

  private async toResultItem(row: BatchItemRow): Promise<BatchPage['items'][number]> {
    const { position, url, card_id, error_code, error_message } = row;
    const item = { index: position, url: JSON.parse(url) as string | null };
    if (card_id === null) return { ...item, card: null, error: { code: error_code!, message: error_message! } };
    const card = await this.cards.findById(card_id);
    if (!card) return { ...item, card: null, error: { code: 'not_found', message: 'The card was deleted.' } };
    return { ...item, card: this.serializer.serialize(card), error: null };
  }

  private async find(context: RequestContext, id: string): Promise<BatchRow> {
    const batch = isId(id) ? await this.batches.find(id) : undefined;
    if (batch?.client !== context.client) throw new ProblemException('not_found', 'There is no such batch.');
    return batch;
  }
}
