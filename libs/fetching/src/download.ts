import type { IncomingHttpHeaders } from 'node:http';
import { type Deadline, type HttpResponse, type RequestOptions, SiteTimeoutError } from '#http-client';
import type { HostPermit } from './scheduling/host-queues.ts';
import type { FetchContext } from './fetch-context.ts';
import { attemptPageRequest } from './page-attempt.ts';

/** The minimum that counts as activity, so that a slow trickle of bytes counts as stalled. */
const PROGRESS_BYTES = 2048;
/** A body this small never waits for the memory budget, whose holder may be waiting for it: a shared icon. */
const SMALL_BODY_BYTES = 64 * 1024;

/** One request, from its host permit to its last byte. Its deadline runs only while it waits for the server. */
export class Download {
  readonly url: URL;
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Decoded bytes read so far. */
  size = 0;
  readonly #context: FetchContext;
  readonly #httpResponse: HttpResponse;
  readonly #hostPermit: HostPermit;
  readonly #deadline: Deadline;
  #sizeAtLastActivity = 0;
  #budgetWait: Promise<void> | undefined;
  #isRetained = false;

  /** See `Session.sendAhead`. Undefined if `start` may yet reject or defer the request. */
  static sendAhead(context: FetchContext, url: URL, options: RequestOptions, deadline: Deadline) {
    return context.canSendAhead() ? context.session.sendAhead(url, addLanguage(options, context), deadline) : undefined;
  }

  static async start(context: FetchContext, url: URL, options: RequestOptions, deadline: Deadline): Promise<Download> {
    const { hosts, breaker } = context.scheduler;
    const hostPermit = await context.acquireHostPermit(url, deadline);
    deadline.resume();
    try {
      const send = () =>
        context.session.get(url, addLanguage(options, context), deadline).catch((error: unknown) => {
          // Only a request that had the whole page timeout says anything about its host.
          if (error instanceof SiteTimeoutError && url.href === context.request.url) {
            breaker.recordTimeout(hostPermit.host, error.phase === 'response' ? url.href : null);
          }
          throw error;
        });
      const httpResponse = await (deadline === context.pageDeadline ? attemptPageRequest(context, url, send) : send());
      breaker.recordResponse(hostPermit.host);
      context.recordActivity(hostPermit);
      return new Download(context, httpResponse, hostPermit, deadline);
    } catch (error) {
      deadline.pause();
      hosts.release(hostPermit);
      throw error;
    }
  }

  private constructor(context: FetchContext, httpResponse: HttpResponse, hostPermit: HostPermit, deadline: Deadline) {
    this.url = httpResponse.url;
    this.status = httpResponse.status;
    this.headers = httpResponse.headers;
    this.#context = context;
    this.#httpResponse = httpResponse;
    this.#hostPermit = hostPermit;
    this.#deadline = deadline;
  }

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  /** Undefined at the end. */
  async read(): Promise<Buffer | undefined> {
    if (this.#budgetWait && this.size > SMALL_BODY_BYTES) await this.#waitForBudget(this.#budgetWait);
    const chunk = await this.#httpResponse.read();
    if (this.#context.abortReason) throw this.#context.abortReason;
    if (!chunk) return undefined;
    this.size += chunk.length;
    this.#budgetWait = this.#context.scheduler.budget.reserve(this.#context.reservation, chunk.length);
    if (this.size - this.#sizeAtLastActivity >= PROGRESS_BYTES) {
      this.#sizeAtLastActivity = this.size;
      this.#context.recordActivity(this.#hostPermit);
    }
    return chunk;
  }

  /** Appends to `chunks` until `size` exceeds `limit`. Returns true if the body ended first. */
  async readInto(chunks: Buffer[], limit: number): Promise<boolean> {
    while (this.size <= limit) {
      const chunk = await this.read();
      if (!chunk) return true;
      chunks.push(chunk);
    }
    return false;
  }

  /** The first `limit` bytes, as UTF-8. */
  async readText(limit: number): Promise<string> {
    const chunks: Buffer[] = [];
    await this.readInto(chunks, limit);
    return new TextDecoder().decode(Buffer.concat(chunks).subarray(0, limit));
  }

  /** Keeps the body's bytes reserved in the memory budget after `close`, until the fetch returns. */
  retain(): void {
    this.#isRetained = true;
  }

  async close(): Promise<void> {
    await this.#httpResponse.close();
    this.#deadline.pause();
    this.#context.scheduler.hosts.release(this.#hostPermit);
    if (!this.#isRetained) this.#context.scheduler.budget.release(this.#context.reservation, this.size);
  }

  async #waitForBudget(budgetAvailable: Promise<void>): Promise<void> {
    this.#deadline.pause();
    // If the deadline is aborted meanwhile, the next read throws.
    await this.#deadline.race(budgetAvailable).catch(() => {});
    this.#deadline.resume();
  }
}

function addLanguage(options: RequestOptions, { request }: FetchContext): RequestOptions {
  return { ...options, headers: { ...options.headers, 'accept-language': buildAcceptLanguage(request.language) } };
}

function buildAcceptLanguage(tag: string): string {
  const language = tag.split('-')[0];
  return language === tag ? `${tag},*;q=0.5` : `${tag},${language};q=0.9,*;q=0.5`;
}
