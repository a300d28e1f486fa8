const INLINE_NAMES = [
  'a|abbr|b|bd[io]|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|nobr|q|rb|ruby|s|small|span|strike|strong|sub|sup',
  'time|tt|u|wbr',
  // The markup of journals and of Microsoft Word.
  'bold|italic|inf|scp?|(?:jats|mml|o):[a-z]{1,12}',
].join('|');
const BLOCK_NAMES =
  'blockquote|br|center|d[dlt]|div|figcaption|figure|h[1-6]|hr|img|li|ol|p|pre|section|table|tbody|thead|t[dhr]|ul';
const TAG = new RegExp(`<(/?)(?:(${INLINE_NAMES})|(${BLOCK_NAMES}))(\\s[^<>]{0,500})?/?>`, 'gi');
/** A CDATA delimiter, a comment, or a tag that the site cut off when it truncated the text. */
const NON_TEXT = /<!\[CDATA\[|\]\]>|<!--[^<>]{0,200}-->(?! [a-z])|<(?:a|img|span|div|p) [a-z-]+="[^<>]*$/g;
/** Elements whose content is not running text: a style sheet, or the reading of ruby text. */
const UNREAD_ELEMENT = /<style[^<>]{0,100}>[^<{]*\{[^<]*<\/style>|<(r[pt])>[^<\s][^<]*<\/\1>/gi;
const MARKUP_TOPIC =
  /\b(?:x?html\d?|css|jsx|markup|tags?|element[eos]?|élément|balises?|etiquetas?)\b|тег|タグ|要素|标签|元素|태그/i;

/** Removes HTML that leaked into `text`. Tags that the text is about, as in "The <br> element", are kept. */
export function stripMarkup(text: string): string {
  if (!text.includes('<')) return text;
  const stripped = text.replace(NON_TEXT, '').replace(UNREAD_ELEMENT, '');
  const isAboutMarkup = MARKUP_TOPIC.test(stripped.replace(TAG, ' '));
  if (!stripped.matchAll(TAG).some((tag) => isLeakedTag(stripped, tag, isAboutMarkup))) return stripped;
  return stripped.replace(TAG, (_tag, _slash, inlineName) => (inlineName ? '' : ' '));
}

/** A tag that is mentioned stands in the sentence like a word. A leaked tag touches the text or ends a sentence. */
function isLeakedTag(text: string, tag: RegExpExecArray, isAboutMarkup: boolean): boolean {
  const [source, slash, inlineName, blockName, attributes = ''] = tag;
  const before = text.slice(Math.max(tag.index - 3, 0), tag.index);
  const after = text.slice(tag.index + source.length, tag.index + source.length + 3);
  const touchesBefore = /[^\s(`'"“‘「/]$/.test(before);
  const touchesAfter = /^[\p{L}\p{N}]/u.test(after);
  const isBreak = /^[bhw]+r$/i.test(inlineName ?? blockName ?? '');
  if (isBreak && touchesBefore && /^[A-Za-z]/.test(after)) return true;
  if (slash && !isBreak) {
    const isMentioned = !touchesBefore && /^ \p{Ll}/u.test(after) && !text.includes(`<${inlineName ?? blockName}`);
    return isAboutMarkup ? touchesBefore && !before.endsWith('>') : !isMentioned;
  }
  if (isAboutMarkup) return false;
  if (!isBreak) return attributes.includes('="') || (touchesAfter && !/[\p{L}\p{N}]$/u.test(before));
  return (
    touchesBefore ||
    touchesAfter ||
    /[.,!?:;] $/.test(before) ||
    (before !== '' && /^ [\p{Lu}\p{Lo}\p{N}]/u.test(after))
  );
}
