import type { Preview } from '#contracts';
import type { HanForm } from './font-families.ts';
import {
  formatDuration,
  formatPublishedDay,
  isSameName,
  removeCutWord,
  removeRepeatedTitle,
  removeTagline,
} from './card-details.ts';
import { getDisplayHost } from './host.ts';
import { countMatches, selectHanForm, isRightToLeft, markPhraseEnds, markWordEnds } from './scripts.ts';

/** More than any layout can show. Truncating first bounds the cost of every later step. */
const MAX_LENGTH = 320;
const MAX_HOST_LENGTH = 38;
/** A generic combining mark that no font has together with its base character. Syriac has three of them. */
const UNATTACHABLE_MARK =
  /(?<![\u0300-\u036f]|[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\d]|\p{sc=Syriac}(?=\u0307|\u0308|\u0323))[\u0300-\u036f]+|(?!\u20e3)[\u20d0-\u20ff]/gu;
/** A grapheme must come from one font subset, and the sound marks are in another than their kana. */
const VOICED_HALF_WIDTH_KANA = /(?<![\uff66-\uff9f])[\uff66-\uff9d]+[\uff9e\uff9f][\uff66-\uff9f]*/g;
/** An Arabic vowel mark that was typed after a space. It would be drawn as a missing glyph. */
const STRAY_ARABIC_MARK = /(?=[\u064b-\u065f\u0670])(?<![\p{scx=Arabic}\p{scx=Syriac}])\p{M}+/gu;
/** These emoji are black, and invisible on a dark card. Their text forms take the text's color. */
const BLACK_EMOJI = /([©®™✔✖➕➖➗])\ufe0f?/g;
const TEXT_FORMS: Record<string, string> = { '✔': '✓', '✖': '×', '➕': '+', '➖': '−', '➗': '÷' };
const FILE_KINDS = new Map(
  Object.entries({ image: 'IMAGE', video: 'VIDEO', audio: 'AUDIO', pdf: 'PDF', file: 'FILE' }),
);

/** The sanitized text of a card. */
export interface CardText {
  title: string | null;
  description: string | null;
  siteName: string | null;
  host: string;
  /** The label of a link to a file, such as `PDF`. */
  fileKind: string | null;
  author: string | null;
  date: string | null;
  /** Set if the page has a video or audio. `duration` is formatted. */
  media: { duration: string | null } | null;
  rightToLeft: boolean;
  hanForm: HanForm;
}

export type FindMissing = (text: string, form: HanForm) => Set<string>;

let graphemes: Intl.Segmenter | undefined;

export function createCardText(preview: Preview, findMissing: FindMissing): CardText {
  const { media } = preview;
  const summary =
    preview.description &&
    removeRepeatedTitle(
      removeCutWord(sanitizeText(preview.description)),
      sanitizeText(preview.title),
      preview.siteName ?? '',
    );
  const fields = [
    preview.title,
    summary,
    preview.siteName && removeTagline(sanitizeText(preview.siteName)),
    preview.author,
    formatPublishedDay(preview),
  ].map(sanitizeText);
  const hanForm = selectHanForm(preview.language, fields.join(' '));
  const [title, description, siteName, author, date] = fields.map((text) =>
    removeMissingGlyphs(text, findMissing(text, hanForm)),
  );
  const host = getDisplayHost(preview.url);
  const isHost = (name: string) => [host, URL.parse(preview.url)?.hostname].includes(name.toLowerCase());
  // A person's name stays, even on a domain of that name.
  const isPublisher = (name: string) =>
    isSameName(name, siteName ?? '') || host.split('.').includes(name.toLowerCase());
  return {
    title: title ? markPhraseEnds(title) : null,
    description: description ?? null,
    siteName: siteName && !isHost(siteName) && !(title && isSameName(siteName, title)) ? siteName : null,
    // The end of a host identifies its owner, so a long one is truncated at its start.
    host: host.length > MAX_HOST_LENGTH ? `…${host.slice(1 - MAX_HOST_LENGTH)}` : host,
    fileKind: FILE_KINDS.get(preview.type ?? '') ?? null,
    author: author && !isHost(author) && !isPublisher(author) ? author : null,
    date: date ?? null,
    media: media && { duration: media.durationSeconds ? formatDuration(media.durationSeconds) : null },
    rightToLeft: isRightToLeft(title ?? description ?? ''),
    hanForm,
  };
}

/** Removes direction overrides and excess combining marks, makes sound marks drawable, and selects the emoji presentation. */
export function normalizeGlyphs(text: string): string {
  return text
    .toWellFormed()
    .replace(/[\u00ad\u202a-\u202e\u2066-\u2069\ufffd]|\u0488|\u0489|(?!\s)\p{Cc}/gu, '')
    .replace(VOICED_HALF_WIDTH_KANA, (run) => run.normalize('NFKC'))
    .normalize()
    .replace(/[\u3099\uff9e]/g, '゛')
    .replace(/[\u309a\uff9f]/g, '゜')
    .replace(BLACK_EMOJI, (_, sign: string) => TEXT_FORMS[sign] ?? sign)
    .replace(STRAY_ARABIC_MARK, '')
    .replace(UNATTACHABLE_MARK, '')
    .replace(/([\p{M}\p{Cf}]{8})[\p{M}\p{Cf}]+/gu, '$1')
    .replace(/([\u0300-\u036f]{3}|\p{Mn}{5})\p{Mn}+/gu, '$1')
    .replace(/([\u2300-\u2bff])(?<=\p{Emoji_Presentation})(?!\p{Variation_Selector}|\p{Emoji_Modifier})/gu, '$1\ufe0f');
}

/** Marks where a headline may and may not break. */
export function markLineBreaks(text: string): string {
  return markPhraseEnds(markWordEnds(bindPunctuation(text)));
}

/** One line of at most MAX_LENGTH characters. */
function sanitizeText(text: string | null): string {
  const line = normalizeGlyphs((text ?? '').slice(0, 4 * MAX_LENGTH).replace(/[\s\p{Cc}]+/gu, ' ')).trim();
  if (line.length <= MAX_LENGTH) return line;
  graphemes ??= new Intl.Segmenter();
  return `${line.slice(0, graphemes.segment(line).containing(MAX_LENGTH)!.index)}…`;
}

/** Leaves out a stray character that no font has, and the whole text if it is written in such characters. */
function removeMissingGlyphs(text: string, missing: Set<string>): string | undefined {
  const kept = missing.size === 0 ? text : [...text].filter((character) => !missing.has(character)).join('');
  const isMostlyMissing = missing.size > 0 && countMatches(kept, /\p{L}/gu) < 0.6 * countMatches(text, /\p{L}/gu);
  if (isMostlyMissing || !/[\p{L}\p{N}\p{S}\p{P}]/u.test(kept)) return undefined;
  return markWordEnds(bindPunctuation(kept.replace(/ {2,}/g, ' ').trim()));
}

/** A mark that stands between spaces, as a dash or a French colon does, stays on the line of its word. */
function bindPunctuation(text: string): string {
  return text.replace(/ (?=[-–—|·:;!?»%](?: |$))|(?<=(?:^| )«) /g, '\u00a0');
}
