import { getDomainWithoutSuffix } from 'tldts';
import { memoizeByPage, type Page } from '../page.ts';
import { cleanText, foldText, MAX_LENGTH } from '../values/text.ts';

const SEPARATOR =
  / (?:[-–—·•»«›>/~:|]|::|--|\/\/) | ?[|｜] ?|(?<=[^ -~])_|(?<=[\u3000-\u9fff\uff01-\uff5e])[-－](?=[\u3040-\u9fff])|: /g;

export interface TitlePart {
  text: string;
  start: number;
  end: number;
  /** The separator that precedes this part. */
  after: string;
}

/** Splits "Headline - Section | Site" at its separators. */
export function splitTitle(title: string): TitlePart[] {
  const parts: TitlePart[] = [];
  let start = 0;
  let after = '';
  for (const { index, 0: separator } of title.matchAll(SEPARATOR)) {
    parts.push({ text: title.slice(start, index), start, end: index, after });
    start = index + separator.length;
    after = separator.trim();
  }
  parts.push({ text: title.slice(start), start, end: title.length, after });
  return parts.filter(({ text }) => text);
}

/** Like `splitTitle`, for a title that has not been cleaned yet. */
export function splitRawTitle(title: string | undefined): TitlePart[] {
  return splitTitle(cleanText(title, MAX_LENGTH.title) ?? '');
}

/** The normalized names that the page's host can stand for. */
const getHostNames = memoizeByPage((page) => {
  const host = URL.parse(page.url)?.hostname.replace(/^www\./, '') ?? '';
  const domain = getDomainWithoutSuffix(host, { allowPrivateDomains: true });
  return domain ? [domain, host, host.slice(host.indexOf(domain))].map(normalizeSiteName).filter(Boolean) : [];
});

/** Whether `text` matches the host of `page`, as "The Daily Example" matches `www.dailyexample.com`. */
export function matchesHost(text: string, page: Page): boolean {
  return getHostNames(page).includes(normalizeSiteName(text));
}

/** Whether `text` is `siteName` or matches the host of `page`. */
export function isSiteName(text: string, page: Page, siteName: string | null): boolean {
  return (siteName !== null && normalizeSiteName(text) === normalizeSiteName(siteName)) || matchesHost(text, page);
}

/** Folds `name` and removes a leading "the" or "www". */
export function normalizeSiteName(name: string): string {
  return foldText(name).replace(/^(?:the|www)/, '');
}
