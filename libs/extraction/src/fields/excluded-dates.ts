import { memoizeByPage, type Page } from '../page.ts';
import type { ElementMatch } from '../scan/candidates.ts';
import { ElementFlag } from '../scan/element-flags.ts';
import { parseDate } from '../values/date.ts';
import { MODIFIED_LABEL, PUBLISHED_LABEL, RELEASE_LABEL, SUBJECT_DATE_LABEL } from '../values/date-labels.ts';

/** An unlabeled date before the web is a date in the text, not the date of the page. */
export const FIRST_WEB_YEAR = 1991;
export const MIN_PROSE_BYTES = 120;
export const MAX_DATE_LINE_BYTES = 400;
const GENERIC_DATE_LABEL = /^\W*(?:date|data|fecha|created|дата|日期|日付|날짜)\W*$/i;
const PAGE_DATE_PROPERTY = /publi|created|issued|posted|upload|^(?:dc\w*:)?date$/i;
const ENDS_IN_RELEASE_LABEL = new RegExp(`(?:${RELEASE_LABEL.source})(?: on)?[\\s:：]*$`, 'i');

/** The visible dates that are not the page's publication date. */
export const getExcludedDates = memoizeByPage((page) =>
  [...page.all('date'), ...page.all('note')].filter(
    (element) => isModified(page, element) || isReleaseDate(page, element) || isSubjectDate(page, element),
  ),
);

export function getModificationDates(page: Page): unknown[] {
  return [...page.meta('article:modified_time', 'og:updated_time'), ...page.jsonLd.getSubjectValues('dateModified')];
}

/** Whether the first date in `element` is the release of a product or a film. */
function isReleaseDate(page: Page, element: ElementMatch): boolean {
  const { flags, label, text } = element;
  if (text.length > MAX_DATE_LINE_BYTES) return false;
  const [before = ''] = page.text(element).split(/\d/, 1);
  if (RELEASE_LABEL.test(before)) return true;
  if (flags & ElementFlag.releasedItem) return !(flags & (ElementFlag.published | ElementFlag.inByline));
  if (!label || PUBLISHED_LABEL.test(before)) return false;
  const index = page.decode(label.text).search(ENDS_IN_RELEASE_LABEL);
  // A heading such as "Version 2 released" is a headline, not a label.
  return label.flags & ElementFlag.inHeading ? index === 0 : index >= 0;
}

/** Whether the first date in `element` is marked or labeled as a modification date. */
function isModified(page: Page, element: ElementMatch): boolean {
  const { flags, attributes, text } = element;
  if (attributes.itemprop === 'dateModified' || (flags & ElementFlag.modified && !(flags & ElementFlag.published)))
    return true;
  if (text.length > 80) return false;
  const [before = '', after] = page.text(element).split(MODIFIED_LABEL);
  if (after !== undefined) return !/\d/.test(before);
  if (flags & ElementFlag.published || PUBLISHED_LABEL.test(before)) return false;
  const label = element.label && !(element.label.flags & ElementFlag.inHeading) ? page.decode(element.label.text) : '';
  const [, ...afterLabel] = label.split(MODIFIED_LABEL);
  return afterLabel.length > 0 && /^\D{0,10}$/.test(afterLabel.at(-1)!);
}

/** Whether `element` dates the page's subject: a birth, an event, a row of a fact table. */
function isSubjectDate(page: Page, element: ElementMatch): boolean {
  const { attributes, flags, position, label } = element;
  if (element.text.length > MAX_DATE_LINE_BYTES || flags & (ElementFlag.published | ElementFlag.postInfo)) return false;
  const [labelText, text] = [page.decode(label?.text), page.text(element)];
  const property = attributes.itemprop ?? attributes.property;
  if (property && /date/i.test(property)) return !PAGE_DATE_PROPERTY.test(property);
  if (PUBLISHED_LABEL.test(labelText + text)) return false;
  const labelFlags = label?.flags ?? 0;
  if (labelFlags & ElementFlag.fieldName) return !GENERIC_DATE_LABEL.test(labelText);
  if (SUBJECT_DATE_LABEL.test(`${labelFlags & ElementFlag.inHeading ? '' : labelText} ${text}`)) return true;
  if (Number(parseDate(attributes.datetime ?? text, null)?.values[0]?.slice(0, 4)) < FIRST_WEB_YEAR) return true;
  const isInside = ({ position: start, text: prose }: ElementMatch) =>
    prose.length >= MIN_PROSE_BYTES &&
    position > start &&
    position < start + prose.length / 2 &&
    /\.\s*$/.test(prose.slice(-4));
  return page.all('paragraph').some(isInside);
}
