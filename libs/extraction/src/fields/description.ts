import { headFirst, meta, type Page, type Rule } from '../page.ts';
import { ElementFlag } from '../scan/element-flags.ts';
import { cleanText, foldText, MAX_LENGTH } from '../values/text.ts';

const FULL_PARAGRAPH_BYTES = 80;
/** A shorter sentence counts too if it opens the text, right under the headline. */
const OPENING_BYTES = 50;
const MAX_TEASER_LENGTH = 40;
const MIN_SUMMARY_LENGTH = 100;
/** Sites cut the start of their text at about this length, often in mid-word. */
const USUAL_CUT_LENGTH = 150;
const FOOTNOTE_MARK = /(?<=\S)\[(?:\d{1,3}|[a-z])\]/g;
const SENTENCE_END = /[.!?…。！？؟।:]["'”’»)\]]?(?:\s|$|\[)|[。！？]|\p{sc=Thai}/u;
const ONLY_A_BYLINE = /^(?:By|Par|Von|Por)(?: \p{Lu}\S+){2,3}(?: \([^)]*\))?$/u;
const BOILERPLATE =
  /\b(?:uses?|using|verwende[nt]|nutz(?:t|en)|utilis\w+|accept) .{0,30}cookies|enable javascript|javascript (?:is|must|to run)|requires javascript|your browser|all rights reserved|^(?:©|copyright |posted (?:on|by|in) |published |by \S+ \S+ (?:on|\|))/i;

export const DECLARED_DESCRIPTION: Rule[] = [
  meta('og:description', 'twitter:description'),
  ...headFirst(
    (page) => page.jsonLd.getSubjectValues('description'),
    meta('description', 'dc.description', 'dc.abstract', 'citation_abstract'),
    (page) => page.microdata('description'),
  ),
];
const RULES = [...DECLARED_DESCRIPTION, findLeadParagraphs];

export function extractDescription(page: Page, title: string | null): string | null {
  const repeatsTitle = (text: string) =>
    title !== null && text.length < title.length * 2 && foldText(text) === foldText(title);
  const cleanIfInformative = (candidate: unknown) => {
    const text = cleanDescription(candidate);
    return text && !repeatsTitle(text) && !ONLY_A_BYLINE.test(text) ? text : null;
  };
  const description =
    page.findFirst(RULES, cleanIfInformative) ?? page.findFirst(DECLARED_DESCRIPTION, cleanDescription);
  return description && (findUntruncated(page, description) ?? findConfirmedSummary(page, description) ?? description);
}

/** Sites cut the text for one tag and give the whole of it in another. */
function findUntruncated(page: Page, description: string): string | null {
  const fragment = description.replace(/\s*\[?(?:…|\.{3})\]?$/, '');
  if (fragment === description) return null;
  return page.head.findFirst(DECLARED_DESCRIPTION, (candidate) => {
    const text = cleanDescription(candidate);
    return text?.startsWith(fragment) && text.length > description.length ? text : null;
  });
}

/** A teaser of a few words, or a text that breaks off, gives way to a whole summary that the head states twice. */
function findConfirmedSummary(page: Page, description: string): string | null {
  const isCompleteSentence = (text: string) => /(?<!\.)[.!?。！？]["'”’»)]?$/.test(text);
  const isTruncated = description.length >= USUAL_CUT_LENGTH && !isCompleteSentence(description);
  if (!isTruncated && description.length > MAX_TEASER_LENGTH) return null;
  const summary = cleanDescription(page.head.meta('description')[0]);
  if (!summary || summary.length < MIN_SUMMARY_LENGTH || !isCompleteSentence(summary)) return null;
  return summary === cleanDescription(page.head.jsonLd.getSubjectValues('description')[0]) ? summary : null;
}

export function cleanDescription(candidate: unknown): string | null {
  const text = cleanText(candidate, MAX_LENGTH.description);
  return text && /[^.…\s-]/.test(text) ? text : null;
}

/** Full paragraphs of the content come first, then those after the headline, then any sentence. */
function* findLeadParagraphs(page: Page): Generator<string> {
  const start = page.contentStart;
  const all = page.all('paragraph');
  const opening = page.headline ? start + page.headline.text.length : -1;
  const full = all.filter(
    ({ text, position }) =>
      text.length >= (position >= start && position <= opening ? OPENING_BYTES : FULL_PARAGRAPH_BYTES),
  );
  const following = full.filter(({ position }) => position >= start);
  for (const paragraph of new Set([
    ...following.filter(({ flags }) => flags & ElementFlag.main),
    ...following,
    ...full,
    ...all,
  ])) {
    const text = page.text(paragraph).replace(FOOTNOTE_MARK, '');
    if ((SENTENCE_END.test(text) || text.length > 150) && !BOILERPLATE.test(text.trim().slice(0, 300))) yield text;
  }
}
