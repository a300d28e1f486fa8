import { signal } from '@preact/signals';
import type { Card, CardRequestBody } from '#contracts';
import { type ApiError, requestJson } from '../service/client.ts';
import { waitUntilOnline } from '../service/connection.ts';
import { sleep } from '../time.ts';
import type { CardCache } from './card-cache.ts';

export interface RequestState {
  isPending?: boolean;
  /** Why the service rejected the request. */
  error?: ApiError;
  /** Set with `error`, if the request will be sent again. */
  retryAt?: string;
}

/** A link or a stored card, and the state of the page's own request for it. */
export class CardItem {
  readonly id;
  readonly request = signal<RequestState>({});
  private readonly controller = new AbortController();

  /** @param body undefined for a card that this page did not request */
  constructor(
    private readonly cache: CardCache,
    readonly body: CardRequestBody | undefined,
    id?: string,
  ) {
    this.id = signal(id);
  }

  get card(): Card | null | undefined {
    return this.id.value === undefined ? undefined : this.cache.get(this.id.value);
  }

  async getBody(): Promise<CardRequestBody> {
    return this.body ?? requestJson(`/v1/cards/${this.id.peek()}/request`, { signal: this.controller.signal });
  }

  /** Repeats the request after an outage, and after a rejection that has `Retry-After`. */
  async send({ refresh = false } = {}): Promise<void> {
    const { signal } = this.controller;
    if (this.request.peek().isPending) return;
    while (!signal.aborted) {
      this.request.value = { isPending: true };
      try {
        const card = await requestJson<Card>('/v1/cards', { body: { ...(await this.getBody()), refresh }, signal });
        this.cache.put(card);
        this.id.value = card.id;
        this.request.value = {};
        return;
      } catch (error) {
        if (!signal.aborted && !(await this.waitForRetry(error as ApiError))) return;
      }
    }
  }

  dispose(): void {
    this.controller.abort();
  }

  /** Resolves to false if `error` is final. */
  private async waitForRetry(error: ApiError): Promise<boolean> {
    if (error.code === 'offline') {
      await waitUntilOnline();
    } else if (error.retryAfterMs) {
      this.request.value = { isPending: true, error, retryAt: new Date(Date.now() + error.retryAfterMs).toJSON() };
      await sleep(error.retryAfterMs, this.controller.signal);
    } else {
      this.request.value = { error };
      return false;
    }
    return true;
  }
}
