import type { X509Certificate } from 'node:crypto';
import { CardError } from '#contracts';
import { type Deadline, DEADLINE_EXCEEDED } from './deadline.ts';

export type Phase = 'dns' | 'connect' | 'tls' | 'response' | 'body';

const TIMEOUT_MESSAGES: Record<Phase, string> = {
  dns: 'was not resolved in time',
  connect: 'did not accept a connection in time',
  tls: 'did not finish the TLS handshake in time',
  response: 'did not respond in time',
  body: 'did not finish the response body in time',
};
const RESET = /^(ECONNRESET|EPIPE|ECONNABORTED|ERR_STREAM_PREMATURE_CLOSE|ERR_HTTP_CONTENT_LENGTH_MISMATCH)$/;
const OUT_OF_RESOURCES = /^(EMFILE|ENFILE|ENOBUFS|ENOMEM)$/;

export class SiteTimeoutError extends CardError {
  readonly phase: Phase;

  constructor(url: URL, phase: Phase) {
    super(phase === 'dns' ? 'dns_failure' : 'timeout', `${url.host} ${TIMEOUT_MESSAGES[phase]}.`);
    this.phase = phase;
  }
}

export class MalformedResponseError extends CardError {
  constructor(url: URL, code: string) {
    super('invalid_response', `${url.host} sent a response that could not be parsed or decompressed (${code}).`);
  }
}

export class TlsError extends CardError {
  constructor(url: URL, code: string) {
    super('tls_failure', `No secure connection to ${url.host} could be made (${code}).`);
  }
}

export class IncompleteChainError extends TlsError {
  readonly certificate: X509Certificate;

  constructor(url: URL, code: string, certificate: X509Certificate) {
    super(url, code);
    this.certificate = certificate;
  }
}

/** Maps a library error to a `CardError`. Its message is dropped, because it may contain an address or a query. */
export function toCardError(error: unknown, url: URL, phase: Phase, deadline: Deadline): Error {
  if (error === DEADLINE_EXCEEDED) return withoutStack(() => new SiteTimeoutError(url, phase));
  if (error instanceof CardError || error === deadline.reason) return error as Error;
  const { code = 'unknown' } = error as NodeJS.ErrnoException;
  if (OUT_OF_RESOURCES.test(code)) {
    return new CardError('overloaded', `The fetcher could not open a connection (${code}).`, { retryAfterMs: 1000 });
  }
  if (RESET.test(code)) {
    return new CardError('unreachable', `${url.host} closed the connection too early.`, { retryAfterMs: 0 });
  }
  if (phase === 'tls' || code.startsWith('ERR_SSL_')) return new TlsError(url, code);
  if (phase === 'connect') return new CardError('unreachable', `${url.host} could not be reached (${code}).`);
  return new MalformedResponseError(url, code);
}

/** Timeouts occur by the thousand, and capturing the stack is most of an error's cost. */
function withoutStack(createError: () => Error): Error {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  const error = createError();
  Error.stackTraceLimit = stackTraceLimit;
  return error;
}
