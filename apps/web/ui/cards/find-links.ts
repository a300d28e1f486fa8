// Not `#contracts`, whose index would add the server's modules to the page.
import { normalizeUrl } from '../../../../libs/contracts/src/normalize-url.ts';

const SCHEME = String.raw`[a-z][a-z\d+]{1,15}://`;
const DOMAIN = String.raw`(?:[\p{L}\d-]{1,63}\.){1,8}\p{L}{2,24}`;
const HOST = String.raw`(?:${DOMAIN}|\d{1,3}(?:\.\d{1,3}){3}|localhost)(?::\d+)?`;
const SEPARATOR = '[,;|，；、]';

const HAS_SCHEME = new RegExp(`^${SCHEME}`, 'i');
const BARE_LINK = new RegExp(`^${HOST}(?:[/?#]|$)`, 'iu');
/** Within a path or a query, a separator is part of the URL unless another link clearly follows it. */
const NEXT_LINK = new RegExp(`${SEPARATOR}+(?=['(]?(?:${SCHEME}|www\\.|${DOMAIN}/))`, 'iu');
const JOINED_LINK = /(?<=[a-z\d])(?=https?:\/\/)/i;
const SEPARATOR_AFTER_HOST = new RegExp(`^((?:${SCHEME})?[^/?#]*?)${SEPARATOR}+(.*)`, 'iu');
const CLOSING_BRACKETS: Record<string, string> = { ')': '(', ']': '[', '}': '{' };

/**
 * The distinct links in pasted text, as they were typed. A line without a link is returned whole, so that it is
 * reported and not dropped.
 */
export function findLinks(text: string): string[] {
  const links = new Map<string, string>();
  for (const link of text.split(/[\r\n]+/).flatMap(findLinksInLine)) {
    const key = getLinkKey(link);
    if (!links.has(key)) links.set(key, link);
  }
  return [...links.values()];
}

/** Equal for two spellings of one URL. */
export function getLinkKey(link: string): string {
  try {
    return normalizeUrl(link);
  } catch {
    return link;
  }
}

function findLinksInLine(line: string): string[] {
  // A URL by itself may end with a punctuation mark, as in `/wiki/Yahoo!`.
  const isProse = !/^[a-z\d]\S*$/i.test(line.trim());
  const words = line
    .replace(/[\u200b\u200e\u200f\ufeff]/g, '')
    .split(/[\s<>"“”`]+|\]\(/)
    .flatMap((word) => word.split(NEXT_LINK))
    .flatMap((word) => word.split(JOINED_LINK))
    .flatMap(splitAfterHost)
    .map((word) => trimPunctuation(word, isProse))
    .filter(Boolean);
  const candidates = words.filter((word) => HAS_SCHEME.test(word) || BARE_LINK.test(word));
  // In a note beside a URL, a word such as `Node.js` is not a link.
  const isNote = candidates.length < words.length && candidates.some((word) => HAS_SCHEME.test(word));
  const links = isNote ? candidates.filter((word) => /\/|^www\./i.test(word)) : candidates;
  return links.length > 0 || words.length === 0 ? links : [line.trim()];
}

/** A host name has no separator, so `a.com,b.com` is two links. */
function splitAfterHost(word: string): string[] {
  const words = [];
  for (let match; (match = SEPARATOR_AFTER_HOST.exec(word)); word = match[2]!) words.push(match[1]!);
  return [...words, word];
}

/** Removes a label or bracket before a link, and the sentence's punctuation after it. */
function trimPunctuation(word: string, isProse: boolean): string {
  let link = word.replace(/^[^/?#]*?(?=https?:\/\/)|^[([{'‘*]+/i, '');
  for (;;) {
    const last = link.at(-1) ?? '';
    const opening = CLOSING_BRACKETS[last];
    const isUnmatched = opening && link.split(last).length > link.split(opening).length;
    if (!isUnmatched && !(isProse ? /[.,;:!?|'’*，；、。]/ : /[,;|，；、]/).test(last)) return link;
    link = link.slice(0, -1);
  }
}
