import { getDomain } from 'tldts';

const MAX_URL_LENGTH = 4096;
/** Output of a template whose variable is unset. */
const PLACEHOLDER = /^(?:#.*|undefined|null|none|false|0)$|\{\{/i;

/** Resolves `value` against `base`. Null unless the result is an http or https URL without credentials. */
export function cleanUrl(value: unknown, base: string): string | null {
  if (typeof value !== 'string' || value.length > MAX_URL_LENGTH) return null;
  const text = value.trim().replaceAll('&amp;', '&');
  const url = text && !PLACEHOLDER.test(text) ? URL.parse(text, base) : null;
  if (!url || (url.protocol !== 'http:' && url.protocol !== 'https:') || url.username || url.password) return null;
  return url.href.length <= MAX_URL_LENGTH ? url.href : null;
}

/** Parses a width or height in pixels. Null for a percentage. */
export function cleanPixels(value: unknown): number | null {
  const digits = /^\s*(\d{1,5})(?:\.\d+)?(?:px)?\s*$/.exec(
    typeof value === 'number' || typeof value === 'string' ? `${value}` : '',
  );
  return Number(digits?.[1]) || null;
}

export function getFaviconUrl(pageUrl: string): string | null {
  return cleanUrl('/favicon.ico', URL.parse(pageUrl)?.origin ?? '');
}

export function isSameSite(one: string, other: string): boolean {
  const getSite = (url: string) => getDomain(url, { allowPrivateDomains: true }) ?? URL.parse(url)?.hostname;
  return getSite(one) === getSite(other);
}
