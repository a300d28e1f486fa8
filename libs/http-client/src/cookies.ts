import type { CookieJar } from 'tough-cookie';

/** These limits bound the time that one fetch spends in parsing cookies. */
const MAX_COOKIES = 180;
const MAX_TOTAL_LENGTH = 32 * 1024;
const MAX_COOKIE_LENGTH = 4096;
/** Browsers ignore such a cookie, and Node would refuse to send it. */
const CONTROL_CHARACTER = /[^\t -~\x80-\xff]/;

/** The cookies of one fetch. They are parsed only if another request follows. */
export class Cookies {
  #count = 0;
  #totalLength = 0;
  #jar: CookieJar | undefined;
  readonly #unparsed: [cookie: string, url: string][] = [];

  get isEmpty(): boolean {
    return this.#count === 0;
  }

  add(cookies: string[], url: URL): void {
    for (const cookie of cookies) {
      if (cookie.length > MAX_COOKIE_LENGTH || CONTROL_CHARACTER.test(cookie)) continue;
      if (++this.#count > MAX_COOKIES || (this.#totalLength += cookie.length) > MAX_TOTAL_LENGTH) return;
      this.#unparsed.push([cookie, url.href]);
    }
  }

  async getHeader(url: URL): Promise<string | undefined> {
    const { CookieJar } = await import('tough-cookie');
    this.#jar ??= new CookieJar(undefined, { looseMode: true });
    for (const [cookie, from] of this.#unparsed.splice(0)) this.#jar.setCookieSync(cookie, from, { ignoreError: true });
    return this.#jar.getCookieStringSync(url.href) || undefined;
  }
}
