import { type Signal, signal } from '@preact/signals';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import type { Card } from '#contracts';
import { sendRequest } from '../service/client.ts';
import { waitUntilOnline } from '../service/connection.ts';
import { sleep } from '../time.ts';

/** Keeps the request line under the 8 KiB that proxies accept. */
const MAX_WATCHED_IDS = 230;
const RECONNECT_DELAY_MS = 500;

export const isInProgress = ({ status, refreshing }: Card) => refreshing || status === 'queued' || status === 'fetched';

/** The latest known state of each card, as one signal per card, so that a change renders only its tile. */
export class CardCache {
  private readonly cards = new Map<string, Signal<Card | null | undefined>>();

  /** Undefined until the card is loaded, and null once it is deleted. */
  get(id: string): Card | null | undefined {
    return this.getSignal(id).value;
  }

  /** Responses and events arrive in any order, so an older state is ignored. */
  put(card: Card): void {
    const entry = this.getSignal(card.id);
    const known = entry.peek();
    if (known === null || (known && known.updatedAt > card.updatedAt)) return;
    if (JSON.stringify(known) !== JSON.stringify(card)) entry.value = card;
  }

  /**
   * Follows the cards until `signal` is aborted. A stream starts with their current state, so a reconnection misses
   * nothing. A request for each card would exhaust the browser's six connections.
   */
  async watch(ids: string[], signal: AbortSignal): Promise<void> {
    while (ids.length > 0 && !signal.aborted) {
      // A broken stream is opened again.
      await this.readEvents(ids.slice(0, MAX_WATCHED_IDS), signal).catch(() => {});
      await Promise.all([waitUntilOnline(), sleep(RECONNECT_DELAY_MS)]);
    }
  }

  private async readEvents(ids: string[], signal: AbortSignal): Promise<void> {
    const { body } = await sendRequest(`/v1/events?id=${ids.join(',')}`, { signal, timeoutMs: null });
    const events = body!.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
    for (let next = await events.read(); !next.done; next = await events.read()) {
      const card = JSON.parse(next.value.data) as Card;
      if (next.value.event === 'card') this.put(card);
      else this.getSignal(card.id).value = null;
    }
  }

  private getSignal(id: string) {
    if (!this.cards.has(id)) this.cards.set(id, signal());
    return this.cards.get(id)!;
  }
}
