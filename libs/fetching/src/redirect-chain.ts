import { CardError, HASH_ROUTE } from '#contracts';
import { type Deadline, assertHostNotBlocked, MalformedResponseError, type RequestOptions } from '#http-client';
import { Download } from './download.ts';
import type { FetchContext } from './fetch-context.ts';

const REDIRECTS = new Set([300, 301, 302, 303, 307, 308]);
const REFRESH = /^(\d+)(?:\.\d*)?[\s;,]+(?:url\s*=\s*)?['"]?([^'"]*)/i;

interface ChainOptions extends Omit<RequestOptions, 'headers'> {
  referrer?: URL | undefined;
}

/** Follows at most `maxRedirects` redirects, within one deadline. */
export class RedirectChain {
  readonly context: FetchContext;
  readonly deadline: Deadline;
  /** The last requested URL. */
  url: URL | undefined;
  readonly #checkRobots: FetchContext['checkRobots'];
  readonly #redirectUrls: string[] | undefined;
  #redirects = 0;

  /** Each URL after the first is appended to `redirectUrls`. */
  constructor(
    context: FetchContext,
    deadline: Deadline,
    { redirectUrls, ignoresRobots }: { redirectUrls?: string[]; ignoresRobots?: boolean } = {},
  ) {
    this.#redirectUrls = redirectUrls;
    this.context = context;
    this.deadline = deadline;
    this.#checkRobots = ignoresRobots ? undefined : context.checkRobots;
  }

  /**
   * Passes the final response to `read`, then closes it. `target` and `secretHeaders` apply to the first hop only.
   * A hop whose response is malformed is retried once with `isLenient`.
   */
  async get<T>(
    link: string,
    accept: string,
    read: (download: Download) => Promise<T>,
    { referrer, ...hopOptions }: ChainOptions = {},
  ): Promise<T> {
    for (let url = this.#parseLink(link); ;) {
      if (this.url && !hopOptions.isLenient) this.#redirectUrls?.push(url.href);
      this.url = url;
      await this.#checkRobots?.(url, this.context, this.deadline);
      // The browsers' default policy: only the origin, and nothing from https to http.
      const sendsReferrer = referrer && (url.protocol === 'https:' || referrer.protocol === 'http:');
      const headers = { accept, ...(sendsReferrer && { referer: `${referrer.origin}/` }) };
      let download: Download | undefined;
      try {
        download = await Download.start(this.context, url, { ...hopOptions, headers }, this.deadline);
        const location = getRedirectLocation(download);
        if (!location) return await read(download);
        this.countRedirect();
        this.#assertMaxLength(location);
        // Node decodes headers as Latin-1, but servers send raw UTF-8 here.
        url = this.#parseLink(location.replace(/[\x80-\xff]/g, percentEncode), url);
        hopOptions = {};
      } catch (error) {
        if (!(error instanceof MalformedResponseError) || hopOptions.isLenient) throw error;
        hopOptions.isLenient = true;
      } finally {
        await download?.close();
      }
    }
  }

  /** Sends the first request of a `get` with the same arguments ahead of it. Undefined if it must wait for a check. */
  sendAhead(link: string, accept: string, { target, secretHeaders }: ChainOptions): Promise<unknown> | undefined {
    if (this.#checkRobots) return undefined;
    const options = { target, secretHeaders, headers: { accept } };
    return Download.sendAhead(this.context, this.#parseLink(link), options, this.deadline);
  }

  /** Applies the checks of `get` to a URL that the browser has loaded. */
  async visit(link: string): Promise<void> {
    this.url = this.#parseLink(link);
    await this.#checkRobots?.(this.url, this.context, this.deadline);
  }

  /** Forgets the redirects so far. The deadline continues. */
  restart(): void {
    this.url = undefined;
    this.#redirects = 0;
    this.#redirectUrls?.splice(0);
  }

  countRedirect(): void {
    const { maxRedirects } = this.context.settings;
    if (++this.#redirects <= maxRedirects) return;
    throw new CardError('too_many_redirects', `The link redirects more than ${maxRedirects} times.`);
  }

  /** Also call it before parsing: Punycode takes quadratic time in the length of a host. */
  #assertMaxLength(link: string): void {
    const { maxUrlLength } = this.context.settings;
    if (link.length <= maxUrlLength) return;
    throw new CardError('invalid_response', `The link leads to a URL that is longer than ${maxUrlLength} characters.`);
  }

  #parseLink(link: string, base?: URL): URL {
    const url = URL.parse(link, base?.href);
    const createError = (what: string) => new CardError('invalid_response', `The link leads to ${what}.`);
    if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
      throw createError('a URL whose scheme is not http or https');
    if (url.username || url.password) throw createError('a URL with a user name or password');
    // As in a browser, a redirect without a fragment inherits the previous one. Only a route matters to the page.
    const hash = url.hash || (base?.hash ?? '');
    if (hash || link.includes('#')) url.hash = HASH_ROUTE.test(hash) ? hash : '';
    this.#assertMaxLength(url.href);
    assertHostNotBlocked(url, this.context.request.blockedHosts);
    return url;
  }
}

function getRedirectLocation({ ok, status, headers }: Download): string | undefined {
  if (REDIRECTS.has(status)) return headers.location;
  const [, delaySeconds, location] = (ok && headers.refresh && REFRESH.exec(String(headers.refresh))) || [];
  return Number(delaySeconds) === 0 || headers['content-length'] === '0' ? location : undefined;
}

function percentEncode(byte: string): string {
  return `%${byte.charCodeAt(0).toString(16).toUpperCase()}`;
}
