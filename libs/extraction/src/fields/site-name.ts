import { getNodeName } from '../json-ld.ts';
import { memoizeByPage, type Page } from '../page.ts';
import { createRule, fromMeta, type Match, type Rule } from '../rule.ts';
import { cleanText, foldText, MAX_LENGTH } from '../values/text.ts';
import { matchesHost, normalizeSiteName, splitRawTitle } from './title-parts.ts';

const MAX_SUFFIX_LENGTH = 40;
const COMPANY = /[ ,](?:Inc|LLC|Ltd|Limited|Corp|GmbH|AG|KG|S\.?A|B\.?V)\.?$/;

const MAX_PUBLISHERS = 4;
const MAX_FEEDS = 6;

export const getPublishers = memoizeByPage((page) => {
  const names = new Set(page.jsonLd.getSubjectValues('publisher').map(getNodeName).filter(Boolean));
  return [...names].slice(0, MAX_PUBLISHERS).flatMap((name) => cleanSiteName(name) ?? []);
});

const PUBLISHER = 'JSON-LD publisher';
const RULES: Rule[] = [
  fromMeta('og:site_name'),
  createRule('JSON-LD WebSite', (page) => page.jsonLd.findByType(/^WebSite$/i).map(getNodeName)),
  // A legal company name ranks below a name from the title.
  createRule(PUBLISHER, (page) => getPublishers(page).filter((name) => !COMPANY.test(name))),
  createRule('<title>', (page) => getTitleParts(page).filter((part) => matchesHost(part, page))),
  createRule(PUBLISHER, getPublishers),
  fromMeta('application-name', 'apple-mobile-web-app-title', 'al:ios:app_name', 'al:android:app_name'),
  fromMeta('citation_journal_title', 'dc.publisher', 'publisher', 'twitter:app:name:iphone'),
  createRule('JSON-LD Organization', (page) =>
    page.jsonLd
      .findByType(/Organization$/i)
      .map(getNodeName)
      .filter((name) => typeof name === 'string' && matchesHost(name, page)),
  ),
  createRule('link rel=alternate', getFeedNames),
  createRule('<title>', getTitleSuffix),
];

export function extractSiteName(page: Page): Match | null {
  const name = page.findMatch(RULES, cleanSiteName);
  return name && (findDisplayName(page, name.value) ?? name);
}

/** Finds "The Daily Example" for a `name` that is a domain or a slug: "DailyExample.com", "dailyexample". */
function findDisplayName(page: Page, name: string): Match | null {
  const slug = /^(.+)\.[a-z]{2,3}$/.exec(name)?.[1] ?? /^[a-z\d-]+$/.exec(name)?.[0];
  if (!slug) return null;
  // A capitalized domain may be the brand, which a title often shortens.
  const rules = [
    createRule(PUBLISHER, getPublishers),
    createRule('<title>', () => (name === name.toLowerCase() ? getTitleParts(page) : [])),
  ];
  return page.findMatch(rules, (candidate) =>
    normalizeSiteName(candidate as string) === normalizeSiteName(slug) ? (candidate as string) : null,
  );
}

export function cleanSiteName(candidate: unknown): string | null {
  const name = cleanText(candidate, MAX_LENGTH.name);
  return name && !/^(?:https?:|@|#)/i.test(name) ? name : null;
}

function splitIntoTexts(title: string | undefined): string[] {
  return splitRawTitle(title).map(({ text }) => text);
}

/** The parts of each title that has a separator, last part first. */
function getTitleParts(page: Page): string[] {
  return [...page.texts('title'), ...page.meta('og:title')]
    .map(splitIntoTexts)
    .flatMap((parts) => (parts.length > 1 ? parts.reverse() : []));
}

/** Feed and OpenSearch links are titled "Site » Feed". Some use the page's title, so the host or `<title>` must confirm. */
function getFeedNames(page: Page): string[] {
  const inTitle = getTitleParts(page);
  const headline = page.headline && foldText(page.text(page.headline));
  return [...page.links('alternate'), ...page.links('search')]
    .filter(({ type }) => !type?.includes('oembed'))
    .slice(0, MAX_FEEDS)
    .flatMap(({ title }) => splitIntoTexts(page.decode(title)).slice(0, 1))
    .filter((name) => matchesHost(name, page) || (inTitle.includes(name) && foldText(name) !== headline));
}

/** The suffix of "Headline | Site", if a heading or `og:title` confirms the headline. */
function getTitleSuffix(page: Page): string[] {
  const [title] = page.texts('title');
  const parts = splitRawTitle(title);
  const last = parts.pop();
  if (!last || parts.length === 0 || last.after === ':' || last.text.length > MAX_SUFFIX_LENGTH) return [];
  if (!isLikelyHostName(last.text, page.url)) return [];
  const rest = foldText(parts.map(({ text }) => text).join(''));
  const headlines = [...page.meta('og:title'), ...(page.headline ? [page.text(page.headline)] : [])].map(foldText);
  const isHeadline = (text: string) => text === rest || text === foldText(parts[0]?.text ?? '');
  return rest.length > last.text.length && headlines.some(isHeadline) ? [last.text] : [];
}

/** A suffix may also be a section or a date. A site name in Latin script shares a word with the host. */
function isLikelyHostName(text: string, url: string): boolean {
  const words = text
    .split(' ')
    .map(foldText)
    .filter((word) => /^[a-z\d]{3,}$/.test(word));
  return /[a-z\d]/i.test(text) ? words.some((word) => URL.parse(url)?.hostname.includes(word)) : true;
}
