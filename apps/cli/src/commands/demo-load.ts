import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Card } from '#contracts';
import { CommandError } from '../errors.ts';
import { retryRequest } from '../retry-request.ts';
import type { Client } from '#sdk';
import { createCliClient, readApiKey } from '../settings.ts';
import { print } from '../terminal.ts';

// k8s/demo.sh leaves a fetcher 4 sockets and sets a target of 2 s. So one fetcher takes a card a second.
const PAGE_MS = 4000;
const TARGET_MS = 2000;
const SPIKE_INTERVAL_MS = 500;
const LOW_LOAD_INTERVAL_MS = 3000;
/** Bounds the queue wait however long pods take to start, so that web sheds no load. */
const MAX_UNFINISHED = 14;
const CARDS_TO_RECOVER = 15;
const TIMEOUT_MS = 600_000;

const getQueueMs = (card: Card) => card.timings.queueMs ?? 0;
const getMaxQueueMs = (cards: Card[]) => Math.max(0, ...cards.map(getQueueMs));

/** On a small cluster, starting pods can starve the database for a few seconds. That loses no card. */
function retryWhileUnavailable<T>(call: () => Promise<T>): Promise<T> {
  return retryRequest(call, { isTransient: ({ code }) => code === 'store_unavailable' });
}

class Load {
  readonly ids: string[] = [];
  readonly finished: Card[] = [];
  private readonly unfinished = new Set<Promise<void>>();
  private readonly runId = randomUUID();
  private sentCount = 0;
  private error: unknown;

  constructor(
    private readonly client: Client,
    private readonly sites: string,
    private readonly signal: AbortSignal,
  ) {}

  async sendUntil(intervalMs: number, isDone: () => boolean | Promise<boolean>): Promise<void> {
    while (!(await isDone())) {
      if (this.error) throw new CommandError('A card was rejected or lost.', { cause: this.error });
      if (this.unfinished.size < MAX_UNFINISHED) this.send();
      await sleep(intervalMs, undefined, { signal: this.signal });
    }
  }

  /** Waits for every card, and returns the number that did not become ready. */
  async settle(): Promise<number> {
    await Promise.all(this.unfinished);
    return this.sentCount - this.finished.filter((card) => card.status === 'ready').length;
  }

  private send(): void {
    const card = this.follow(`${this.sites}/slow/${this.runId}-${++this.sentCount}?delay=${PAGE_MS}&kib=24`)
      .catch((error: unknown) => {
        this.error = error;
        if (!this.signal.aborted) print(String(error));
      })
      .finally(() => this.unfinished.delete(card));
    this.unfinished.add(card);
  }

  private async follow(url: string): Promise<void> {
    const { id } = await retryWhileUnavailable(() => this.client.card(url, { layout: 'none', wait: 0 }));
    this.ids.push(id);
    const card = await retryWhileUnavailable(() => this.client.getCard(id, { wait: Infinity, signal: this.signal }));
    if (card.error) print(`A card failed: ${card.error.code}. ${card.error.message}`);
    this.finished.push(card);
  }
}

async function runSpikeThenLowLoad(load: Load, countFetchers: () => Promise<number | undefined>): Promise<void> {
  const getLatestCards = () => load.finished.slice(-CARDS_TO_RECOVER);
  print(`Spike: ${1000 / SPIKE_INTERVAL_MS} cards a second, from pages that take ${PAGE_MS / 1000} s.`);
  await load.sendUntil(SPIKE_INTERVAL_MS, () => getMaxQueueMs(getLatestCards()) > TARGET_MS);
  await load.sendUntil(SPIKE_INTERVAL_MS, () => getMaxQueueMs(getLatestCards()) < TARGET_MS / 2);
  const [worst, now] = [load.finished, getLatestCards()].map((cards) => (getMaxQueueMs(cards) / 1000).toFixed(2));
  print(`Recovered: the longest wait fell from ${worst} s to ${now} s under the same load.`);

  print(`Low load: a card every ${LOW_LOAD_INTERVAL_MS / 1000} s, until one fetcher is left.`);
  await load.sendUntil(LOW_LOAD_INTERVAL_MS, async () => (await countFetchers()) === 1);
  const lost = await load.settle();
  if (lost > 0) throw new CommandError(`${lost} cards did not become ready.`);
  print(`All ${load.ids.length} cards became ready.`);
}

/** The load of k8s/demo.sh. It deletes its cards at the end, also after SIGTERM. */
export async function run(server: string, sites: string): Promise<void> {
  // The chart's Secret holds `name:key` pairs.
  const firstKey = /:([^,\s]+)/.exec(process.env.LINKCARD_API_KEYS ?? '')?.[1];
  const client = createCliClient(server, readApiKey(process.env) ?? firstKey);
  const stop = new AbortController();
  process.once('SIGTERM', () => stop.abort('Stopped by SIGTERM.'));
  setTimeout(() => stop.abort(`The fetchers did not scale up and down in ${TIMEOUT_MS / 1000} s.`), TIMEOUT_MS).unref();

  const load = new Load(client, sites, stop.signal);
  try {
    await runSpikeThenLowLoad(
      load,
      async () => (await retryWhileUnavailable(() => client.getStatus())).workers?.fetcher,
    );
  } catch (error) {
    throw stop.signal.aborted ? new CommandError(String(stop.signal.reason)) : error;
  } finally {
    stop.abort();
    await load.settle();
    for (const id of load.ids) await client.deleteCard(id);
  }
}
