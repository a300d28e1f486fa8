import { parseMonth } from './month.ts';

const FORMATS = [
  /(?<!\d)(?<year>\d{4}) ?[-/.年년] ?(?<month>\d\d?) ?[-/.月월] ?(?<day>\d\d?)(?!\d)/,
  /^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)(?=$|T|\d{4,6}$)/,
  /(?<!\d)(?<day>\d\d?)(?:st|nd|rd|th|er|[.º°])?[ /-]?(?:de |of )?(?<month>[^\s\d!-@]{3,12})\.?[,،]?[ /-]?(?:del? )?(?<year>\d{4})(?!\d)/i,
  /(?<![^\s!-@])(?<month>[^\s\d!-@]{3,12})\.? ?(?<day>\d\d?)(?:st|nd|rd|th)?(?: ?, ?|\.? )(?:[\d:]{8} \w{3,4} )?(?<year>\d{4})(?!\d)/i,
  /(?<!\d)(?<year>\d{4})(?:\. |-)(?<month>[^\s\d!-@]{3,12})\.?[ -](?<day>\d\d?)(?!\d)/,
  /(?<!\d)(?<day>\d\d?)[.-](?<month>[^\s\d!-@]{3,4})[.-](?<year>\d\d)(?![\d:])/,
  /(?<!\d)(?<day>\d\d?) tháng (?<month>\d\d?)(?:,| năm)? (?<year>\d{4})(?!\d)/i,
  /(?<![\d.])(?<first>\d\d?)(?<dot>\.) ?(?<second>\d\d?)\. ?(?<year>\d{4}|(?<! )\d\d)(?!\.?\d)/,
  /(?<![\d/])(?<first>\d\d?)[/-](?<second>\d\d?)[/-](?<year>\d{4}|(?<=\/)\d\d)(?![\d/])/,
];
/** Languages in which 21.05.03 means 2021-05-03. */
const YEAR_FIRST = /^(?:zh|ja|ko|hu)\b/;
const TIME =
  /^(?:T|,? (?:at |- )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\b\.? ?)?(?:(?:GMT|UTC)?([+-]\d\d):?(\d\d)?|(Z|GMT|UTC?|[ECMP][SD]T|CES?T|[JK]ST)\b)?/i;
// prettier-ignore
const ZONES: Record<string, string> = {
  Z: 'Z', GMT: 'Z', UT: 'Z', UTC: 'Z', CET: '+01:00', CEST: '+02:00', JST: '+09:00', KST: '+09:00',
  EDT: '-04:00', EST: '-05:00', CDT: '-05:00', MDT: '-06:00', MST: '-07:00', PDT: '-07:00', PST: '-08:00',
};
const MAX_TEXT_LENGTH = 300;

/** A date as ISO 8601. A numeric date such as 03/05/2020 has one value for each field order that is valid. */
export interface ParsedDate {
  /** One value, or the day-first value and then the month-first value. */
  values: string[];
  /** Set if the text is numeric and only one field order is valid, as in 25/05/2020. */
  order?: DateOrder | undefined;
  isDotted?: boolean;
}
export type DateOrder = 'dayFirst' | 'monthFirst';

/** Parses the first date in `value`. The result has a time and an offset only if `value` has them. */
export function parseDate(value: unknown, language: string | null): ParsedDate | null {
  if (typeof value !== 'string' && typeof value !== 'number') return null;
  const text = `${value}`.slice(0, MAX_TEXT_LENGTH).replace(/\s+/g, ' ').trim();
  if (/^1\d{9}(?:\d{3})?$/.test(text))
    return { values: [`${new Date(Number(text.slice(0, 10)) * 1000).toISOString().slice(0, 19)}Z`] };
  if (!/\d\d/.test(text)) return null;
  const matches = FORMATS.map((format) => format.exec(text)).filter((match) => match !== null);
  for (const match of matches.sort((a, b) => a.index - b.index)) {
    const date = parseDay(match.groups ?? {}, language);
    if (date.values.length === 0) continue;
    const time = parseTime(text.slice(match.index + match[0].length));
    const weekday = /\b(Sun|Mon|Tue|Wed|Thu|Fri|Sat)[a-z]*\.?,? $/.exec(text.slice(0, match.index))?.[1];
    const onWeekday = date.values.filter((day) => weekday && new Date(day).toUTCString().startsWith(weekday));
    return { ...date, values: (onWeekday.length > 0 ? onWeekday : date.values).map((day) => day + time) };
  }
  return null;
}

function parseDay(groups: Record<string, string | undefined>, language: string | null): ParsedDate {
  const { year = '', first, second, day = first ?? '', month = second ?? '', dot } = groups;
  if (year.length === 2 && YEAR_FIRST.test(language ?? '')) return { values: formatDay(day, month, year, language) };
  const dayFirst = formatDay(year, month, day, language);
  if (!first || Number(first) === Number(second)) return { values: dayFirst };
  const values = [...dayFirst, ...formatDay(year, day, month, language)];
  const order = values.length > 1 ? undefined : dayFirst.length > 0 ? 'dayFirst' : 'monthFirst';
  return { values, order, isDotted: dot !== undefined };
}

/** Returns `[YYYY-MM-DD]`, or an empty array for an invalid day. */
function formatDay(year: string, month: string, day: string, language: string | null): string[] {
  if (year.length === 2) year = (Number(year) < 70 ? '20' : '19') + year;
  const iso = `${year}-${padTwoDigits(Number(month) || parseMonth(month, language))}-${padTwoDigits(day)}`;
  // The Unix epoch is what templates print for an unset date.
  const isPlausible = Number(year) > 1900 && Number(year) < 2100 && iso !== '1970-01-01' && iso !== '1969-12-31';
  return isPlausible && new Date(iso).getUTCDate() === Number(day) ? [iso] : [];
}

function parseTime(text: string): string {
  const [, hours, minutes, seconds = '00', meridiem, offsetHours, offsetMinutes = '00', zone = ''] =
    TIME.exec(text) ?? [];
  if (!hours) return '';
  const hour = meridiem ? (Number(hours) % 12) + (meridiem.toLowerCase() === 'p' ? 12 : 0) : hours;
  const offset = offsetHours ? `${offsetHours}:${offsetMinutes}` : (ZONES[zone.toUpperCase()] ?? '');
  const time = `T${padTwoDigits(hour)}:${minutes}:${seconds}${offset}`;
  return Number(hour) < 24 && Date.parse(`2000-01-01${time}`) ? time : '';
}

function padTwoDigits(value: number | string): string {
  return `${value}`.padStart(2, '0');
}
