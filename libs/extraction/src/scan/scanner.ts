import { NO_ATTRIBUTES, type Attributes } from './attributes.ts';
import type { Charset, RawText } from './charset.ts';
import { Candidates, type Kind, type ElementMatch } from './candidates.ts';
import { classifyByRole, classifyByTag, isButtonLink, isChallengeMarker, collectMeta } from './classify.ts';
import { Paragraphs } from './paragraphs.ts';
import type { TagHandler } from './tokenizer.ts';
import { INHERITED, ElementFlag, ElementFlagReader } from './element-flags.ts';

const MAX_DEPTH = 512;
const MAX_TEXT_LENGTH = 4096;
/** Bylines and dates are short, and a page may have over a hundred candidates of each. */
const MAX_TEXT_LENGTHS: Partial<Record<Kind, number>> = { byline: 512, date: 512, microdata: 2048 };
/** A text node is appended to at most this many enclosing matches, innermost first. */
const MAX_COLLECTING_DEPTH = 16;
/** `JSON.parse` cannot yield, and its time depends on both the length and the token count. Limits are per page. */
const MAX_JSON_LD_LENGTH = 1 << 19;
const MAX_JSON_LD_TOKENS = 24_576;
const JSON_TOKEN = /[,[{\t\n\r]\s*/g;
const HEAD_TAGS = new Set('html head title meta link base script style noscript template'.split(' '));
/** Elements that a start tag of the same name closes. */
const UNNESTED_TAGS = new Set('p li td tr dd dt a option'.split(' '));
const UNREAD = ElementFlag.silent | ElementFlag.noscript;
const AROUND_CONTENT = ElementFlag.aside | ElementFlag.foreign | ElementFlag.inByline | ElementFlag.caption;
const NOT_CONTENT = ElementFlag.aside | ElementFlag.link | ElementFlag.hidden;
const NOT_DISPLAYED = ElementFlag.hidden | ElementFlag.annotation;
const MAX_ASIDE_TEXT_LENGTH = 2048;
/** In bytes of visible text. A longer page is no interstitial, so its links are not tested for being buttons. */
const MAX_BUTTON_POSITION = 4096;
const MAX_PICTURE_SOURCES = 8;
const NOT_BLANK = /[^ \t\r\n]/;

interface OpenElement {
  tag: string;
  flags: number;
  /** The length of `#collecting` before this element opened. */
  collectingCountBefore: number;
}

/** Tracks the stack of open elements and collects `candidates`, in constant time per tag. */
export class Scanner implements TagHandler {
  readonly candidates = new Candidates();
  readonly #charset: Charset;
  readonly #onHeadEnd: (() => void) | undefined;
  readonly #flagReader = new ElementFlagReader();
  readonly #paragraphs = new Paragraphs(this.candidates);
  readonly #open: OpenElement[] = [];
  readonly #openCounts = new Map<string, number>();
  readonly #collecting: { match: ElementMatch; maxLength: number; skippedFlags: number }[] = [];
  #flags = 0;
  /** The `<source>` elements of the open `<picture>`. */
  #sources: Attributes[] | undefined;
  #jsonLdLength = 0;
  #jsonLdTokenCount = 0;

  constructor(charset: Charset, onHeadEnd?: () => void) {
    this.#charset = charset;
    this.#onHeadEnd = onHeadEnd;
  }

  get inSvg(): boolean {
    return (this.#flags & ElementFlag.svg) !== 0;
  }

  open(tag: string, attributes: Attributes, selfClosing: boolean): void {
    const ownFlags = this.#flagReader.getFlags(tag, this.inSvg ? NO_ATTRIBUTES : attributes);
    // As in a browser, an HTML element closes an unclosed `<svg>`.
    if (this.inSvg && (ownFlags & ElementFlag.block || tag === 'meta')) this.close('svg');
    const parent = this.#open.at(-1)?.tag;
    const endsParent = parent === tag ? UNNESTED_TAGS.has(tag) : parent === 'p' && ownFlags & ElementFlag.block;
    if (endsParent || this.#open.length >= MAX_DEPTH) this.#pop();
    if (ownFlags & ElementFlag.block || tag === 'br') this.#breakLine(tag);
    if (!HEAD_TAGS.has(tag) && !(this.#flags & UNREAD)) this.#detectBody(tag, ownFlags);

    // Page wrappers often have classes like `sidebar-layout`. Content inside them overrides those classes.
    const isContent = tag === 'main' || tag === 'h1' || attributes.role === 'main';
    if (isContent && !(ownFlags & ElementFlag.aside)) this.#leaveAside();
    const annotation = this.#isFootnoteReference(tag, parent, attributes) ? ElementFlag.annotation : 0;
    const linkedBlock = ownFlags & ElementFlag.block && this.#flags & ElementFlag.link ? ElementFlag.linkedBlock : 0;
    const flags = (this.#flags & INHERITED) | ownFlags | annotation | linkedBlock;
    const collectingCountBefore = this.#collecting.length;
    if (!this.inSvg && !this.#openCounts.get('template')) this.#collectElement(tag, attributes, flags);
    if (ownFlags & ElementFlag.void || selfClosing) {
      this.#collecting.length = collectingCountBefore;
      return;
    }
    this.#open.push({ tag, flags, collectingCountBefore });
    this.#openCounts.set(tag, (this.#openCounts.get(tag) ?? 0) + 1);
    this.#flags = flags;
  }

  close(tag: string): void {
    if (tag === 'head') this.#endHead();
    if (!this.#openCounts.get(tag)) return;
    while (this.#pop() !== tag);
  }

  text(text: RawText): void {
    if (this.#flags & UNREAD) return this.#readSource(text);
    const blank = !NOT_BLANK.test(text);
    const spaced = blank ? ' ' : text.replace(/[ \t\r\n]{2,}|[\t\r\n]/g, ' ');
    if (!blank) this.candidates.textLength += spaced.length;
    if (!blank && !(this.#flags & NOT_CONTENT)) this.candidates.contentLength += spaced.length;
    if (this.#flags & ElementFlag.aside && this.candidates.asideText.length < MAX_ASIDE_TEXT_LENGTH) {
      this.candidates.asideText += spaced.slice(0, MAX_ASIDE_TEXT_LENGTH);
    }
    this.#appendText(spaced);
    this.#paragraphs.add(spaced, blank, this.#flags);
  }

  end(): void {
    this.#paragraphs.end();
  }

  #isFootnoteReference(tag: string, parent: string | undefined, { href }: Attributes): boolean {
    if (tag === 'sup') return (this.#flags & ElementFlag.link) !== 0 || this.#paragraphs.endsWithPunctuation();
    return tag === 'a' && parent === 'sup' && href !== undefined;
  }

  #detectBody(tag: string, flags: number): void {
    if (tag === 'body' || tag === 'frameset' || flags & ElementFlag.block) this.#endHead();
  }

  #endHead(): void {
    if (this.candidates.head) return;
    this.candidates.endHead();
    this.#onHeadEnd?.();
  }

  /** Clears the `AROUND_CONTENT` flags of all ancestors, unless a `<nav>`, `<aside>` or `<footer>` is open. */
  #leaveAside(): void {
    if (!(this.#flags & AROUND_CONTENT) || !this.candidates.hasCapacity('heading')) return;
    // Logos and widgets also use `<h1>`, so earlier headings mean that the content has started only if prose exists.
    if (this.candidates.all('heading').length > 1 && this.candidates.all('paragraph').length > 0) return;
    if (['nav', 'aside', 'footer'].some((tag) => this.#openCounts.get(tag))) return;
    for (const element of this.#open) element.flags &= ~AROUND_CONTENT;
    this.#flags &= ~AROUND_CONTENT;
  }

  #collectElement(tag: string, attributes: Attributes, flags: number): void {
    if (tag === 'html') this.candidates.language ||= attributes.lang || attributes['xml:lang'];
    if (tag === 'script') this.candidates.hasScript ||= /^$|script|module|babel/i.test(attributes.type ?? '');
    if (tag === 'article') this.candidates.hasArticle = true;
    if (tag === 'a' && this.candidates.textLength < MAX_BUTTON_POSITION) this.#collectLink(attributes, flags);
    if (tag === 'picture') this.#sources = [];
    if (this.#sources) this.#collectPicturePart(this.#sources, tag, attributes);
    if (tag === 'meta') {
      collectMeta(this.candidates, attributes);
      if (attributes.charset) this.#charset.declare(`<meta charset="${attributes.charset}">`);
      else if (attributes['http-equiv']?.toLowerCase() === 'content-type') {
        this.#charset.declare(`<meta http-equiv="content-type" content="${attributes.content}">`);
      }
    }
    if (isChallengeMarker(tag, attributes)) this.#addMatch('challenge', attributes, flags);
    this.#addMatch(classifyByTag(tag, attributes, flags), attributes, flags);
    this.#addMatch(classifyByRole(attributes, flags), attributes, flags);
  }

  #collectLink(attributes: Attributes, flags: number): void {
    if (isButtonLink(attributes)) this.#addMatch('button', attributes, flags);
    else if (!this.#openCounts.get('nav')) this.#addMatch('anchor', attributes, flags);
  }

  #collectPicturePart(sources: Attributes[], tag: string, attributes: Attributes): void {
    if (tag === 'source' && sources.length < MAX_PICTURE_SOURCES) sources.push(attributes);
    // This is the size of the placeholder, not that of the sources.
    if (tag === 'img' && sources.length > 0 && attributes.height === '1')
      attributes.width = attributes.height = undefined;
  }

  #addMatch(kind: Kind | undefined, attributes: Attributes, flags: number): void {
    if (!kind || !this.candidates.hasCapacity(kind)) return;
    const label = kind === 'date' ? this.#paragraphs.getLabel() : undefined;
    const sources = kind === 'image' ? this.#sources : undefined;
    const match = { attributes, flags, text: '', position: this.candidates.textLength, label, sources };
    // Bylines and dates keep hidden text, which often is their label or their machine-readable value.
    const skippedFlags = kind === 'heading' || kind === 'subheading' ? NOT_DISPLAYED & ~flags : 0;
    this.candidates.add(kind, match);
    this.#collecting.push({ match, maxLength: MAX_TEXT_LENGTHS[kind] ?? MAX_TEXT_LENGTH, skippedFlags });
  }

  #appendText(text: RawText): void {
    const { length } = this.#collecting;
    for (let index = Math.max(length - MAX_COLLECTING_DEPTH, 0); index < length; index += 1) {
      const { match, maxLength, skippedFlags } = this.#collecting[index]!;
      if (this.#flags & skippedFlags) continue;
      if (match.text.length < maxLength) match.text += text.slice(0, maxLength - match.text.length);
    }
  }

  /** Appends raw text to the open `<title>` or JSON-LD script, and not to its ancestors. */
  #readSource(text: RawText): void {
    const element = this.#open.at(-1);
    const match = element && this.#collecting[element.collectingCountBefore]?.match;
    if (!match) return;
    if (element.tag === 'title' && match.text.length < MAX_TEXT_LENGTH) match.text += text;
    if (element.tag !== 'script' || this.#jsonLdTokenCount > MAX_JSON_LD_TOKENS) return;
    this.#jsonLdLength += text.length;
    this.#jsonLdTokenCount += text.match(JSON_TOKEN)?.length ?? 0;
    if (this.#jsonLdLength <= MAX_JSON_LD_LENGTH && this.#jsonLdTokenCount <= MAX_JSON_LD_TOKENS) match.text += text;
  }

  #breakLine(tag: string): void {
    if (this.#flags & UNREAD) return;
    this.#appendText('\n');
    if (tag === 'br') this.#paragraphs.breakLine();
    else this.#paragraphs.end();
  }

  #pop(): string | undefined {
    const element = this.#open.pop();
    if (!element) return undefined;
    const stillOpen = (this.#openCounts.get(element.tag) ?? 1) - 1;
    if (stillOpen > 0 || this.#openCounts.size < MAX_DEPTH) this.#openCounts.set(element.tag, stillOpen);
    else this.#openCounts.delete(element.tag);
    if (this.#collecting.length > element.collectingCountBefore)
      this.#collecting.length = element.collectingCountBefore;
    if (element.tag === 'picture') this.#sources = undefined;
    if (element.flags & ElementFlag.block) this.#breakLine(element.tag);
    this.#flags = this.#open.at(-1)?.flags ?? 0;
    return element.tag;
  }
}
