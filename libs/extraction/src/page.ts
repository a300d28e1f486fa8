import { decodeHTML, decodeHTMLAttribute } from 'entities/decode';
import { findHeadline } from './headline.ts';
import { JsonLd, parseBlock } from './json-ld.ts';
import type { Decoder, RawText } from './scan/charset.ts';
import type { Candidates, Kind, ElementMatch, StructuredType } from './scan/candidates.ts';
import type { Attributes } from './scan/attributes.ts';
import { ElementFlag } from './scan/element-flags.ts';
import { cleanUrl } from './values/url.ts';

const MAX_VALUES = 8;
const MAX_LINKS = 24;

/** Shared by the `Page` instances of one document. A block is parsed again only if its length or encoding changed. */
const parsedBlocks = new WeakMap<ElementMatch, { length: number; decode: Decoder; data: unknown }>();

/** One source of a field's candidates. */
export interface Rule {
  /** The tag or property as a site owner would search for it. A function names it for the candidate that won. */
  source: string | ((page: Page, candidate: unknown) => string);
  /** Returns the candidates, best first. */
  find: (page: Page) => Iterable<unknown>;
}

/** A field's value, and the `source` of the rule that supplied it. */
export interface Match<T = string> {
  value: T;
  source: string;
}

/** The rules' view of the scanned `candidates`. Text is decoded on access. */
export class Page {
  readonly url: string;
  readonly candidates: Candidates;
  readonly #decode: Decoder;
  readonly #baseUrl: string;
  #jsonLd: JsonLd | undefined;
  #head: Page | undefined;
  #headline: ElementMatch | null | undefined;

  constructor(url: string, candidates: Candidates, decode: Decoder) {
    this.url = url;
    this.candidates = candidates;
    this.#decode = decode;
    this.#baseUrl = cleanUrl(this.decode(this.all('base')[0]?.attributes.href), url) ?? url;
  }

  get jsonLd(): JsonLd {
    return (this.#jsonLd ??= this.#isJsonLdInHead()
      ? this.head.jsonLd
      : new JsonLd(this.all('jsonLd').map((block) => this.#parseJsonLd(block))));
  }

  /** A view of the candidates in `<head>` only. */
  get head(): Page {
    return this.candidates.head ? (this.#head ??= new Page(this.url, this.candidates.head, this.#decode)) : this;
  }

  get headline(): ElementMatch | null {
    return this.#headline === undefined ? (this.#headline = findHeadline(this)) : this.#headline;
  }

  /** The headline's offset in visible text, or 0. */
  get contentStart(): number {
    return this.headline?.position ?? 0;
  }

  all(kind: Kind): readonly ElementMatch[] {
    return this.candidates.all(kind);
  }

  /** Decodes the charset and the entities of an attribute value. */
  decode(raw: RawText | undefined): string {
    return raw ? decodeHTMLAttribute(this.#decode(raw)) : '';
  }

  text({ text }: ElementMatch): string {
    return decodeHTML(this.#decode(text));
  }

  *texts(kind: Kind): Generator<string> {
    for (const element of this.all(kind)) yield this.text(element);
  }

  /** The `content` of the `<meta>` tags with these `names`, in argument order. */
  meta(...names: string[]): string[] {
    const values: string[] = [];
    for (const name of names) for (const raw of this.candidates.metas.get(name) ?? []) values.push(this.decode(raw));
    return values;
  }

  /** One object for each `og:<type>`. Properties belong to the URL before them, or after them if they come first. */
  groupMeta(type: StructuredType): Partial<Record<string, string>>[] {
    const groups: Record<string, string>[] = [];
    for (const [property, raw] of this.candidates.structuredTags[type]) {
      const value = this.decode(raw);
      const group = groups.at(-1);
      if (group && (group[property] === undefined || (group[property] === value && property === 'url')))
        group[property] = value;
      else groups.push({ [property]: value });
    }
    return groups;
  }

  microdata(property: string): string[] {
    return this.all('microdata')
      .filter(({ attributes, flags }) => !(flags & ElementFlag.aside) && hasWord(attributes.itemprop, property))
      .slice(0, MAX_VALUES)
      .map((element) => {
        const { content, datetime, src, href } = element.attributes;
        return this.decode(content ?? datetime ?? src ?? (element.text ? undefined : href)) || this.text(element);
      });
  }

  links(rel: string): Attributes[] {
    return this.all('link')
      .map(({ attributes }) => attributes)
      .filter((attributes) => hasWord(attributes.rel, rel))
      .slice(0, MAX_LINKS);
  }

  resolve(value: unknown): string | null {
    return cleanUrl(value, this.#baseUrl);
  }

  /** The first non-null result of `clean` over the candidates of `rules`. Later rules are not run. */
  findMatch<T>(rules: Rule[], clean: (candidate: unknown) => T | null): Match<T> | null {
    for (const { source, find } of rules) {
      for (const candidate of find(this)) {
        const value = clean(candidate);
        if (value !== null) return { value, source: typeof source === 'string' ? source : source(this, candidate) };
      }
    }
    return null;
  }

  /** The value of `findMatch`. */
  findFirst<T>(rules: Rule[], clean: (candidate: unknown) => T | null): T | null {
    return this.findMatch(rules, clean)?.value ?? null;
  }

  #isJsonLdInHead(): boolean {
    return this.candidates.head?.all('jsonLd').length === this.all('jsonLd').length;
  }

  #parseJsonLd(block: ElementMatch): unknown {
    const { length } = block.text;
    const parsed = parsedBlocks.get(block);
    if (parsed?.length === length && parsed.decode === this.#decode) return parsed.data;
    const data = parseBlock(this.#decode(block.text));
    parsedBlocks.set(block, { length, decode: this.#decode, data });
    return data;
  }
}

/** Caches `compute` for each `Page`, for values that rules need once per candidate. */
export function memoizeByPage<T extends object>(compute: (page: Page) => T): (page: Page) => T {
  const cache = new WeakMap<Page, T>();
  return (page) => cache.get(page) ?? cache.set(page, compute(page)).get(page)!;
}

function hasWord(words: string | undefined, word: string): boolean {
  return words?.slice(0, 200).toLowerCase().split(/\s+/).includes(word.toLowerCase()) ?? false;
}
