import { decodeHTMLStrict } from 'entities/decode';
import { STRAY_SELECTOR } from '#contracts';
import { stripMarkup } from './markup.ts';

export const MAX_LENGTH = { title: 300, description: 500, name: 150, alt: 300 };

const SPACE = /[\s\u0085]+/g;
/** Control characters, soft hyphens and bidi overrides, which allow spoofing. Joiners and marks are kept. */
const INVISIBLE = /(?![\s\u0085])\p{Cc}|[\u00ad\u200b\u202a-\u202e\u2066-\u2069\ufeff\ufff9-\ufffb]|\p{NChar}/gu;
const NOT_PRINTABLE_ASCII = /[^ -~]/;
const EXCESS_MARKS = /(\p{M}{8})\p{M}+/gu;
const VISIBLE = /[^\p{Z}\p{C}\p{M}\ufffd]/u;
/** Output of a template whose variable is unset. */
const PLACEHOLDER = /^(?:undefined|null|\[object Object\]|\{\{.*\}\}|\$\{.*\}|%[%\w]+%)$/;

let graphemes: Intl.Segmenter | undefined;

/** Returns `value` as one line of plain text of at most `maxLength` UTF-16 units, or null if it is blank. */
export function cleanText(value: unknown, maxLength: number): string | null {
  if (typeof value !== 'string') return null;
  // Many sites escape text twice.
  const unescaped = decodeHTMLStrict(decodeHTMLStrict(value.trimStart().slice(0, maxLength * 8)));
  const text = removeInvisible(stripMarkup(unescaped)).replace(SPACE, ' ').trim();
  const short = truncate(text, maxLength);
  return VISIBLE.test(short) && !PLACEHOLDER.test(short) ? short : null;
}

function removeInvisible(text: string): string {
  if (!NOT_PRINTABLE_ASCII.test(text)) return text;
  return text.toWellFormed().replace(INVISIBLE, '').replace(STRAY_SELECTOR, '').replace(EXCESS_MARKS, '$1');
}

function truncate(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  graphemes ??= new Intl.Segmenter();
  const firstCut = graphemes.segment(text.slice(0, maxLength + 2)).containing(maxLength - 1);
  return `${text.slice(0, firstCut?.index).trimEnd()}…`;
}

/** Reduces `text` to lowercase letters and digits, for comparison. */
export function foldText(text: string): string {
  if (!NOT_PRINTABLE_ASCII.test(text)) return text.toLowerCase().replace(/[^a-z\d]+/g, '');
  return text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, '');
}
