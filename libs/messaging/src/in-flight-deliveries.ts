import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { MessageOf, Queue } from '#contracts';
import type { Handler } from './broker.ts';

const REQUEUE_DELAY_MS = 1000;

/** One subscription's unsettled messages, and how many of them count against its prefetch limit. */
export class InFlightDeliveries<Q extends Queue> {
  prefetchedCount = 0;
  #unsettledCount = 0;
  readonly #handler: Handler<Q>;
  readonly #onCapacity: () => void;
  readonly #drain = new AbortController();
  readonly #drained = Promise.withResolvers<void>();

  constructor(handler: Handler<Q>, onCapacity: () => void) {
    this.#handler = handler;
    this.#onCapacity = onCapacity;
    setMaxListeners(0, this.#drain.signal);
  }

  get draining(): boolean {
    return this.#drain.signal.aborted;
  }

  /** Runs the handler, then calls `settle` to acknowledge or requeue the message. */
  async handle(message: MessageOf<Q>, redelivered: boolean, settle: (handled: boolean) => void): Promise<void> {
    const draining = this.#drain.signal;
    let isReleased = false;
    const releasePrefetch = () => {
      if (isReleased) return;
      isReleased = true;
      this.prefetchedCount--;
      this.#onCapacity();
    };
    this.prefetchedCount++;
    this.#unsettledCount++;
    let handled = true;
    try {
      await this.#handler(message, { redelivered, draining, releasePrefetch });
    } catch {
      handled = false;
      await sleep(REQUEUE_DELAY_MS, undefined, { signal: draining }).catch(() => {});
    }
    settle(handled);
    releasePrefetch();
    if (--this.#unsettledCount === 0 && this.draining) this.#drained.resolve();
  }

  drain(): Promise<void> {
    this.#drain.abort();
    if (this.#unsettledCount === 0) this.#drained.resolve();
    return this.#drained.promise;
  }
}
