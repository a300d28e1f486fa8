import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { LRUCache } from 'lru-cache';
import { onResponseClosed } from '../http/on-response-closed.ts';
import { markLongPoll } from '../http/request-metrics.ts';
import { ChangeFeed } from '../database/change-feed.ts';
import type { Notification } from '../database/database.ts';
import type { CardRow } from '../database/tables.ts';
import { CardRepository } from './card.repository.ts';

export interface CardSubscriber {
  /** `card` is undefined once it is deleted. */
  onCard(id: string, card: CardRow | undefined): void;
  /** The service is stopping, or changes were missed. */
  onEnd(): void;
  /** It does nothing with a card of status `fetched`. */
  ignoresPreview?: boolean;
}

class SubscriberMap extends Map<string, Set<CardSubscriber>> {
  /** Returns a function that unsubscribes. */
  add(key: string, subscriber: CardSubscriber): () => void {
    const all = this.get(key) ?? new Set();
    this.set(key, all.add(subscriber));
    return () => {
      if (all.delete(subscriber) && all.size === 0) this.delete(key);
    };
  }

  end(): void {
    for (const subscriber of new Set(this.values().flatMap((all) => all))) subscriber.onEnd();
  }
}

/** Notifies the subscribers of a card or a client, whichever replica stored the change. */
@Injectable()
export class CardSubscriptions {
  private readonly byCard = new SubscriberMap();
  private readonly byClient = new SubscriberMap();
  /** The `updated_at` of the last notification, for each recently changed card. */
  private readonly lastNotifiedAt = new LRUCache<string, number>({ max: 10_000 });
  private waiterCount = 0;
  private ended = false;

  constructor(
    private readonly cards: CardRepository,
    changes: ChangeFeed,
  ) {
    changes.on('change', (notification, saved) => this.onChange(notification, saved));
    changes.on('listening', (listening) => {
      if (!listening) return;
      for (const id of this.byCard.keys()) this.reload(id);
      // A client's missed changes cannot be listed, so its stream is ended.
      this.byClient.end();
    });
  }

  subscribeToCard(id: string, subscriber: CardSubscriber): () => void {
    return this.byCard.add(id, subscriber);
  }

  /** True if a caller on this replica waits for the card, or follows it by id. */
  hasSubscriber(id: string): boolean {
    return this.byCard.has(id);
  }

  hasClientSubscriber(client: string): boolean {
    return this.byClient.has(client);
  }

  /** True if this replica has callers who wait for the card, and none who uses its preview before it is finished. */
  isPreviewIgnored(id: string): boolean {
    const subscribers = this.byClient.size === 0 ? this.byCard.get(id) : undefined;
    return subscribers?.values().every(({ ignoresPreview }) => ignoresPreview) ?? false;
  }

  subscribeToClient(client: string, subscriber: CardSubscriber): () => void {
    return this.byClient.add(client, subscriber);
  }

  /**
   * Returns the card when `isDone` holds, or its latest row after `waitMs`. Undefined if it is deleted meanwhile.
   * @param reply ends the wait when the caller disconnects, so that abandoned waits do not accumulate
   */
  async waitUntil(
    card: CardRow,
    isDone: (card: CardRow) => boolean,
    waitMs: number,
    reply?: FastifyReply,
  ): Promise<CardRow | undefined> {
    if (waitMs <= 0 || this.ended || isDone(card)) return card;
    const { promise, resolve, reject } = Promise.withResolvers<CardRow | undefined>();
    let latest = card;
    const onEnd = () => resolve(latest);
    const timer = setTimeout(onEnd, waitMs);
    if (reply) {
      markLongPoll(reply);
      onResponseClosed(reply, onEnd);
    }
    const onUpdate = (changed: CardRow | undefined) => {
      if (changed && (changed.generation < card.generation || changed.updated_at < latest.updated_at)) return;
      if (!changed || isDone((latest = changed))) resolve(changed);
    };
    const unsubscribe = this.subscribeToCard(card.id, {
      onCard: (_, changed) => onUpdate(changed),
      onEnd,
      ignoresPreview: !isDone({ ...card, status: 'fetched' }),
    });
    // It may have changed between the caller's read and now.
    if (this.lastNotifiedAt.has(card.id)) this.cards.findById(card.id).then(onUpdate, reject);
    this.waiterCount++;
    return promise.finally(() => {
      this.waiterCount--;
      clearTimeout(timer);
      unsubscribe();
    });
  }

  /** Waits up to `graceMs` for the pending waits, then resolves them with the latest rows and ends the streams. */
  async end(graceMs: number): Promise<void> {
    for (const deadline = Date.now() + graceMs; this.waiterCount > 0 && Date.now() < deadline;) await sleep(50);
    this.ended = true;
    this.byCard.end();
    this.byClient.end();
  }

  private onChange(notification: Notification, saved: CardRow[]): void {
    notification.cards.forEach(({ id, client }, index) => {
      if (!this.lastNotifiedAt.has(id)) this.lastNotifiedAt.set(id, 0);
      if (saved[index]) this.notify(id, saved[index], client);
      else if (this.byCard.has(id) || this.byClient.has(client)) this.reload(id, client);
    });
  }

  private reload(id: string, client?: string): void {
    this.cards.findById(id).then(
      (card) => this.notify(id, card, client),
      () => setTimeout(() => this.byCard.has(id) && this.reload(id, client), 1000).unref(),
    );
  }

  private notify(id: string, card: CardRow | undefined, client: string | undefined): void {
    const updatedAt = card?.updated_at ?? Infinity;
    if (updatedAt < (this.lastNotifiedAt.get(id) ?? 0)) return;
    this.lastNotifiedAt.set(id, updatedAt);
    for (const subscriber of this.byCard.get(id) ?? []) subscriber.onCard(id, card);
    if (client) for (const subscriber of this.byClient.get(client) ?? []) subscriber.onCard(id, card);
  }
}
