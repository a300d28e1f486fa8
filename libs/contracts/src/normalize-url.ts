export const DEFAULT_MAX_URL_LENGTH = 4096;

const TRACKING_PARAMETER =
  /^(utm_\w*|fbclid|[dgy]clid|[gw]braid|gclsrc|gad_source|msclkid|ttclid|twclid|li_fat_id|igshid|mc_[ce]id|mkt_tok|_hs(enc|mi))$/i;
// `example.com:8080/a` has no scheme, although it looks as if it had one.
const SCHEME = /^[a-z][a-z\d+.-]*:(?!\d+([/?#]|$))/i;

export const MAX_HOST_LENGTH = 253;
/** Zero-width spaces, soft hyphens, fillers and bidi controls, which chats and editors insert into text. */
const INVISIBLE_CHARACTERS =
  '\u00ad\u061c\u115f\u180e\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2061\u2062\u2063\u2064\u2065\u2066\u2067\u2068\u2069\u3164\ufeff\uffa0\ufffc';
const INVISIBLE = new RegExp(`[${INVISIBLE_CHARACTERS}]`, 'g');
const ESCAPES = [...INVISIBLE_CHARACTERS].map(encodeURIComponent).join('|');
/** The same characters after a link detector escaped them. Inside a path or a query, escapes are the site's own. */
const TRAILING_ESCAPES = new RegExp(`(?=%)(?<!${ESCAPES})(?:${ESCAPES})+(?=[?#]|\\s*$)`, 'gi');
/** A variation selector that is part of no emoji, as is left when a site or a chat strips emoji. */
export const STRAY_SELECTOR = /(?<!\p{Extended_Pictographic})[\ufe0e\ufe0f](?!\u20e3)/gu;
/** Joiners are trimmed only at the ends. Inside a URL they are part of Persian words and of emoji. */
const OUTER_BLANKS = /^[\s\u200c-\u200d]+|(?<![\s\u200c-\u200d])[\s\u200c-\u200d]+$/g;

/** A single-page app shows another page for each of these fragments. */
export const HASH_ROUTE = /^#!?\/./;

export class InvalidUrlError extends Error {
  override readonly name = 'InvalidUrlError';
}

/** The canonical form of `input`, without its anchor and tracking parameters. It identifies the page. */
export function normalizeUrl(input: string, maxLength = DEFAULT_MAX_URL_LENGTH): string {
  assertMaxLength(input.trim(), maxLength);
  const url = parseUrl(removeInvisibleCharacters(input));
  // The setter parses the whole URL again.
  if (input.includes('?')) url.search = removeTrackingParameters(url.search);

  const normalized = url.href.replace(/%[\da-f]{2}/gi, (escape) => escape.toUpperCase());
  assertMaxLength(normalized, maxLength);
  // Removing a parameter can leave escapes at the end.
  return normalized.search(TRAILING_ESCAPES) < 0 ? normalized : normalizeUrl(normalized, maxLength);
}

/**
 * The URL to request for an `input` that `normalizeUrl` accepts. It keeps the caller's query and escapes, which a
 * server may have signed, and encodes only the characters that HTTP forbids.
 */
export function toRequestUrl(input: string): string {
  const text = removeInvisibleCharacters(input).replace(/[\t\r\n]/g, '');
  const { origin, pathname, hash } = parseUrl(text);
  const query = /^[^?#]*(\?[^#]*)/.exec(text)?.[1] ?? '';
  return origin + pathname + query.toWellFormed().replace(/[^!-~]+|["<>]/g, encodeURIComponent) + hash;
}

export function isTrackingParameter(name: string): boolean {
  return TRACKING_PARAMETER.test(name);
}

/** Edits the query of `url` as text, because URLSearchParams would re-encode the other parameters. */
export function removeTrackingParameters(url: string): string {
  return url.replace(/^([^?#]*)\?([^#]+)/, (_, path: string, query: string) => {
    const pairs = query.split('&').filter((pair) => !isTrackingParameter(pair.split('=', 1)[0]!));
    const remaining = pairs.join('&');
    return remaining ? `${path}?${remaining}` : path;
  });
}

function removeInvisibleCharacters(input: string): string {
  return input
    .replace(INVISIBLE, '')
    .replace(STRAY_SELECTOR, '')
    .replace(TRAILING_ESCAPES, '')
    .replace(OUTER_BLANKS, '');
}

function parseUrl(text: string): URL {
  if (text === '') throw new InvalidUrlError('The URL is empty.');
  const url = URL.parse(SCHEME.test(text) ? text : `https://${text.replace(/^\/\//, '')}`);
  if (!url || (text.startsWith('/') && !text.startsWith('//'))) throw new InvalidUrlError('This is not a URL.');
  if (url.protocol !== 'http:' && url.protocol !== 'https:') {
    throw new InvalidUrlError('The URL must start with http:// or https://.');
  }
  if (url.username || url.password) throw new InvalidUrlError('The URL must not hold a user name or password.');
  if (url.hostname.replace(/\.$/, '').length > MAX_HOST_LENGTH) {
    throw new InvalidUrlError(`The host name is longer than ${MAX_HOST_LENGTH} characters.`);
  }
  if (text.includes('#') && !HASH_ROUTE.test(url.hash)) url.hash = '';
  return url;
}

function assertMaxLength(url: string, maxLength: number): void {
  if (url.length > maxLength) throw new InvalidUrlError(`The URL is longer than ${maxLength} characters.`);
}
