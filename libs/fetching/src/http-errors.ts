import { CardError, parseRetryAfter } from '#contracts';
import type { Download } from './download.ts';

const RETRYABLE_STATUSES = new Set([429, 503]);
/** Some social networks respond to bots with status 999. */
const BLOCKED_STATUSES = new Set([401, 999]);

/** Statuses whose page may be a bot challenge. */
export const CHALLENGE_STATUSES = new Set([403, 405, 429, 503]);

export function createBlockedError(url: URL): CardError {
  return new CardError('blocked', `${url.host} shows a bot challenge, a sign-in page or a consent prompt.`);
}

/** Whether the status or a header indicates a bot challenge or a sign-in requirement. */
export function isBlockedResponse({ status, headers }: Download): boolean {
  return BLOCKED_STATUSES.has(status) || headers['cf-mitigated'] === 'challenge' || 'x-amzn-waf-action' in headers;
}

export function createHttpError({ url, status, headers }: Download): CardError {
  const retryAfterMs = RETRYABLE_STATUSES.has(status) ? parseRetryAfter(headers['retry-after'], Date.now()) : undefined;
  return new CardError('http_error', `${url.host} responded with status ${status}.`, { retryAfterMs });
}
