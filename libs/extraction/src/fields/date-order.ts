import type { Page } from '../page.ts';
import { type DateOrder, parseDate, type ParsedDate } from '../values/date.ts';
import { getModificationDates } from './excluded-dates.ts';

const MONTH_FIRST_LOCALE = /^(?:en-(?:US|PH)|fil)\b/;
/** Locales that use both field orders, or that put the year first. */
const AMBIGUOUS_LOCALE = /^(?:en|en-CA|es-(?:US|PR|PA))$|^(?:zh|ja|ko|hu|mn)\b/;
/** Country domains of day-first regions that are not sold as generic domains. */
const DAY_FIRST_DOMAIN =
  /\.(?:uk|ie|au|nz|in|de|at|ch|fr|be|nl|lu|es|pt|br|it|pl|cz|sk|si|hr|ro|bg|gr|dk|no|fi|ru|ua|tr|ar|mx|cl)$/;

/** Selects a value of an ambiguous numeric `date`, or returns null if neither the page nor its region decides. */
export function resolveAmbiguousDate(page: Page, date: ParsedDate, language: string | null): string | null {
  const otherDates = getDateTexts(page).flatMap((text) => parseDate(text, language) ?? []);
  const exactDays = otherDates.flatMap(({ values }) => (values.length === 1 ? values[0]!.slice(0, 10) : []));
  const confirmed = date.values.filter(
    (value) =>
      exactDays.includes(value.slice(0, 10)) || page.url.includes(`/${value.slice(0, 4)}/${value.slice(5, 7)}/`),
  );
  if (confirmed.length === 1) return confirmed[0]!;
  const orders = new Set(otherDates.flatMap(({ order }) => order ?? []));
  if (orders.size > 1) return null;
  const [order = getRegionalOrder(page, date, language)] = orders;
  return order ? date.values[order === 'dayFirst' ? 0 : 1]! : null;
}

function getDateTexts(page: Page): unknown[] {
  return [
    ...getModificationDates(page),
    ...page.all('date').map(({ attributes }) => attributes.datetime),
    ...page.texts('date'),
    ...page.texts('note'),
  ];
}

function getRegionalOrder(page: Page, { isDotted }: ParsedDate, language: string | null): DateOrder | undefined {
  const openGraphLocale = page.meta('og:locale')[0]?.trim().replace('_', '-');
  const locale = language && openGraphLocale?.startsWith(`${language}-`) ? openGraphLocale : (language ?? 'en');
  const isMonthFirst = MONTH_FIRST_LOCALE.test(locale);
  if (!isMonthFirst && !AMBIGUOUS_LOCALE.test(locale)) return 'dayFirst';
  // Many themes declare en-US on every site, so a day-first domain or dotted format contradicts it.
  const isDayFirstDomain = DAY_FIRST_DOMAIN.test(URL.parse(page.url)?.hostname ?? '');
  if (isDayFirstDomain) return isMonthFirst && !isDotted ? undefined : 'dayFirst';
  return isMonthFirst && !isDotted ? 'monthFirst' : undefined;
}
