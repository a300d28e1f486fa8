import { setTimeout as sleep } from 'node:timers/promises';
import { runConcurrently } from '#async';
import { type BatchInput, type Card, isFinished, type RenderOptions } from '#contracts';
import { ApiError, type BatchItem, type Client, type RequestOptions } from '#sdk';
import { retryRequest } from '../retry-request.ts';
import type { BatchResult, CardSource } from './batch-result.ts';

/** This many URLs of the maximum length fit one request body. */
const PART_SIZE = 500;
/** Counted in cards rather than parts, so that one dead link in each part does not block submission. */
const MAX_PENDING_CARDS = 5000;
const DOWNLOAD_CONCURRENCY = 8;
const POLL_MS = 400;

/** A card to request. `key` identifies it to the caller. */
interface ServerJob<Key> {
  key: Key;
  input: string | BatchInput;
}

/** One batch on the server. */
interface Part<Key> {
  id: string;
  keys: Key[];
  /** Indexes into `keys`, ascending. */
  pendingIndexes: Set<number>;
}

/** Submits the URLs as batches with the first of `renditions`, and downloads each card as it finishes. */
export function createServerSource(
  client: Client,
  request: RequestOptions,
  [renderOptions, ...otherRenditions]: RenderOptions[],
  notify: (line: string) => void,
): CardSource {
  return (jobs, saveResult, signal) => {
    // The server has the page by then, so these requests fetch nothing.
    const addRenditions = async (url: string, result: BatchResult) => {
      for (const rendition of otherRenditions) {
        if ('error' in result) break;
        const other = await createServerCard(client, url, { ...request, ...rendition, refresh: false, signal });
        result =
          'error' in other
            ? other
            : {
                ...result,
                images: [...result.images, ...other.images],
                pictureFailed: result.pictureFailed || other.pictureFailed,
                imageError: result.imageError ?? other.imageError,
              };
      }
      return saveResult(url, result);
    };
    const takeJob = () => {
      const url = jobs.take();
      if (!url) return undefined;
      // The server enforces the per-host limit itself.
      jobs.release(url);
      return { key: url, input: jobs.getRequestUrl(url) };
    };
    return new ServerRun(client, { ...request, ...renderOptions, signal }, notify, takeJob, addRenditions).run();
  };
}

/** Requests one card and downloads it. Waits out a rate limit or an overload. */
async function createServerCard(client: Client, url: string, request: RequestOptions): Promise<BatchResult> {
  const card = await retryRequest(() => client.card(url, request), {
    isTransient: ({ status }) => status === 429 || status === 503,
    signal: request.signal,
  });
  return downloadResult(client, { card, error: null }, request);
}

async function downloadResult(
  client: Client,
  { card, error }: Pick<BatchItem, 'card' | 'error'>,
  { refresh, signal }: RequestOptions,
): Promise<BatchResult> {
  if (card?.status !== 'ready') return { error: (card?.error ?? error)! };
  // Without `refresh`, the server's earlier card of a dead link is still the best result.
  if (card.refreshError && refresh) return { error: card.refreshError };
  const { preview } = card;
  try {
    const bytes = await client.image(card, { signal });
    return {
      pictureFailed: card.pictureFailed,
      imageError: card.imageError,
      browserError: card.browserError,
      // The manifest outlives the server, so it must not link to it.
      preview: preview && {
        ...preview,
        image: isStoredCopy(preview.image?.url, card) ? null : preview.image,
        icon: preview.icon && { ...preview.icon, storedUrl: null },
      },
      images: [bytes && { ...card.image!, bytes }],
    };
  } catch (error) {
    if (error instanceof ApiError && error.status === 404)
      return { error: { code: error.code, message: error.message } };
    throw error;
  }
}

/** Whether `url` is in the same directory as the card's image, as the server's copy of a `data:` image is. */
function isStoredCopy(url: string | undefined, { image }: Card): boolean {
  return Boolean(image && url?.startsWith(image.url.replace(/[^/]+$/, '')));
}

/** Submits jobs as batches, and downloads each card as it finishes. */
export class ServerRun<Key> {
  private readonly parts = new Set<Part<Key>>();
  private readonly unsent: ServerJob<Key>[] = [];
  private partSize = PART_SIZE;
  private sendAfter = 0;
  private hasResponded = false;
  private wasLimited = false;

  constructor(
    private readonly client: Client,
    private readonly request: RequestOptions & { signal: AbortSignal },
    private readonly notify: (line: string) => void,
    private readonly takeJob: () => ServerJob<Key> | undefined,
    private readonly saveResult: (key: Key, result: BatchResult) => Promise<void>,
  ) {}

  async run(): Promise<void> {
    for (;;) {
      await this.submitParts();
      for (const part of this.parts) await this.retryDuringOutage(() => this.downloadFinished(part));
      this.dequeueJobs();
      if (this.parts.size === 0 && this.unsent.length === 0) return;
      await sleep(POLL_MS, undefined, { signal: this.request.signal });
    }
  }

  private dequeueJobs(): void {
    for (let job; this.unsent.length < this.partSize && (job = this.takeJob());) this.unsent.push(job);
  }

  private async submitParts(): Promise<void> {
    const countPending = () => this.parts.values().reduce((sum, part) => sum + part.pendingIndexes.size, 0);
    while (countPending() < MAX_PENDING_CARDS && Date.now() >= this.sendAfter) {
      this.dequeueJobs();
      const jobs = this.unsent.slice(0, this.partSize);
      if (jobs.length === 0) return;
      try {
        const inputs = jobs.map(({ input }) => input);
        const { id } = await this.retryDuringOutage(() => this.client.createBatch(inputs, this.request));
        this.parts.add({ id, keys: jobs.map(({ key }) => key), pendingIndexes: new Set(jobs.keys()) });
        this.unsent.splice(0, jobs.length);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        // Rows with much data can exceed the limit of a request body.
        if (error.status === 413 && jobs.length > 1) this.partSize = Math.ceil(jobs.length / 2);
        else if (error.status === 429) this.slowDown(jobs.length, error);
        else throw error;
      }
    }
  }

  /** A part may exceed the rate limit's burst size, so it is halved down to one URL before any delay. */
  private slowDown(rejectedCount: number, { message, retryAfterSeconds = 1 }: ApiError): void {
    if (!this.wasLimited) this.notify(`Slowing down for the server: ${message}`);
    this.wasLimited = true;
    this.partSize = rejectedCount === 1 ? PART_SIZE : Math.ceil(rejectedCount / 2);
    if (rejectedCount === 1) this.sendAfter = Date.now() + retryAfterSeconds * 1000;
  }

  private async downloadFinished(part: Part<Key>): Promise<void> {
    const { signal } = this.request;
    const { pending } = await this.client.getBatch(part.id, { signal });
    if (pending >= part.pendingIndexes.size) return;

    const [offset] = part.pendingIndexes;
    const items = await Array.fromAsync(this.client.batchResults(part.id, { offset, signal }));
    const finished = items.filter((item) => part.pendingIndexes.has(item.index) && isItemFinished(item));
    // Every download ends before an error is thrown, or a retry could save a URL's result twice.
    await runConcurrently(finished, DOWNLOAD_CONCURRENCY, async (item) => {
      await this.saveResult(part.keys[item.index]!, await downloadResult(this.client, item, this.request));
      part.pendingIndexes.delete(item.index);
    });

    if (part.pendingIndexes.size > 0) return;
    this.parts.delete(part);
    // The server removes old batches itself, so a failure here loses nothing.
    await this.client.deleteBatch(part.id, { signal }).catch(() => {});
  }

  /** Retries only if the server has responded before, so that a wrong URL fails at once. */
  private async retryDuringOutage<T>(call: () => Promise<T>): Promise<T> {
    const response = await retryRequest(call, {
      isTransient: ({ status = 503 }) => status >= 500 && this.hasResponded,
      onFirstRetry: ({ message }) => this.notify(`Waiting for the server: ${message}`),
      signal: this.request.signal,
    });
    this.hasResponded = true;
    return response;
  }
}

function isItemFinished({ card }: BatchItem): boolean {
  return !card || (isFinished(card.status) && !card.refreshing);
}
