import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Deadline } from './deadline.ts';
import { toCardError } from './errors.ts';
import type { ResponseBody } from './response-body.ts';

/** The maximum number of bytes discarded in order to reuse a connection. */
const MAX_DRAIN_BYTES = 256 * 1024;
const DRAIN_TIMEOUT_MS = 10;

/** A response whose body is decompressed and read chunk by chunk, with backpressure. */
export class HttpResponse {
  readonly url: URL;
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly #response: IncomingMessage;
  readonly #body: ResponseBody;
  readonly #deadline: Deadline;

  constructor(url: URL, response: IncomingMessage, body: ResponseBody, deadline: Deadline) {
    this.url = url;
    this.status = response.statusCode!;
    this.headers = response.headers;
    this.#response = response;
    this.#body = body;
    this.#deadline = deadline;
  }

  /** Undefined at the end. */
  async read(): Promise<Buffer | undefined> {
    try {
      return await this.#deadline.race(this.#body.read());
    } catch (error) {
      this.#body.destroy();
      throw toCardError(error, this.url, 'body', this.#deadline);
    }
  }

  /** Discards the rest of the body. A short rest is drained, so that the connection can be reused. */
  async close(): Promise<void> {
    const body = this.#body;
    if (body.isOpen && (this.#response.complete || Number(this.headers['content-length']) <= MAX_DRAIN_BYTES)) {
      const drainTimer = setTimeout(() => this.#response.complete || body.destroy(), DRAIN_TIMEOUT_MS);
      for (let skipped = 0; body.isOpen && skipped <= MAX_DRAIN_BYTES;) {
        skipped += (await this.#deadline.race(body.readRaw()).catch(() => undefined))?.length ?? Infinity;
      }
      clearTimeout(drainTimer);
    }
    body.destroy();
  }
}
