import type { ProblemDetails } from '#contracts';
import { buildUrl, reportOutage } from './connection.ts';
import { selectKey } from './keys.ts';

const DEFAULT_TIMEOUT_MS = 15_000;
/** Above the longest wait of any route. */
export const LONG_TIMEOUT_MS = 60_000;

export interface ErrorData {
  code: string;
  message: string;
  /** Set for an error in a template. */
  line?: number;
  column?: number;
}

/** A problem response, or the code `offline` if there was no response from the service. */
export class ApiError extends Error implements ErrorData {
  readonly code: string;
  readonly line: number | undefined;
  readonly column: number | undefined;

  constructor(
    problem: Pick<ProblemDetails, 'code' | 'detail'> & Pick<ErrorData, 'line' | 'column'>,
    readonly retryAfterMs?: number,
  ) {
    super(problem.detail);
    ({ code: this.code, line: this.line, column: this.column } = problem);
  }
}

export interface RequestOptions {
  method?: string;
  /** A string is sent as JSON text, and a `Blob` as it is. */
  body?: object | string;
  signal?: AbortSignal;
  /** Null for none. */
  timeoutMs?: number | null;
  /** Replaces the stored key. */
  key?: string | null;
}

/** Emits `unauthorized` when the service rejects a stored key. */
export const clientEvents = new EventTarget();

/** Resolves for any status. Rejects with the reason of `signal`, or with an `ApiError`. */
export async function sendRequest(path: string, options: RequestOptions = {}): Promise<Response> {
  const { body, method = body ? 'POST' : 'GET', timeoutMs = DEFAULT_TIMEOUT_MS, key = selectKey(path) } = options;
  const isJson = body !== undefined && !(body instanceof Blob);
  const signals = [options.signal, timeoutMs === null ? undefined : AbortSignal.timeout(timeoutMs)];
  const response = await fetch(buildUrl(path), {
    method,
    headers: { ...(key && { authorization: `Bearer ${key}` }), ...(isJson && { 'content-type': 'application/json' }) },
    body: typeof body === 'string' || body instanceof Blob ? body : JSON.stringify(body),
    signal: AbortSignal.any(signals.filter((signal) => signal !== undefined)),
    cache: 'no-store',
  }).catch(() => throwOffline(options));
  if (response.status === 401 && options.key === undefined) clientEvents.dispatchEvent(new Event('unauthorized'));
  return response;
}

/** Rejects with an `ApiError` unless the status is 2xx. */
export async function requestJson<Result = void>(path: string, options: RequestOptions = {}): Promise<Result> {
  const response = await sendRequest(path, options);
  if (response.status === 204) return undefined as Result;
  // A body that is not linkcard's JSON comes from a proxy that cannot reach the service.
  const json: unknown = await response.json().catch(() => throwOffline(options));
  if (response.ok) return json as Result;
  if (!(json as Partial<ProblemDetails>).code) throwOffline(options);
  throw new ApiError(json as ProblemDetails, 1000 * Number(response.headers.get('retry-after')) || undefined);
}

export function throwOffline({ signal }: RequestOptions): never {
  signal?.throwIfAborted();
  reportOutage();
  throw new ApiError({ code: 'offline', detail: 'The service does not respond.' });
}

/** A query string without the empty values. */
export function toQuery(parameters: Record<string, string | number | null | undefined>): string {
  const entries = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return entries.length > 0 ? `?${new URLSearchParams(entries)}` : '';
}
