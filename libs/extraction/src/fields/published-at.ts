import type { Page } from '../page.ts';
import {
  createRule,
  fromBody,
  fromJsonLd,
  fromMeta,
  fromMetaNames,
  fromMicrodata,
  headFirst,
  type Match,
  type Rule,
} from '../rule.ts';
import type { ElementMatch } from '../scan/candidates.ts';
import { ElementFlag } from '../scan/element-flags.ts';
import { parseDate } from '../values/date.ts';
import { MODIFIED_LABEL, PUBLISHED_LABEL, RELEASED_TYPE, SUBJECT_DATE_LABEL } from '../values/date-labels.ts';
import { resolveAmbiguousDate } from './date-order.ts';
import {
  FIRST_WEB_YEAR,
  getExcludedDates,
  getModificationDates,
  MAX_DATE_LINE_BYTES,
  MIN_PROSE_BYTES,
} from './excluded-dates.ts';
import { filterInContentAside, filterNearHeadline } from './near-headline.ts';
import { extractType } from './type.ts';

const PUBLISHED_NAME =
  /pub(?:lish(?:ed)?|lication)?[-_.:]?(?:date|time|at)|date[-_.:]?(?:published|created|issued)|(?:creation|release|display)[-_.]?date|[-_.:](?:date|published|created|issued)$|^(?:created|published|issued|dateposted|pdate)$/;
const MODIFIED_NAME = /modif|updat|expir|revis|last|end|current|start|event|comment|cache/;
const PRODUCT_TAG = /^(?:og:)?(?:product|books?|music):/;
/** Values of `og:type` for which a release tag dates the page itself. */
const SELF_RELEASED_TYPE = /^(?:article|video(?:\.other|\.episode)?)$/;
const DATES_IN_PATH = [
  /[/_-]((?:19|20)\d\d)[/_-](\d\d?|[a-z]{3})[/_-](\d\d?)(?=[/_.-]|$)/,
  /\/(20[0-3]\d)\/?([01]\d)\/?([0-3]\d)(?=[/_-])/,
  /[a-z][_-](20[0-3]\d)([01]\d)([0-3]\d)(?=[/_.-]|$)/i,
];
/** The start of a news report or a press release: "OSLO, May 3, 2020 /Agency/ -- ". */
const DATELINE = /^\s*([^\n]{0,60}?\d{4})\)?(?: ?[/(][^/()]{1,30}[/)])? ?(?:--|[–—]|- )/;
const MAX_DATE_TAGS = 8;
/** Positions do not count the blanks between elements, and texts do. */
const POSITION_TOLERANCE = 4;
const DAY_MS = 86_400_000;
const MAX_FAR_NOTE_BYTES = 80;
const MAX_UNLABELED_DATES = 3;

const PUBLISHED_TAGS: Rule[] = [
  fromMeta('article:published_time', 'og:article:published_time', 'og:published_time'),
  fromJsonLd('datePublished', RELEASED_TYPE),
  fromMicrodata('datePublished'),
];
const DECLARED_DATE = headFirst(
  ...PUBLISHED_TAGS,
  fromMeta('dc.date.issued', 'dc.issued', 'citation_publication_date', 'citation_date', 'dc.created'),
  fromMetaNames((page) =>
    [...page.candidates.metas.keys()].filter((name) => isPublishedTag(page, name)).slice(0, MAX_DATE_TAGS),
  ),
  ...['uploadDate', 'dateCreated', 'datePosted'].flatMap((name) => [
    fromJsonLd(name, RELEASED_TYPE),
    fromMicrodata(name),
  ]),
);
const fromVisibleDates = (select: (page: Page) => readonly ElementMatch[]) =>
  fromBody((page) => findVisibleDates(page, select(page)));
const RULES: Rule[] = [
  ...DECLARED_DATE,
  fromMeta('dc.date', 'date'),
  fromVisibleDates((page) =>
    filterNearHeadline(page, page.all('date'))
      .filter((date) => date.flags & ElementFlag.published && isOutsideTeaser(date))
      .slice(0, 2),
  ),
  createRule('URL', (page) => findDatesInPath(page.url)),
  fromVisibleDates((page) =>
    filterNearHeadline(page, [...page.all('date'), ...page.all('byline'), ...page.all('note')], 'close'),
  ),
  fromVisibleDates((page) =>
    filterNearHeadline(page, [...page.all('date'), ...page.all('byline')]).filter(isOutsideTeaser),
  ),
  createRule('link rel=canonical', (page) =>
    page.links('canonical').flatMap(({ href }) => findDatesInPath(page.decode(href))),
  ),
  createRule('og:url', (page) => page.meta('og:url').flatMap(findDatesInPath)),
  fromVisibleDates((page) => filterInContentAside(page, page.all('date')).filter(isOutsideTeaser)),
  fromBody(findDateline),
  fromVisibleDates(findDistantNotes),
  fromBody(findHentryDates),
];
const FIRST_VISIBLE_DATES = fromBody((page) =>
  findVisibleDates(page, filterNearHeadline(page, page.all('date'), 'close')).take(2),
);

export function extractPublishedAt(page: Page, language: string | null): Match | null {
  const match = page.findMatch(RULES, (candidate) => parseDate(candidate, language));
  if (!match) return null;
  const { value: date, source } = match;
  if (date.values.length > 1) {
    const value = resolveAmbiguousDate(page, date, language);
    return findDeclaredDate(page) ?? (value ? { value, source } : null);
  }
  const value = date.values[0]!;
  return (isModificationDay(page, value) && findOriginalDate(page, value, language)) || { value, source };
}

/** Some sites overwrite one date tag at every edit, and keep the original date in another tag or in the byline. */
function findOriginalDate(page: Page, modifiedAt: string, language: string | null): Match | null {
  const hasPublishedTag = PUBLISHED_TAGS.some((rule) => [...rule.find(page)].length > 0);
  return page.findMatch(hasPublishedTag ? PUBLISHED_TAGS : [FIRST_VISIBLE_DATES], (candidate) => {
    const [value = '', alternative] = parseDate(candidate, language)?.values ?? [];
    return !alternative && Date.parse(value) < Date.parse(modifiedAt) - 2 * DAY_MS ? value : null;
  });
}

function isModificationDay(page: Page, text: string): boolean {
  const getDay = (value: unknown) => parseDate(value, null)?.values[0]?.slice(0, 10);
  const [modified] = getModificationDates(page);
  return modified !== undefined && getDay(modified) === getDay(text);
}

/** The first unambiguous publication date in the page's tags. */
export function findDeclaredDate(page: Page): Match | null {
  return page.findMatch(DECLARED_DATE, (candidate) => {
    const values = parseDate(candidate, null)?.values;
    return values?.length === 1 ? values[0]! : null;
  });
}

function isPublishedTag(page: Page, name: string): boolean {
  if (name === 'dc.date' || !PUBLISHED_NAME.test(name) || MODIFIED_NAME.test(name) || PRODUCT_TAG.test(name))
    return false;
  return !/(?<!press.?)release/.test(name) || SELF_RELEASED_TYPE.test(extractType(page)?.value ?? '');
}

function* findVisibleDates(page: Page, elements: readonly ElementMatch[]): Generator<string> {
  const excluded = getExcludedDates(page);
  for (const element of elements) {
    const { attributes, text, position, flags } = element;
    const isWithin = (outer: ElementMatch) =>
      position >= outer.position && position < outer.position + outer.text.trim().length - POSITION_TOLERANCE;
    if (text.length > MAX_DATE_LINE_BYTES || excluded.some(isWithin) || excluded.includes(element)) continue;
    yield page.decode(attributes.datetime ?? attributes.content ?? attributes.title);
    const [line = ''] = page.text(element).split(MODIFIED_LABEL);
    if (flags & ElementFlag.date || !isSentence(line)) yield line;
  }
}

function isOutsideTeaser({ flags }: ElementMatch): boolean {
  return !(flags & ElementFlag.linkedBlock);
}

function findDateline(page: Page): string[] {
  const [lead] = filterNearHeadline(page, page.all('paragraph'), 'close').filter(
    ({ text }) => text.length >= MIN_PROSE_BYTES,
  );
  const dateline = (lead && DATELINE.exec(page.text(lead))?.[1]) ?? '';
  const year = Number(dateline.slice(-4));
  // A run of lowercase words is a sentence that mentions a date.
  const isProse = /(?:^| )\p{Ll}{3,} \p{Ll}+ /u.test(dateline);
  return year < FIRST_WEB_YEAR || isProse || MODIFIED_LABEL.test(dateline) || SUBJECT_DATE_LABEL.test(dateline)
    ? []
    : [dateline];
}

/** hAtom requires the class `updated`, so themes that show one unlabeled date put it on the publication date. */
function findHentryDates(page: Page): string[] {
  const elements = page.all('date');
  return [...filterNearHeadline(page, elements, 'close'), ...filterInContentAside(page, elements)]
    .filter(
      (element) =>
        element.flags & (ElementFlag.inByline | ElementFlag.postInfo) &&
        !(element.flags & (ElementFlag.hidden | ElementFlag.linkedBlock)) &&
        /(?:^| )updated(?: |$)/.test(element.attributes.class ?? '') &&
        element.attributes.itemprop !== 'dateModified' &&
        !MODIFIED_LABEL.test(page.decode(element.label?.text) + page.text(element)),
    )
    .slice(0, 1)
    .map((element) => page.decode(element.attributes.datetime) || page.text(element))
    .filter((text) => !isModificationDay(page, text));
}

/** Far from the headline, unlabeled dates count only if there are few. Many are a list or a table. */
function findDistantNotes(page: Page): ElementMatch[] {
  const notes = filterNearHeadline(page, page.all('note')).filter(
    (note) => isOutsideTeaser(note) && /\d\d/.test(note.text),
  );
  const labeled = notes.filter((note) => PUBLISHED_LABEL.test(page.text(note).split(/\d/)[0] ?? ''));
  const dated = notes.filter((note) => parseDate(page.text(note), null));
  const brief = dated.length > MAX_UNLABELED_DATES ? [] : dated.filter(({ text }) => text.length <= MAX_FAR_NOTE_BYTES);
  return [...labeled, ...brief];
}

/** A date inside a sentence is not the publication date. */
function isSentence(line: string): boolean {
  return /\p{Ll}{2}\s+\p{Ll}+\s+\p{Ll}+\s+\p{Ll}+\s+\p{Ll}{2}.*[.!?:]\s*$/u.test(line);
}

function findDatesInPath(url: string): string[] {
  const path = URL.parse(url, 'http://host')?.pathname ?? '';
  return DATES_IN_PATH.flatMap((pattern) => {
    const [, year, month = '', day] = pattern.exec(path) ?? [];
    return year ? [Number(month) ? `${year}-${month}-${day}` : `${day} ${month} ${year}`] : [];
  });
}
