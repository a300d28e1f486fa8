import { hash } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import type { RequestContext } from '../auth/request-context.ts';
import { PageRepository } from '../card-store/page.repository.ts';
import { Database, type Transaction } from '../database/database.ts';
import { createId } from '../database/random-id.ts';
import type { CardRow, DeliveryRow } from '../database/tables.ts';
import { WebSettings } from '../settings.ts';
import { Batcher } from '../timing/batcher.ts';

/** Records the webhook deliveries of requests, and makes them due in the transaction that finishes their card. */
@Injectable()
export class WebhookSubscriptions {
  private readonly batcher = new Batcher(128, (deliveries: DeliveryRow[]) => this.insertUnderLock(deliveries));

  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
    private readonly pages: PageRepository,
  ) {}

  /** A stored card is posted only if the request has a `reference`, because the response already contains it. */
  async subscribe(context: RequestContext, card: CardRow, reference: string | undefined, isStored: boolean) {
    if (!this.isEnabled(context) || (isStored && reference === undefined)) return;
    await this.batcher.add(createDelivery(card, reference, card.job_state === null));
  }

  /** Subscribes a batch that was accepted at `acceptedAt` to cards that `transaction` has locked. */
  subscribeAll(transaction: Transaction, cards: CardRow[], reference: string | undefined, acceptedAt: number): void {
    const deliveries = cards.flatMap((card) => {
      const wasStored = card.job_state === null && card.updated_at <= acceptedAt;
      return wasStored && reference === undefined ? [] : createDelivery(card, reference, wasStored);
    });
    this.insert(transaction, deliveries);
  }

  release(transaction: Transaction, finishedCards: CardRow[]): void {
    const ids = finishedCards.flatMap(({ id, client }) => (this.settings.webhooks.has(client) ? id : []));
    if (ids.length === 0) return;
    const waiting = this.database.sql.updateTable('deliveries').where('card_id', 'in', ids).where('due_at', 'is', null);
    transaction.write(waiting.set({ due_at: Date.now() }));
  }

  isEnabled({ isAnonymous, client }: RequestContext): boolean {
    return !isAnonymous && this.settings.webhooks.has(client);
  }

  /** The lock orders each card's result either before its delivery is inserted or after. */
  private insertUnderLock(deliveries: DeliveryRow[]): Promise<undefined[]> {
    return this.database.transact(async (transaction) => {
      const cards = await this.pages.lockCards(
        transaction,
        deliveries.map(({ card_id }) => card_id),
      );
      const dueTimes = new Map(cards.map((card) => [card.id, getDueTime(card)]));
      const current = deliveries.filter(({ card_id }) => dueTimes.has(card_id));
      this.insert(
        transaction,
        current.map((delivery) => ({ ...delivery, due_at: dueTimes.get(delivery.card_id)! })),
      );
      return [];
    });
  }

  private insert(transaction: Transaction, deliveries: DeliveryRow[]): void {
    if (deliveries.length === 0) return;
    const insert = this.database.sql.insertInto('deliveries').values(deliveries);
    transaction.write(insert.onConflict((conflict) => conflict.doNothing()));
  }
}

function createDelivery(card: CardRow, reference: string | undefined, wasStored: boolean): DeliveryRow {
  const referenceJson = JSON.stringify(reference ?? null);
  // Requests that are repeated during one job share an id. If the job restarts, the index `deliveries_waiting` joins them.
  const id = wasStored ? createId() : hash('sha256', `${card.id} ${card.generation} ${referenceJson}`).slice(0, 32);
  return { id, client: card.client, card_id: card.id, reference: referenceJson, attempts: 0, due_at: getDueTime(card) };
}

function getDueTime(card: CardRow): number | null {
  return card.job_state ? null : Date.now();
}
