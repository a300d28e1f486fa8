import { memoizeByPage, type Page } from '../page.ts';
import type { Rule } from '../rule.ts';
import type { ElementMatch } from '../scan/candidates.ts';
import { ElementFlag } from '../scan/element-flags.ts';
import { cleanAuthor, EDITOR_LEAD_IN, joinNames, LEAD_IN, looksLikeNames } from '../values/name.ts';
import { filterInContentAside, filterNearHeadline } from './near-headline.ts';

/** In bytes of visible text. */
const MAX_LINE_LENGTH = 300;
const MAX_BRIEF_LENGTH = 80;
const MAX_GAP_BETWEEN_NAMES = 6;
const PROFILE_LINK = /\/(?:@|(?:profiles?|people|persons?|staff|team|editors?|contributors?|users?|members?)\/)/i;
const OTHER_LINK =
  /^(?:javascript:|mailto:|#)|\/(?:tags?|categor\w+|kategorie|topics?|sections?|share\w*|intent)\b|#comment/i;
/** `LEAD_IN` at the start of a line, or after a date or a separator. Elsewhere "by" is an ordinary word. */
const ATTRIBUTION = new RegExp(`(?:^|[\\d|•·,–—/(（【[-]|\\d ?(?:[ap]m|uhr)|\\. )\\s*(${LEAD_IN})(.{2,})`, 'iu');
/** In a marked byline `LEAD_IN` may be anywhere, except in a credit for photos, editing or sponsorship. */
const MARKED_ATTRIBUTION = new RegExp(
  `(?:^|\\s)(?<!(?:photo\\w*|foto\\w*|images?|illustrations?|edited|reviewed|checked|powered|sponsored|translated) )(${LEAD_IN})(.{2,})`,
  'iu',
);
const EDITOR_ATTRIBUTION = new RegExp(`${EDITOR_LEAD_IN}(.{2,})`, 'u');
const KOREAN_ATTRIBUTION = /(?:^|[ =\]])([가-힣]{2,4}) (?:\S{0,4}기자|특파원)(?![가-힣])/;

const getNameCache = memoizeByPage(() => new Map<ElementMatch, string | null>());

/** Close to the headline, weak signals suffice. Farther away, only explicit markup does. */
export const BYLINES: Rule['find'][] = [
  (page) => findMarkedNames(page, filterNearHeadline(page, page.all('byline'), 'close')),
  (page) => findMarkedNames(page, filterInContentAside(page, page.all('byline'), 'close')),
  (page) => findAttributions(page, filterNearHeadline(page, getBylineCandidates(page), 'close')),
  (page) => findUnmarkedNames(page, filterNearHeadline(page, page.all('byline'), 'close')),
  (page) => findMarkedNames(page, filterNearHeadline(page, page.all('byline'))),
  (page) => findMarkedNames(page, filterInContentAside(page, page.all('byline'))),
  (page) =>
    findAttributions(page, [
      ...filterNearHeadline(page, getBylineCandidates(page)),
      ...filterInContentAside(page, getBylineCandidates(page)),
    ]),
  (page) => findUnmarkedNames(page, filterNearHeadline(page, page.all('byline')).filter(isBriefByline)),
  findSoleMarkedName,
];

export function* findEditorNames(page: Page): Generator<string | undefined> {
  for (const line of filterNearHeadline(page, getBylineCandidates(page)))
    yield EDITOR_ATTRIBUTION.exec(getShortText(page, line))?.[1];
}

function getBylineCandidates(page: Page): ElementMatch[] {
  return [...page.all('byline'), ...page.all('date'), ...page.all('note'), ...page.all('line')];
}

function getShortText(page: Page, element: ElementMatch): string {
  return element.text.length > MAX_LINE_LENGTH
    ? ''
    : page
        .text(element)
        .replace(/[^\S\n]+/g, ' ')
        .trim();
}

/** The name in the first line of `element`, or in the second if the first is only a prefix. */
function getName(page: Page, element: ElementMatch): string | null {
  const names = getNameCache(page);
  if (!names.has(element)) names.set(element, parseName(page, element));
  return names.get(element)!;
}

function parseName(page: Page, element: ElementMatch): string | null {
  const text = page.text(element).trim() || page.decode(element.attributes.content);
  const [first, second] = text.split('\n').filter((line) => line.trim());
  return cleanAuthor(first) ?? (first && first.trim().length < 20 ? cleanAuthor(second) : null);
}

function isNameElement({ attributes, flags }: ElementMatch): boolean {
  return (
    attributes.itemprop === 'name' || (flags & ElementFlag.authorName) !== 0 || PROFILE_LINK.test(attributes.href ?? '')
  );
}

/** Yields the elements that are marked as names. Adjacent elements of the same class are joined as co-authors. */
function* findMarkedNames(page: Page, elements: ElementMatch[]): Generator<string> {
  const named = elements.filter((element) => isNameElement(element) && getName(page, element));
  // Use the innermost element, because an ancestor may also contain a job title.
  const marked = named.filter((element, index) => (named[index + 1]?.position ?? Infinity) >= getEndPosition(element));
  for (const [index, first] of marked.entries()) {
    const names = [getName(page, first)];
    let end = getEndPosition(first);
    for (const next of marked.slice(index + 1)) {
      if (next.position > end + MAX_GAP_BETWEEN_NAMES) break;
      if (next.flags !== first.flags || next.attributes.class !== first.attributes.class) continue;
      names.push(getName(page, next));
      end = getEndPosition(next);
    }
    yield joinNames(names);
  }
}

function getEndPosition({ position, text }: ElementMatch): number {
  return position + text.trim().replace(/\s+/g, ' ').length - 1;
}

/** Yields the names in lines like "By Ann Lee". In an unmarked line the rest must pass `looksLikeNames`. */
function* findAttributions(page: Page, elements: ElementMatch[]): Generator<string | undefined> {
  for (const element of elements) {
    const text = getShortText(page, element);
    const isMarked = element.flags & (ElementFlag.byline | ElementFlag.postInfo | ElementFlag.date);
    const [, leadIn = '', rest] =
      (isMarked ? MARKED_ATTRIBUTION : ATTRIBUTION).exec(
        text.replace(/ ?\n\s*/g, ' | ').replace(/^(\S+) \| /, '$1 '),
      ) ?? [];
    const name = cleanAuthor(rest);
    const isCertain =
      (isMarked && /^by/i.test(leadIn) && !name?.includes(' ')) ||
      element.flags & ElementFlag.byline ||
      /[:：]|\S \S/.test(leadIn);
    yield name && (isCertain || looksLikeNames(name)) ? name : KOREAN_ATTRIBUTION.exec(text)?.[1];
  }
}

/** Yields names from bylines without a name element: properties, then links, then the whole text. */
function* findUnmarkedNames(page: Page, elements: ElementMatch[]): Generator<string> {
  const links = elements.filter(({ attributes: { href } }) => href !== undefined && !OTHER_LINK.test(href));
  const properties = elements.filter(({ attributes }) => attributes.itemprop);
  const containers = elements.filter(
    ({ flags, attributes }) => flags & ElementFlag.byline && attributes.href === undefined,
  );
  for (const element of new Set([...properties, ...links, ...containers])) yield getName(page, element) ?? '';
}

function isBriefByline({ flags, text }: ElementMatch): boolean {
  return (flags & ElementFlag.byline) !== 0 && text.length <= MAX_BRIEF_LENGTH;
}

/** An author box may be anywhere. It is used only if the page marks exactly one name. */
function findSoleMarkedName(page: Page): string[] {
  const marked = page.all('byline').filter((byline) => isNameElement(byline) && !(byline.flags & ElementFlag.foreign));
  const names = new Set(marked.flatMap((byline) => getName(page, byline) ?? []));
  return names.size === 1 ? [...names].filter(looksLikeNames) : [];
}
