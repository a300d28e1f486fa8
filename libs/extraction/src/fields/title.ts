import type { Page } from '../page.ts';
import { createRule, fromJsonLd, fromMeta, fromMicrodata, type Match, type Rule } from '../rule.ts';
import { ElementFlag } from '../scan/element-flags.ts';
import { cleanText, foldText, MAX_LENGTH } from '../values/text.ts';
import { isSiteName, splitTitle } from './title-parts.ts';

const MAX_SUFFIX_LENGTH = 40;

const RULES: Rule[] = [
  fromMeta('og:title', 'twitter:title'),
  createRule('JSON-LD headline', getJsonLdHeadlines),
  fromMeta('dc.title', 'citation_title', 'parsely-title', 'sailthru.title'),
  createRule('<title>', (page) => page.texts('title')),
  fromJsonLd('name'),
  fromMicrodata('headline'),
  fromMeta('title'),
  createRule('<h1>', getHeadings),
];

export function extractTitle(page: Page, siteName: string | null, author: string | null): Match | null {
  const isSite = (text: string) => isSiteName(text, page, siteName);
  const clean = (candidate: unknown) => {
    const title = cleanText(candidate, MAX_LENGTH.title);
    return title && removeSiteName(removeAuthor(title, page, author), page, isSite);
  };
  const title = page.findMatch(RULES, clean);
  if (!title || !isSite(title.value) || URL.parse(page.url)?.pathname === '/') return title;
  // Some sites use the site name as the title of every page, so a later rule may be more specific.
  const cleanIfSpecific = (candidate: unknown) => {
    const other = clean(candidate);
    return other && !isSite(other) ? other : null;
  };
  return page.findMatch(RULES, cleanIfSpecific) ?? title;
}

/** Some sites put a summary in `headline` and the title in `name`. The value that `<title>` contains comes first. */
function getJsonLdHeadlines(page: Page): unknown[] {
  const [documentTitle = ''] = page.texts('title');
  const headlines = page.jsonLd.getSubjectValues('headline');
  if (headlines.length === 0) return [];
  const isRepeated = (text: unknown) => typeof text === 'string' && documentTitle.includes(text);
  return [...[...headlines, ...page.jsonLd.getSubjectValues('name')].filter(isRepeated), ...headlines];
}

function getHeadings(page: Page): string[] {
  return [...(page.headline ? [page.headline] : []), ...page.all('heading')]
    .filter(({ flags }) => !(flags & ElementFlag.aside))
    .map((heading) => page.text(heading));
}

/** Cuts "Headline - Ann Lee - Site" before the author, if the page's headline confirms the rest. */
function removeAuthor(title: string, page: Page, author: string | null): string {
  const parts = author ? splitTitle(title) : [];
  const index = parts.findIndex(({ text }) => foldText(text.replace(/^by /i, '')) === foldText(author!));
  if (index < 1 || !page.headline) return title;
  const before = title.slice(0, parts[index - 1]!.end);
  return foldText(before) === foldText(page.text(page.headline)) ? before : title;
}

function removeSiteName(title: string, page: Page, isSite: (text: string) => boolean): string {
  const parts = splitTitle(title);
  const [first] = parts;
  const last = parts.at(-1);
  if (!first || !last || first === last || isSite(title)) return title;

  // A part that equals a visible heading belongs to the title.
  const headlines = new Set(
    getHeadings(page)
      .filter((text) => !isSite(text))
      .map(foldText),
  );
  // A breadcrumb trail ends in the headline, which is a subheading where the `<h1>` is the site's name.
  const isSubheading = (text: string) => page.texts('subheading').some((other) => foldText(other) === foldText(text));
  if (parts.length > 2 && /[»›]/.test(last.after) && !isSite(last.text) && isSubheading(last.text)) return last.text;
  if (headlines.has(foldText(title)) && !isSite(last.text)) return title;
  for (const [index, part] of parts.slice(0, 8).entries()) {
    const next = parts[index + 1];
    // A colon is punctuation, but with a space before it, it may also be a separator.
    if (!next || (title[part.end] === ':' && !isSite(title.slice(next.start)))) continue;
    const [before, after] = [title.slice(0, part.end), title.slice(next.start)];
    if (isSite(after) || (headlines.has(foldText(before)) && !isSite(next.text) && before.length > next.text.length))
      return before;
    if (isSite(next.text) && !isSite(before)) return before;
    if (headlines.has(foldText(next.text)) && next.text.length * 2 > title.length) return next.text;
    if (headlines.has(foldText(after)) && after.length > before.length) return after;
  }
  if (isSite(first.text) && URL.parse(page.url)?.pathname !== '/') return title.slice(parts[1]?.start);
  // Chinese sites append sections and the site name with underscores.
  const unchained = title.slice(0, parts[parts.findIndex(({ after }) => after === '_') - 1]?.end);
  if (last.after === '_' && unchained.length * 2 > title.length) return unchained;
  const rest = title.slice(0, parts.at(-2)?.end);
  const isSuffix =
    /[|｜]|::/.test(last.after) && last.text.length <= MAX_SUFFIX_LENGTH && rest.length * 2 > last.text.length;
  return isSuffix && !isSite(rest) ? rest : title;
}
