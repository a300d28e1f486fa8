import { LRUCache } from 'lru-cache';
import type { Preview } from '#contracts';

/** A description must add this many letters and digits to the title and the site's name. */
const MIN_NEW_LENGTH = 12;

/** About the letters and digits in one line of a description. */
const VISIBLE_LENGTH = 50;

/** In a shorter description, a final ellipsis is more likely the author's own. */
const MIN_CUT_LENGTH = 90;

const dateFormats = new LRUCache<string, Intl.DateTimeFormat>({
  max: 32,
  memoMethod: (language) =>
    new Intl.DateTimeFormat([language, 'en'], { year: 'numeric', month: 'short', day: 'numeric', timeZone: 'UTC' }),
});

const foldText = (text: string) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '');

/** The day that the page states, in the page's language. The time and its offset are ignored. */
export function formatPublishedDay({ publishedAt, language, title }: Preview): string | null {
  const day = Date.parse(publishedAt?.slice(0, 10) ?? '');
  if (Number.isNaN(day)) return null;
  // Without a language, an English month name suits only a title in Latin script.
  if (!language && /(?!\p{sc=Latin})\p{L}/u.test(title ?? '')) return publishedAt!.slice(0, 10);
  return dateFormats.memo(language ?? 'en').format(day);
}

/** `m:ss` or `h:mm:ss`. */
export function formatDuration(seconds: number): string {
  const pad = (value: number) => String(Math.floor(value) % 60).padStart(2, '0');
  const head = seconds >= 3600 ? `${Math.floor(seconds / 3600)}:${pad(seconds / 60)}` : Math.floor(seconds / 60);
  return `${head}:${pad(seconds)}`;
}

/** `Yahoo News` for `Yahoo News - Latest News & Headlines`. An abbreviation keeps its explanation. */
export function removeTagline(siteName: string): string {
  return siteName.replace(/^(.{5,}?) [-–—|] .*/, '$1');
}

export function isSameName(first: string, second: string): boolean {
  return foldText(first) === foldText(second);
}

/** Sites cut a long description at a fixed length, often inside a word. Drops the word before their ellipsis, or adds one. */
export function removeCutWord(description: string): string {
  if (description.length < MIN_CUT_LENGTH) return description;
  const marked = description.replace(/ ?[[(](?:\.{3}|…)[\])]$/, '…');
  // Several sentences, of which the last has no end, were cut between words.
  if (marked !== description || /\p{Ll}{2}[.!?] \p{Lu}[^.!?]*\p{Ll}$/u.test(description))
    return marked.replace(/…?$/, '…');
  return description.replace(/[,;:]? [\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}]{1,24}(?:\.{3}|…)$/u, '…');
}

/** `description` without a leading copy of `title`, or null if it adds nothing to the title. */
export function removeRepeatedTitle(description: string, title: string, siteName: string): string | null {
  const [foldedTitle, foldedDescription] = [foldText(title), foldText(description)];
  if (!foldedTitle || !foldedDescription) return description === title ? null : description;
  if (foldedTitle.includes(foldedDescription.slice(0, VISIBLE_LENGTH))) return null;
  if (!foldedDescription.includes(foldedTitle)) return description;
  const newLength = foldedDescription.replace(foldedTitle, '').replace(foldText(siteName), '').length;
  if (newLength < Math.min(MIN_NEW_LENGTH, foldedTitle.length / 2)) return null;
  const startsWithTitle = description.toLowerCase().startsWith(title.toLowerCase());
  // Only a new sentence is split off: "Linkcard is a service" needs its subject.
  const rest =
    /^(?:[.!?:。：]\s*| [-–—|] |\s*(?:-{2,}|——)\s*| (?=\p{Lu}\p{Ll}* \p{Ll}))(?=[\p{Lu}\p{Lo}"“])(.{20,})/u.exec(
      description.slice(title.length),
    )?.[1];
  return (startsWithTitle && rest) || description;
}
