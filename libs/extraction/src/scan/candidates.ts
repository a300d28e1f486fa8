import type { RawText } from './charset.ts';
import type { Attributes } from './attributes.ts';

/** An element that a rule may read, with its text. */
export interface ElementMatch {
  attributes: Attributes;
  flags: number;
  text: RawText;
  /** The length of the visible text before the element, in bytes. */
  position: number;
  /** The text just before a date or a note, on its line or in the preceding block. */
  label?: Label | undefined;
  /** The `<source>` elements before an `<img>` in a `<picture>`. */
  sources?: Attributes[] | undefined;
}

export interface Label {
  text: RawText;
  flags: number;
}

/** The maximum number of matches of each kind, which bounds memory and the rules' time. */
const LIMITS = {
  title: 3,
  jsonLd: 32,
  link: 64,
  base: 1,
  refresh: 2,
  frame: 8,
  heading: 12,
  subheading: 24,
  paragraph: 32,
  /** A short line that may be an unmarked byline or date. */
  note: 24,
  /** A short non-ASCII line, which can be tested for a byline only after decoding. */
  line: 32,
  byline: 32,
  date: 32,
  microdata: 48,
  image: 24,
  password: 1,
  button: 16,
  /** A link near the start of the page that is not marked as a button. */
  anchor: 24,
  textInput: 1,
  returnInput: 1,
  form: 4,
  themeColor: 4,
  challenge: 1,
};
/** Teasers above the headline can exhaust these limits, so each of the first `MAX_RENEWALS` headings resets them. */
const RENEWED: Kind[] = ['paragraph', 'note', 'line', 'byline', 'date', 'image'];
const MAX_RENEWALS = 3;
const MAX_META_VALUES = 512;
const MAX_VALUES_PER_NAME = 16;
const MAX_LENGTH_PER_NAME = 4096;
const NO_MATCHES: readonly ElementMatch[] = [];

export type StructuredType = 'image' | 'video' | 'audio';
type MetaTag = [property: string, content: RawText];
export type Kind = keyof typeof LIMITS;

/** The tags and elements collected from a page, in document order. */
export class Candidates {
  readonly metas = new Map<string, RawText[]>();
  /** `og:image`, `og:video` and `og:audio` with their structured properties, which document order groups. */
  readonly structuredTags = { image: [] as MetaTag[], video: [] as MetaTag[], audio: [] as MetaTag[] };
  language: RawText | undefined;
  /** A snapshot at the end of the head. */
  head: Candidates | undefined;
  textLength = 0;
  /** The part of `textLength` outside navigation, footers, links and hidden elements. */
  contentLength = 0;
  hasScript = false;
  hasArticle = false;
  /** The start of the text outside the content, where a consent dialog has its message. */
  asideText: RawText = '';
  readonly #matches = new Map<Kind, ElementMatch[]>();
  readonly #limits = { ...LIMITS };
  #metaValues = 0;

  /** Grows whenever a tag, JSON-LD or microdata is added or extended. */
  get declarationSize(): number {
    const elements = [...this.all('jsonLd'), ...this.all('microdata')];
    const tagCount = this.#metaValues + this.structuredTags.image.length;
    return elements.reduce((size, { text }) => size + text.length + 1, tagCount);
  }

  all(kind: Kind): readonly ElementMatch[] {
    return this.#matches.get(kind) ?? NO_MATCHES;
  }

  hasCapacity(kind: Kind): boolean {
    return this.all(kind).length < this.#limits[kind];
  }

  add(kind: Kind, element: ElementMatch): void {
    if (!this.hasCapacity(kind)) return;
    this.#matches.set(kind, [...this.all(kind), element]);
    if (kind !== 'heading' || this.all(kind).length > MAX_RENEWALS) return;
    for (const renewed of RENEWED) this.#limits[renewed] = this.all(renewed).length + LIMITS[renewed];
  }

  endHead(): void {
    this.head = new Candidates();
    for (const [name, values] of this.metas) this.head.metas.set(name, values);
    for (const [kind, elements] of this.#matches) this.head.#matches.set(kind, elements);
  }

  addMeta(name: string, content: RawText): void {
    const [, type, property = 'url'] = /^og:(image|video|audio)(?::(.+))?$/.exec(name) ?? [];
    if (type) {
      const tags = this.structuredTags[type as StructuredType];
      if (tags.length < MAX_VALUES_PER_NAME * 4 && property !== 'tag') tags.push([property, content]);
      return;
    }
    const values = this.metas.get(name) ?? [];
    // Open Graph has reserved capacity that other tags cannot use.
    const limit = name.startsWith('og:') ? 2 * MAX_META_VALUES : MAX_META_VALUES;
    if (values.length >= MAX_VALUES_PER_NAME || this.#metaValues >= limit) return;
    if (values.reduce((length, value) => length + value.length, 0) >= MAX_LENGTH_PER_NAME) return;
    this.#metaValues += 1;
    this.metas.set(name, [...values, content]);
  }
}
