import { z } from 'zod';
import { problemSchema } from '#contracts';
import { OptionError, parseOptions } from './options.ts';

export interface ServerOptions {
  /** Such as `http://127.0.0.1:8080`. Behind a proxy, it may end in a path. */
  url: string;
  key?: string;
  /** Sent as `Linkcard-User`, for the per-user rate limit. */
  user?: string;
}

export interface CallOptions {
  signal?: AbortSignal;
  /** Overrides the client's `user`. */
  user?: string;
}

interface RequestInput extends CallOptions {
  query?: Record<string, string | number | undefined>;
  body?: object;
  timeoutMs?: number;
  lastEventId?: string;
}

/** The server rejected a request or sent an unexpected response. A dead link is a failed card instead. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  /** The `code` of the server's problem JSON, `server_unreachable` or `unexpected_answer`. */
  readonly code: string;
  /** Undefined if there was no response. */
  readonly status: number | undefined;
  readonly retryAfterSeconds: number | undefined;

  constructor(code: string, message: string, response?: Response, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.status = response?.status;
    this.retryAfterSeconds = Number(response?.headers.get('retry-after')) || undefined;
  }
}

/** Twice MAX_WAIT_SECONDS. */
const RESPONSE_TIMEOUT_MS = 60_000;

function isServerUrl(value: unknown): boolean {
  const url = URL.parse(value as string);
  return url !== null && /^https?:$/.test(url.protocol) && !url.username && !url.password;
}

export const CALL_SHAPE = { signal: z.instanceof(AbortSignal).optional(), user: z.string().min(1).optional() };
const SERVER_SHAPE = {
  url: z.custom(isServerUrl, 'must start with http:// or https://, and contain no user name or password'),
  key: z
    .string()
    .regex(/^[!-~]*$/, 'must be printable ASCII, with no spaces')
    .nullish(),
  user: CALL_SHAPE.user,
};

/** The client's HTTP transport. */
export class Connection {
  readonly baseUrl: string;
  readonly #options: ServerOptions;

  constructor(options: ServerOptions) {
    parseOptions(SERVER_SHAPE, options);
    const { origin, pathname } = new URL(options.url);
    this.baseUrl = origin + pathname.replace(/\/$/, '');
    this.#options = { ...options };
  }

  async requestJson<T>(method: string, path: string, input: RequestInput = {}): Promise<T> {
    const bytes = await this.requestBytes(method, path, input, 'application/json');
    return JSON.parse(new TextDecoder().decode(bytes)) as T;
  }

  async requestBytes(method: string, path: string, input: RequestInput, contentType?: string): Promise<Uint8Array> {
    const signal = AbortSignal.any([
      AbortSignal.timeout(input.timeoutMs ?? RESPONSE_TIMEOUT_MS),
      ...(input.signal ? [input.signal] : []),
    ]);
    try {
      return await (await this.open(method, path, { ...input, signal }, contentType)).bytes();
    } catch (error) {
      throw this.toApiError(error, input.signal);
    }
  }

  /** Resolves at the headers of a 2xx response whose Content-Type starts with `contentType`. */
  async open(method: string, path: string, input: RequestInput, contentType = ''): Promise<Response> {
    const { query = {}, body, signal, user = this.#options.user } = input;
    const url = new URL(this.baseUrl + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const isBytes = body instanceof Uint8Array;
    const headers = {
      ...(this.#options.key && { authorization: `Bearer ${this.#options.key}` }),
      // A header value cannot contain arbitrary Unicode.
      ...(user && { 'linkcard-user': user.toWellFormed().replace(/[^!-~]|%/gu, encodeURIComponent) }),
      ...(input.lastEventId && { 'last-event-id': input.lastEventId }),
      ...(body && { 'content-type': isBytes ? 'application/octet-stream' : 'application/json' }),
    };
    const response = await fetch(url, {
      method,
      headers,
      body: isBytes ? new Uint8Array(body) : JSON.stringify(body),
      signal,
      redirect: 'manual',
    });
    if (response.ok && (response.headers.get('content-type') ?? '').startsWith(contentType)) return response;

    const problem = problemSchema.safeParse(await response.json().catch(() => null)).data;
    if (problem) throw new ApiError(problem.code, problem.detail, response);
    const message = `${this.baseUrl} responded with status ${response.status} and a body that is not linkcard's.`;
    throw new ApiError('unexpected_answer', message, response);
  }

  /** Wraps a network error. Returns the abort reason if the caller's `signal` was aborted. */
  toApiError(error: unknown, signal: AbortSignal | undefined): unknown {
    if (signal?.aborted) return signal.reason;
    if (error instanceof ApiError) return error;
    const { message, code } = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    const reason = `No response from ${this.baseUrl}: ${message || code}`;
    return new ApiError('server_unreachable', reason, undefined, { cause: error });
  }
}

/** An empty or dot segment would address the parent resource. */
export function toPath(collection: string, id: string): string {
  if (typeof id !== 'string' || /^\.{0,2}$/.test(id)) throw new OptionError('Expected an id or a name, as a string.');
  return `/v1/${collection}/${encodeURIComponent(id)}`;
}
