import { LRUCache } from 'lru-cache';
import { withTimeout } from '#async';
import { TemplateError } from './template.error.ts';

/** By the number of consecutive overruns. The longest still fits the wait of `/v1/render`. */
const COOLDOWNS_MS = [0, 5000, 10_000, 20_000];
/** Each call may take the whole timeout, so more of them would outlast their jobs' leases. */
const MAX_CALLS = { perClient: 4, total: 7 };
const MIN_RETRY_AFTER_MS = 5000;

interface Entry {
  overrunCount: number;
  cooldownEndsAt: number;
  released: PromiseWithResolvers<void>;
}

/**
 * The templates that exceeded the time or memory limit and have not rendered since. A low priority does not protect a
 * core's other hardware thread, or the parent from forks, so repeated overruns are also spaced by a cooldown.
 */
export class Quarantine {
  readonly #entries = new LRUCache<string, Entry>({ max: 10_000 });
  /** The client of each waiting or running call. */
  readonly #callers: string[] = [];

  has(key: string): boolean {
    return this.#entries.has(key);
  }

  recordOverrun(key: string): void {
    const { overrunCount = 0, released = Promise.withResolvers<void>() } = this.#entries.get(key) ?? {};
    const cooldownMs = COOLDOWNS_MS[overrunCount] ?? COOLDOWNS_MS.at(-1)!;
    this.#entries.set(key, { overrunCount: overrunCount + 1, cooldownEndsAt: Date.now() + cooldownMs, released });
  }

  release(key: string): void {
    this.#entries.get(key)?.released.resolve();
    this.#entries.delete(key);
  }

  /** Delays `task` instead of rejecting it, because its data may be within the limits. It waits for one cooldown only. */
  async runAfterCooldown<T>(client: string, key: string, task: () => Promise<T>): Promise<T> {
    const { cooldownEndsAt, released } = this.#entries.get(key)!;
    const delayMs = cooldownEndsAt - Date.now();
    const clientCallCount = this.#callers.filter((caller) => caller === client).length;
    // A client's first call is exempt from the total, so that other clients cannot exclude it.
    const isFull = clientCallCount > 0 && this.#callers.length >= MAX_CALLS.total;
    if (isFull || clientCallCount >= MAX_CALLS.perClient) {
      const message = 'Not rendered: this template recently exceeded the time or memory limit. Try again later.';
      throw new TemplateError(message, { retryAfterMs: Math.max(delayMs, MIN_RETRY_AFTER_MS) });
    }
    this.#callers.push(client);
    try {
      if (delayMs > 0) await withTimeout(delayMs, released.promise, undefined);
      return await task();
    } finally {
      this.#callers.splice(this.#callers.indexOf(client), 1);
    }
  }
}
