import { createAttributes, type Attributes } from './attributes.ts';
import type { RawText } from './charset.ts';
import { KNOWN_TAGS } from './element-flags.ts';
import { NameTable } from './name-table.ts';

type AttributeName = keyof Attributes;

export interface TagHandler {
  open(name: string, attributes: Attributes, selfClosing: boolean): void;
  close(name: string): void;
  text(text: RawText): void;
  readonly inSvg: boolean;
}

const State = { text: 0, tagName: 1, inTag: 2, afterName: 3, beforeValue: 4, value: 5, section: 6 } as const;
type State = (typeof State)[keyof typeof State];

/** A run of input without tags, which is skipped with one native search. */
interface Section {
  /** Every terminator starts with this character. */
  first: string;
  terminator: RegExp;
  isText: boolean;
}
const COMMENT: Section = { first: '-', terminator: /--!?>/g, isText: false };
/** A doctype, a processing instruction, or the rest of an end tag. */
const DECLARATION: Section = { first: '>', terminator: />/g, isText: false };
const RAW_TEXT = new Map<string, Section>(
  'script style title textarea iframe noembed noframes xmp plaintext'
    .split(' ')
    .map((tag) => [tag, { first: '<', terminator: new RegExp(`</${tag}[ \\t\\n\\f\\r/>]`, 'gi'), isText: true }]),
);

const TAG_NAMES = new NameTable(KNOWN_TAGS);
const ATTRIBUTE_NAMES = new NameTable(
  Object.keys(createAttributes()).filter((name) => name !== 'dataUrl') as AttributeName[],
);
const MAX_NAME_LENGTH = 64;
const MAX_ATTRIBUTE_LENGTH = 8192;
const MAX_DATA_URL_LENGTH = 2 ** 21;
const MAX_BUFFERED_TEXT_LENGTH = 1 << 16;
/** The longest terminator, `</plaintext>`. */
const MAX_TERMINATOR_LENGTH = 12;
const [SLASH, EQUALS, GREATER_THAN, DOUBLE_QUOTE, SINGLE_QUOTE] = Buffer.from('/=>"\'');

const isSpace = (code: number) =>
  code <= 32 && (code === 32 || code === 10 || code === 9 || code === 13 || code === 12);
const isLetter = (code: number) => (code | 32) >= 97 && (code | 32) <= 122;
const endsName = (code: number) => code <= 62 && (code === GREATER_THAN || code === SLASH || isSpace(code));

/**
 * A streaming HTML tokenizer that keeps only known attributes and does not decode entities. Most bytes of a page are
 * scripts, styles and attribute values. It skips them with native searches, where general parsers visit each byte.
 *
 * Each `#read` method takes the index to start at and returns the index to continue at.
 */
export class Tokenizer {
  readonly #handler: TagHandler;
  readonly #isXml: boolean;
  readonly #cdata: Section;
  #state: State = State.text;
  #section = COMMENT;
  /** The end of the last chunk, if it cannot be classified without the next. */
  #carried = '';
  #isStopped = false;
  /** A text node is buffered until it ends, so that chunk boundaries do not affect the result. */
  #text = '';
  #tag = '';
  #isEndTag = false;
  #isSelfClosing = false;
  #attributes = createAttributes();
  #attribute: AttributeName | undefined;
  /** Empty for an unquoted value. */
  #quote = '';
  #value = '';

  constructor(handler: TagHandler, isXml = false) {
    this.#handler = handler;
    this.#isXml = isXml;
    this.#cdata = { first: ']', terminator: /]]>/g, isText: isXml };
  }

  write(chunk: RawText): void {
    // Unlike `+`, `join` returns a flat string, which is faster to index.
    const input = this.#carried ? [this.#carried, chunk].join('') : chunk;
    this.#carried = '';
    for (let index = 0; index < input.length && !this.#isStopped;) index = this.#read(input, index);
    if (this.#text.length > MAX_BUFFERED_TEXT_LENGTH) this.#flushText();
  }

  /** Stops after the current tag. */
  stop(): void {
    this.#isStopped = true;
  }

  end(): void {
    if (this.#state === State.section && this.#section.isText) this.#text += this.#carried;
    this.#flushText();
  }

  #read(input: string, index: number): number {
    switch (this.#state) {
      case State.text:
        return this.#readText(input, index);
      case State.tagName:
        return this.#readTagName(input, index);
      case State.inTag:
        return this.#readInTag(input, index);
      case State.afterName:
      case State.beforeValue:
        return this.#readValueStart(input, index);
      case State.value:
        return this.#readValue(input, index);
      case State.section:
        return this.#readSection(input, index);
    }
  }

  #readText(input: string, start: number): number {
    const index = input[start] === '<' ? start : input.indexOf('<', start);
    if (index !== start) this.#text += input.slice(start, index < 0 ? input.length : index);
    if (index < 0) return input.length;
    if (index + 2 >= input.length) return this.#carry(input, index);
    const next = input[index + 1];
    this.#isEndTag = next === '/';
    const nameStart = index + (this.#isEndTag ? 2 : 1);
    if (isLetter(input.charCodeAt(nameStart))) {
      this.#state = State.tagName;
      return nameStart;
    }
    if (next === '!') return this.#readDeclarationStart(input, index);
    if (next === '/' || next === '?') return this.#startSection(DECLARATION, index + 2);
    this.#text += '<';
    return index + 1;
  }

  #readDeclarationStart(input: string, index: number): number {
    const start = input.slice(index, index + '<![CDATA['.length);
    if (start === '<![CDATA[') return this.#startSection(this.#cdata, index + start.length);
    if ('<![CDATA['.startsWith(start) || '<!---'.startsWith(start)) return this.#carry(input, index);
    const isComment = start.startsWith('<!--') && !/^<!---?>/.test(start);
    return isComment ? this.#startSection(COMMENT, index + 4) : this.#startSection(DECLARATION, index + 2);
  }

  #readTagName(input: string, start: number): number {
    let index = start;
    while (index < input.length && !endsName(input.charCodeAt(index))) index += 1;
    if (index === input.length) return this.#carry(input, start);
    this.#flushText();
    this.#tag =
      TAG_NAMES.find(input, start, index) ?? input.slice(start, Math.min(index, start + MAX_NAME_LENGTH)).toLowerCase();
    if (!this.#isEndTag) {
      this.#attributes = createAttributes();
      this.#isSelfClosing = false;
      this.#state = State.inTag;
      return index;
    }
    this.#handler.close(this.#tag);
    if (input.charCodeAt(index) !== GREATER_THAN) return this.#startSection(DECLARATION, index);
    this.#state = State.text;
    return index + 1;
  }

  /** Reads the next attribute's name, or the end of the tag. */
  #readInTag(input: string, start: number): number {
    for (let code; endsName((code = input.charCodeAt(start)));) {
      if (code === GREATER_THAN) return this.#endStartTag(start + 1);
      if (code === SLASH) this.#isSelfClosing = true;
      if (++start === input.length) return start;
    }
    let index = start + 1;
    for (let code; index < input.length && (code = input.charCodeAt(index)) !== EQUALS && !endsName(code);) index += 1;
    if (index === input.length) return this.#carry(input, start);
    this.#attribute = ATTRIBUTE_NAMES.find(input, start, index);
    this.#isSelfClosing = false;
    this.#state = State.afterName;
    return this.#readValueStart(input, index);
  }

  #readValueStart(input: string, start: number): number {
    for (let index = start; index < input.length; index += 1) {
      const code = input.charCodeAt(index);
      if (isSpace(code)) continue;
      if (this.#state === State.beforeValue) {
        this.#quote = code === DOUBLE_QUOTE ? '"' : code === SINGLE_QUOTE ? "'" : '';
        this.#state = State.value;
        return index + this.#quote.length;
      }
      if (code !== EQUALS) return this.#endAttribute(index);
      this.#state = State.beforeValue;
    }
    return input.length;
  }

  #readValue(input: string, start: number): number {
    let end = this.#quote ? input.indexOf(this.#quote, start) : start;
    if (end < 0) end = input.length;
    while (!this.#quote && end < input.length && input[end] !== '>' && !isSpace(input.charCodeAt(end))) end += 1;
    const maxLength = this.#attribute === 'content' ? MAX_DATA_URL_LENGTH : MAX_ATTRIBUTE_LENGTH;
    if (this.#attribute && this.#value.length <= maxLength) this.#value += input.slice(start, end);
    return end === input.length ? end : this.#endAttribute(end + this.#quote.length);
  }

  #readSection(input: string, start: number): number {
    const { first, terminator, isText } = this.#section;
    terminator.lastIndex = input.indexOf(first, start);
    const match = terminator.lastIndex < 0 ? null : terminator.exec(input);
    const end = match?.index ?? Math.max(start, input.length - MAX_TERMINATOR_LENGTH);
    if (isText) this.#text += input.slice(start, end);
    if (!match) return this.#carry(input, end);
    this.#state = State.text;
    // An end tag is read again as a tag.
    return first === '<' ? end : end + match[0].length;
  }

  #startSection(section: Section, index: number): number {
    this.#section = section;
    this.#state = State.section;
    return index;
  }

  #endAttribute(index: number): number {
    const name = this.#attribute;
    const value = this.#value;
    this.#state = State.inTag;
    if (!name) return index;
    const isDataUrl = name === 'content' && /^\s*data:image/i.test(value.slice(0, 20));
    if (isDataUrl && value.length <= MAX_DATA_URL_LENGTH) this.#attributes.dataUrl = value;
    this.#attributes[name] ??= value.length > MAX_ATTRIBUTE_LENGTH ? value.slice(0, MAX_ATTRIBUTE_LENGTH) : value;
    this.#value = '';
    return index;
  }

  #endStartTag(index: number): number {
    const tag = this.#tag;
    const { inSvg } = this.#handler;
    const isClosed = this.#isSelfClosing && (this.#isXml || inSvg || tag === 'svg' || tag === 'math');
    this.#handler.open(tag, this.#attributes, isClosed);
    this.#state = State.text;
    const rawText = isClosed || inSvg ? undefined : RAW_TEXT.get(tag);
    return rawText ? this.#startSection(rawText, index) : index;
  }

  /** Defers the rest of `input` to the next chunk. Only a name can exceed `MAX_NAME_LENGTH`, and is truncated. */
  #carry(input: string, start: number): number {
    this.#carried = input.slice(start, start + MAX_NAME_LENGTH);
    return input.length;
  }

  #flushText(): void {
    if (this.#text) this.#handler.text(this.#text);
    this.#text = '';
  }
}
