import type { HanForm } from './font-families.ts';

const RIGHT_TO_LEFT = createScriptPattern('Arabic Hebrew Syriac Thaana Nko Adlam');
const WIDE = /[\p{sc=Han}\p{sc=Hangul}\u3000-\u30ff\uff01-\uff60\p{Emoji_Presentation}]/gu;
const TALL = createScriptPattern(
  'Arabic Syriac Thaana Thai Lao Devanagari Bengali Tamil Gujarati Gurmukhi Oriya Malayalam Sinhala Meetei_Mayek',
);
/** These scripts stack consonants below the baseline. */
const STACKED = createScriptPattern('Khmer Myanmar Tibetan Telugu Kannada');
const BROAD = createScriptPattern('Tamil Malayalam Sinhala Telugu Kannada Myanmar');
const SEMI_BROAD = createScriptPattern('Khmer Georgian Armenian Ethiopic Cherokee Canadian_Aboriginal Tifinagh Oriya');
/** A run in a script that has no spaces between words, and whose words ICU finds with a dictionary. */
const UNSPACED_RUN = new RegExp(`${createScriptPattern('Thai Lao Khmer Myanmar').source}{2,}`, 'gu');
const HANGUL = /\p{sc=Hangul}/u;
/** Common characters that exist in traditional Chinese only. */
const TRADITIONAL = /[們這個來為說國會對與學經發體灣臺關點麼還實將從應]/u;

const PHRASE_END = '\u200b';

let wordSegmenter: Intl.Segmenter | undefined;

function createScriptPattern(scripts: string): RegExp {
  return new RegExp(`[${scripts.replace(/(\w+) ?/g, '\\p{sc=$1}')}]`, 'gu');
}

export const countMatches = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

/** Decided by the proportion of letters, not by the first: an Arabic headline can start with a Latin brand name. */
export function isRightToLeft(text: string): boolean {
  const letters = countMatches(text, RIGHT_TO_LEFT);
  return letters > 0 && letters >= 0.35 * countMatches(text, /\p{L}/gu);
}

/** Selects the regional glyph forms of Han characters, by `language` or else by `text`. */
export function selectHanForm(language: string | null, text: string): HanForm {
  const tag = language?.toLowerCase() ?? '';
  if (/^ja\b/.test(tag)) return 'jp';
  if (/^ko\b/.test(tag)) return 'kr';
  if (/^zh\b.*\bhans\b|^zh.(cn|sg)\b/.test(tag)) return 'sc';
  if (/^zh\b.*\b(hant|tw|hk|mo)\b|^yue\b/.test(tag)) return 'tc';
  if (/[ぁ-ゖァ-ヺ]/u.test(text)) return 'jp';
  if (HANGUL.test(text)) return 'kr';
  return TRADITIONAL.test(text) ? 'tc' : 'sc';
}

/** The approximate width of `text` on one line, in ems of bold type. */
export function estimateWidthInEms(text: string): number {
  const narrow = countMatches(text, /[ ijlt.,:;'’|!]/g);
  const broad = countMatches(text, /[\p{Lu}mw]/gu);
  return (
    0.58 * (text.length - countMatches(text, /[\p{Mn}\p{Cf}]|(?<=\u17d2)./gu)) -
    0.3 * narrow +
    0.15 * broad +
    0.42 * countMatches(text, WIDE) +
    0.25 * countMatches(text.replace(/\p{Mn}/gu, ''), BROAD) +
    0.12 * countMatches(text, SEMI_BROAD) -
    0.04 * countMatches(text, RIGHT_TO_LEFT)
  );
}

/** The line height, in ems, that stacked marks and full-height characters need beyond that of Latin. */
export function getExtraLeading(text: string): number {
  if (countMatches(text, STACKED) > 0) return 0.44;
  if (countMatches(text, TALL) > 0) return 0.24;
  return countMatches(text, WIDE) > 3 ? 0.1 : 0;
}

/** `keep-all` limits breaks to spaces in Korean, and to the U+200B of `markPhraseEnds` in Chinese and Japanese. */
export function getWordBreak(text: string): 'keep-all' | 'normal' {
  const hasHan = /[\p{sc=Han}ぁ-ヺ]/u.test(text);
  const isKorean = countMatches(text, /\p{sc=Hangul}/gu) > countMatches(text, /[\p{sc=Han}ぁ-ヺ]/gu);
  return isKorean || (hasHan && text.includes(PHRASE_END)) ? 'keep-all' : 'normal';
}

/** Inserts U+200B between the words of a Chinese or Japanese title, but not before a particle. */
export function markPhraseEnds(title: string): string {
  if (!/[\p{sc=Han}ぁ-ヺ]{4}/u.test(title)) return title;
  let marked = '';
  let phrase = 0;
  for (const word of segmentWords(title)) {
    const isAttached = (/^[ぁ-ゖ]|^[的了]$/u.test(word) && phrase < 8) || (word.length === 1 && phrase < 3);
    const breaks = !isAttached && /^\p{L}/u.test(word) && /\p{L}$/u.test(marked.slice(-2));
    phrase = /^\p{L}/u.test(word) ? (breaks ? 0 : phrase) + word.length : 0;
    marked += breaks ? PHRASE_END + word : word;
  }
  return marked;
}

/** Inserts U+200B between the words of scripts without spaces, which takumi does not segment. */
export function markWordEnds(text: string): string {
  return text.replace(UNSPACED_RUN, (run) =>
    segmentWords(run).reduce((marked, word) => marked + (/^\p{L}/u.test(word) ? PHRASE_END : '') + word),
  );
}

function segmentWords(text: string): string[] {
  wordSegmenter ??= new Intl.Segmenter('en', { granularity: 'word' });
  return Array.from(wordSegmenter.segment(text), ({ segment }) => segment);
}
