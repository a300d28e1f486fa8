import { RELEASED_TYPE } from '../values/date-labels.ts';
import type { Attributes } from './attributes.ts';

/** Bit flags that classify an element. Those in `INHERITED` also apply to its descendants. */
export const ElementFlag = {
  main: 1 << 0,
  /** Menus, comments, teasers and other boilerplate. */
  aside: 1 << 1,
  hidden: 1 << 2,
  /** Not rendered as text: scripts, styles, form controls. */
  silent: 1 << 3,
  svg: 1 << 4,
  noscript: 1 << 5,
  link: 1 << 6,
  /** Captions, photo credits and notices. */
  caption: 1 << 7,
  /** A microdata item other than the page's subject, such as its publisher or a comment. */
  otherItem: 1 << 8,
  inHeading: 1 << 9,
  inByline: 1 << 10,
  /** Names and dates in it are not the page's: a comment, a teaser, a quotation, a photo. */
  foreign: 1 << 11,
  byline: 1 << 12,
  authorName: 1 << 13,
  date: 1 << 14,
  published: 1 << 15,
  modified: 1 << 16,
  /** A line that often has both the author and the date. */
  postInfo: 1 << 17,
  headline: 1 << 18,
  /** An `<h2>` or `<h3>`, which is the headline on pages whose `<h1>` is the logo. */
  subheading: 1 << 19,
  block: 1 << 20,
  void: 1 << 21,
  /** Inline content that is not running text: a footnote reference, a tooltip, an icon's ligature. */
  annotation: 1 << 22,
  /** A `<th>` or `<dt>`, which names the value after it. */
  fieldName: 1 << 23,
  /** A block inside a link, which previews the link's target. */
  linkedBlock: 1 << 24,
  /** A microdata item of a `RELEASED_TYPE`. */
  releasedItem: 1 << 25,
} as const;
export const INHERITED =
  (ElementFlag.byline - 1) |
  ElementFlag.annotation |
  ElementFlag.fieldName |
  ElementFlag.linkedBlock |
  ElementFlag.releasedItem;

const TAGS: [number, string][] = [
  [ElementFlag.main, 'article main'],
  [ElementFlag.aside, 'nav aside footer dialog'],
  [ElementFlag.foreign, 'nav dialog blockquote figcaption'],
  [ElementFlag.subheading, 'h2 h3'],
  [ElementFlag.silent, 'script style template title textarea select button iframe noframes noembed svg math rt rp'],
  [ElementFlag.annotation, 'del audio video canvas datalist meter progress'],
  [ElementFlag.fieldName, 'th dt'],
  [ElementFlag.svg, 'svg'],
  [ElementFlag.noscript, 'noscript'],
  [ElementFlag.link, 'a'],
  [ElementFlag.caption, 'figcaption caption address label'],
  [ElementFlag.inHeading, 'h1 h2 h3 h4 h5 h6'],
  [ElementFlag.date, 'time'],
  [
    ElementFlag.block,
    'address article aside blockquote body center dd div dl dt fieldset figcaption figure footer form',
  ],
  [ElementFlag.block, 'h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section table td th tr ul'],
  [ElementFlag.void, 'area base br col embed frame hr img input link meta param source track wbr'],
];
const TAG_FLAGS = new Map<string, number>();
for (const [flag, tags] of TAGS) {
  for (const tag of tags.split(' ')) TAG_FLAGS.set(tag, (TAG_FLAGS.get(tag) ?? 0) | flag);
}
/** The tag names that the tokenizer interns, so that comparing them is cheap. */
export const KNOWN_TAGS = [
  ...TAG_FLAGS.keys(),
  ...'html head span b i em strong small sup option picture path g use'.split(' '),
];

const createWordPattern = (...choices: string[]) => new RegExp(`(?:^|[-_])(?:${choices.join('|')})(?:$|[-_])`);

/** Patterns of common class names, ids and roles. A lookbehind follows its word, or it would run at every offset. */
const NAMES: [number, RegExp][] = [
  [ElementFlag.main, /(?:article|entry|post|story|main)[-_]*(?:body|content|text)|^(?:main|content)$/],
  [ElementFlag.aside, createWordPattern('sidebar|footer|popup|complementary|contentinfo')],
  [
    ElementFlag.aside | ElementFlag.foreign,
    createWordPattern(
      'comments?|commentlist|kommentare?|disqus|related|relatedposts|recommended|recommendations?|promo|trending|popular',
      'most-?(?:read|viewed)|(?:recent|latest)[-_]?(?:posts|entries|news)|outbrain|taboola',
      'top-?stories|more-?(?:stories|articles|from)|read-?next',
      'infobox|references|reflist|footnotes',
      'nav|navbar|navigation|menu|breadcrumbs?|cookies?|consent|newsletter|modal',
    ),
  ],
  [
    ElementFlag.foreign,
    /(?:wp|photo|foto|image|img|picture|media|video)[-_]*(?:caption|credit|text|author|source|date)|testimonial/,
  ],
  [ElementFlag.aside | ElementFlag.foreign, /dialog$/],
  [
    ElementFlag.hidden,
    /^(?:hidden|(?:u-)?sr-only|screen-?reader(?:-text|-only)?|show-for-sr|element-invisible|offscreen)$|visually-?hidden$/,
  ],
  [
    ElementFlag.annotation,
    /^(?:noprint|mw-editsection|headerlink|sidenote|marginnote|footnote|d-none|hide|invisible|tooltiptext)$|(?:foot)?note-?(?:ref|anchor|link)|tooltip[-_]*(?:text|content|body)|^material-(?:icons|symbols)/,
  ],
  [
    ElementFlag.annotation,
    /^(?:(?:is|a11y)-hidden|(?:is-)?sr[-_]?only|assistive-text|blind)$|^fnref|visually-?hidden[-_]|^screen-?reader-/,
  ],
  [ElementFlag.caption, /caption|credit|copyright|disclaimer|disclosure/],
  [ElementFlag.caption, createWordPattern('bio|notice|alert|hatnote|ambox')],
  [ElementFlag.byline | ElementFlag.inByline, /author(?!i[tzs])|by-?line|(?:posted|submitted|written)[-_]?by/],
  [
    ElementFlag.byline | ElementFlag.inByline,
    createWordPattern(
      'autor(?:in|en|es|e|a)?|auteurs?|verfasser|writer|journalist|reporter|columnist|firma|forfatter|skribent',
    ),
  ],
  [
    ElementFlag.authorName,
    /(?:author|byline|autor|auteur|writer|journalist|reporter)s?[-_]*(?:name|link)|^(?:fn|p-name)$/,
  ],
  [
    ElementFlag.date,
    /date(?<!(?:up|vali|candi|man|(?:access|birth|event|start|end|current|today)-?)date)|datum|fecha|timestamp|(?:post|pub|news|article)time/,
  ],
  [ElementFlag.date, createWordPattern('time|posted|created|zeit')],
  [ElementFlag.published | ElementFlag.date, /publish(?!er)|pub-?date|(?:entry|post|article)[-_]*date|posted-on/],
  [ElementFlag.modified, /update|modified|lastmod|last[-_]?edit|revised|aktualisiert/],
  [
    ElementFlag.foreign,
    /^[bd]day$|(?:birth|death)[-_]?(?:date|day)|date[-_]?of[-_]?(?:birth|death)|^dt-?(?:start|end)$/,
  ],
  [ElementFlag.foreign, /release(?<!(?:press|news|media)[-_]?release)[-_]*date/],
  [ElementFlag.postInfo, /meta(?:data|s)?(?:$|[-_])|(?:post|entry|article|news)[-_]*(?:info|details)|submitted/],
  [ElementFlag.headline, /(?:entry|post|article)[-_]*(?:title|headline)$/],
  [ElementFlag.subheading, /^(?:title|titel|titre|headline|heading)$/],
];
/** Class names for an element's state or topic, not its role: `has-sidebar`, `tag-cookies`. */
const STATE_NAME =
  /^(?:has|no|with|without|is(?!-hidden$|-sr-only$)|tag|category|status|type|format)[-_]|[-_](?:with|has|no|and)[-_]/;
/** WordPress lists a post's taxonomy terms after `hentry`. `series-newsletter` is then a topic, not a role. */
const TAXONOMY_CLASSES = / hentry (?<=status-publish .*).*/;
const SUBJECT_ITEM = /Article|Posting|Page|Blog|Recipe|Product|Review|Report|CreativeWork|Question|Event|Movie|Book/;
/** URLs of author pages. */
const AUTHOR_PAGE =
  /\/(?:authors?|autor(?:en|es|in|e)?|auteurs?|journalists?|journalistes?|writers?|by)\/(?:\d+\/)?[^/?#]+\/?(?:$|\?)|[?&]author=\d|^\/@[\w.-]+(?:$|\?)/;
const HIDING_STYLE = /display\s*:\s*none/i;
const INVISIBLE_STYLE =
  /visibility ?: ?hidden|(?:font-size|opacity) ?: ?0(?:px)? ?(?:;|$)|: ?-\d{4,}px|clip: ?rect\([01](?:px)?[, ]+[01]\D/i;
/** Visible text that is hidden from screen readers only because they get another copy. */
const VISUAL_COPY = /katex|drop-?cap|initial/i;
const INLINE_TAGS = new Set('a b code em i label small span strong sub sup'.split(' '));
const AUTHOR_PROPERTY = /(?:^|[ :])(?:author|creator)(?:$| )/;
const BYLINE_FLAGS =
  ElementFlag.byline |
  ElementFlag.inByline |
  ElementFlag.authorName |
  ElementFlag.date |
  ElementFlag.published |
  ElementFlag.modified;
const MAX_CACHED_NAMES = 4096;
const MAX_NAMES_LENGTH = 300;

/** Computes the flags of one page's elements, with a cache by class name. */
export class ElementFlagReader {
  readonly #cache = new Map<string, number>();

  getFlags(tag: string, attributes: Attributes): number {
    const tagFlags = TAG_FLAGS.get(tag) ?? 0;
    let flags = tagFlags;
    // Their classes describe the whole layout.
    if (tag === 'body' || tag === 'html') return flags;
    const { class: classes, id, role, itemprop, itemtype, rel, href, style, hidden } = attributes;
    if (classes) flags |= this.#getNameFlags(classes);
    if (id) flags |= this.#getNameFlags(id);
    if (role) flags |= this.#getNameFlags(role);
    // On sites with generated class names, only component names are meaningful.
    const component = attributes['data-testid'] ?? attributes['data-component'];
    if (component) flags |= this.#getNameFlags(component) & BYLINE_FLAGS;
    if (role === 'tooltip') flags |= ElementFlag.hidden;
    if (tag === 'a' && (rel?.includes('author') || (href && AUTHOR_PAGE.test(href)))) {
      flags |= ElementFlag.byline | ElementFlag.authorName;
    }
    const property = itemprop ?? attributes.property;
    if (property && tag !== 'meta' ? AUTHOR_PROPERTY.test(property) : itemprop === 'author') {
      flags |= ElementFlag.byline | ElementFlag.inByline;
    }
    // A class such as `author-ann` on an article does not make it a byline.
    if (tag === 'article' || tag === 'main') flags &= ~BYLINE_FLAGS;
    if (attributes.pubdate !== undefined) flags |= ElementFlag.published | ElementFlag.date;
    if (itemtype && !SUBJECT_ITEM.test(itemtype)) flags |= ElementFlag.otherItem;
    if (itemtype && RELEASED_TYPE.test(itemtype)) flags |= ElementFlag.releasedItem;
    if (hidden !== undefined || (style && HIDING_STYLE.test(style))) flags |= ElementFlag.hidden;
    // On a container, these signs often mean a closed menu, an open dialog or an entrance animation.
    if (!INLINE_TAGS.has(tag)) return (flags & ~ElementFlag.annotation) | (tagFlags & ElementFlag.annotation);
    return isInvisible(attributes) ? flags | ElementFlag.annotation : flags;
  }

  #getNameFlags(names: string): number {
    let flags = this.#cache.get(names);
    if (flags !== undefined) return flags;
    const start = names.slice(0, MAX_NAMES_LENGTH);
    flags = start.includes(' ') ? this.#getListFlags(start) : classifyName(start);
    if (this.#cache.size < MAX_CACHED_NAMES) this.#cache.set(names, flags);
    return flags;
  }

  #getListFlags(names: string): number {
    let flags = 0;
    for (const name of names.replace(TAXONOMY_CLASSES, '').split(' ')) flags |= this.#getNameFlags(name);
    return flags;
  }
}

function isInvisible({ 'aria-hidden': ariaHidden, class: classes, popover, style }: Attributes): boolean {
  if (ariaHidden === 'true' && !VISUAL_COPY.test(classes ?? '')) return true;
  return popover !== undefined || (style !== undefined && INVISIBLE_STYLE.test(style));
}

const ANY_NAME = new RegExp(NAMES.map(([, pattern]) => pattern.source).join('|'));

function classifyName(rawName: string): number {
  const name = rawName.toLowerCase();
  if (!ANY_NAME.test(name) || STATE_NAME.test(name)) return 0;
  return NAMES.reduce((flags, [flag, pattern]) => (pattern.test(name) ? flags | flag : flags), 0);
}
