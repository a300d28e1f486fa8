import colorString from 'color-string';
import { filters, type FilterImplOptions, type Liquid, toValue } from 'liquidjs';
import { formatHexColor, getContrastRatio } from '../../../rendering/src/color.ts';
import { estimateWidthInEms, getExtraLeading, isRightToLeft } from '../../../rendering/src/text/scripts.ts';
import { LINE_SEPARATOR } from './markup.ts';

type FilterHandler = Extract<FilterImplOptions, (...args: never) => unknown>;

const MONTH = String.raw`(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`;
const YEAR_FIRST_DATE = String.raw`\d{4}[-/.] ?\d\d?[-/.] ?\d\d?\.?`;
const MONTH_NAME_DATE = String.raw`([a-z]+,? )?(${MONTH} \d\d?|\d\d? ${MONTH}),? \d{4}`;
const TIME = String.raw`[T, ]+\d\d?:[\d:.]+( ?[ap]m)?( ?(Z|GMT|UTC|[+-]\d\d:?\d\d)){0,2}`;
const UNAMBIGUOUS_DATE = new RegExp(
  String.raw`^(now|today|\d{9,10}(\.\d+)?|(${YEAR_FIRST_DATE}|${MONTH_NAME_DATE})(${TIME})?)$`,
  'i',
);
const EPOCH_MILLISECONDS = /^\d{12,13}$/;

const toText = (value: unknown) => `${(toValue(value) as string | undefined) ?? ''}`;

/** `Date` guesses: it parses 05.03.2024 as May 3, and "Week 12" as December 2001. Such a value stays as it is. */
function rejectAmbiguousDates(formatDate: FilterHandler): FilterHandler {
  return function (value: unknown, ...args: unknown[]): unknown {
    const text = toText(value).trim();
    if (EPOCH_MILLISECONDS.test(text)) return formatDate.call(this, Number(text) / 1000, ...args);
    return UNAMBIGUOUS_DATE.test(text) ? formatDate.call(this, Number(text) || text, ...args) : value;
  };
}

function getContrastColor(background: string): string {
  const [red = 0, green = 0, blue = 0] = colorString.get.rgb(background.trim().toLowerCase()) ?? [];
  return getContrastRatio(formatHexColor([red, green, blue]), '#ffffff') < 3 ? '#111' : '#fff';
}

export function registerFilters(liquid: Liquid): void {
  liquid.registerFilter('text_width', (value) => estimateWidthInEms(toText(value)));
  liquid.registerFilter('direction', (value) => (isRightToLeft(toText(value)) ? 'rtl' : 'ltr'));
  liquid.registerFilter('line_height', (value) => (1.14 + getExtraLeading(toText(value))).toFixed(2));
  liquid.registerFilter('contrast_color', (value) => getContrastColor(toText(value)));

  // A value is never parsed as HTML, so the entities and tags of Liquid's own versions would be visible.
  for (const name of ['escape', 'escape_once', 'xml_escape']) liquid.registerFilter(name, toText);
  liquid.registerFilter('newline_to_br', (value) => toText(value).replace(/\r\n?|\n/g, LINE_SEPARATOR));

  for (const [name, filter] of Object.entries(filters)) {
    if (name.startsWith('date')) liquid.registerFilter(name, rejectAmbiguousDates(filter as FilterHandler));
  }
}
