import { Parser } from 'htmlparser2';
import type { Root } from 'postcss';
import { TemplateError } from '../template.error.ts';
import { hasPlaceholder, LINE_SEPARATOR, type Markup } from './markup.ts';
import { Styles } from './styles.ts';

const MAX_ELEMENTS = 2000;
const MAX_DEPTH = 64;
const MAX_IMAGES = 16;
const IGNORED_ELEMENTS = new Set(['script', 'title', 'meta', 'base', 'noscript', 'template']);
const UNSUPPORTED_ELEMENTS = new Set(['link', 'iframe', 'video', 'audio', 'canvas', 'object', 'embed', 'image']);
const VOID_ELEMENTS = new Set(['img', 'br', 'hr', 'wbr', 'input', 'col', 'source', 'area', 'track']);
const NAME = /^[a-z][a-z\d:-]*$/i;

const escapeHtml = (text: string) => text.replace(/[&<>"\\]/g, (match) => `&#${match.charCodeAt(0)};`);
const toLowerCaseKeys = (attributes: Record<string, string>) =>
  Object.fromEntries(Object.entries(attributes).map(([name, value]) => [name.toLowerCase(), value]));

/** Parses evaluated markup, substitutes its values, and collects its styles and images. */
export class TemplateDocument {
  readonly warnings = new Set<string>();
  /** The key of each image in the serialized HTML, by its URL. */
  readonly imageKeys = new Map<string, string>();
  /** Each class of a `tw` attribute, and whether it contains data. */
  readonly tailwindClasses = new Map<string, { isDynamic: boolean }>();
  readonly styles: Styles;
  readonly #markup: Markup;
  /** CSS stays parsed until `toHtml`, so that its declarations can still be edited. */
  readonly #parts: (string | (() => string))[] = [];
  #hasBody = false;

  constructor(markup: Markup) {
    this.#markup = markup;
    this.styles = new Styles(markup, this.warnings, (url) => this.#addImage(url));
    const openElements: { name: string; isKept: boolean }[] = [];
    let elementCount = 0;
    let css = '';
    let cssOffset = 0;
    const parser: Parser = new Parser(
      {
        onopentag: (name, rawAttributes) => {
          if (++elementCount > MAX_ELEMENTS) throw new TemplateError(`The template has over ${MAX_ELEMENTS} elements.`);
          if (openElements.length >= MAX_DEPTH) throw new TemplateError(`Elements are nested over ${MAX_DEPTH} deep.`);
          // Attribute names are case-sensitive only in SVG, as in viewBox.
          const isSvg = name === 'svg' || openElements.some((element) => element.name === 'svg');
          const attributes = isSvg ? rawAttributes : toLowerCaseKeys(rawAttributes);
          if (name === 'html' || name === 'body') this.#hasBody = true;
          if (name === 'style') cssOffset = parser.endIndex + 1;
          const isKept = openElements.at(-1)?.isKept !== false && this.#isSupported(name, attributes);
          openElements.push({ name, isKept });
          if (isKept) this.#addStartTag(name, attributes, parser.startIndex);
        },
        ontext: (text) => {
          const parent = openElements.at(-1);
          if (parent?.isKept === false) return;
          if (parent?.name === 'style') css += text;
          else this.#parts.push(escapeHtml(markup.substitute(text)).replaceAll(LINE_SEPARATOR, '<br>'));
        },
        onclosetag: () => {
          const element = openElements.pop();
          if (!element?.isKept) return;
          if (element.name === 'style')
            this.#addCss(this.styles.add(css, cssOffset), (text) => text.replaceAll('<', '\\3c '));
          css = '';
          if (!VOID_ELEMENTS.has(element.name)) this.#parts.push(`</${element.name}>`);
        },
      },
      { lowerCaseAttributeNames: false },
    );
    parser.end(markup.html);
  }

  /** Well-formed HTML, with every attribute quoted. */
  toHtml(): string {
    const html = this.#parts.map((part) => (typeof part === 'string' ? part : part())).join('');
    // A browser implies both elements, and takumi does not.
    return this.styles.selectsBody && !this.#hasBody ? `<html><body>${html}</body></html>` : html;
  }

  #isSupported(name: string, { src }: Record<string, string>): boolean {
    if (UNSUPPORTED_ELEMENTS.has(name)) this.warnings.add(`The element <${name}> is not supported.`);
    if (name === 'img' && src === undefined) this.warnings.add('An <img> without src was left out.');
    // An empty `src` is how an optional image is left out.
    if (name === 'img') return this.#markup.substitute(src ?? '').trim() !== '';
    return NAME.test(name) && !UNSUPPORTED_ELEMENTS.has(name) && !IGNORED_ELEMENTS.has(name);
  }

  #addStartTag(tagName: string, attributes: Record<string, string>, tagOffset: number): void {
    this.#parts.push(`<${tagName}`);
    for (const [name, value] of Object.entries(attributes)) {
      if (!NAME.test(name)) continue;
      this.#parts.push(` ${name}="`);
      if (name === 'style') {
        const offset = Math.max(tagOffset, this.#markup.html.indexOf(value, tagOffset));
        this.#addCss(this.styles.add(value, offset), escapeHtml);
      } else this.#parts.push(escapeHtml(this.#resolveAttribute(tagName, name, value)));
      this.#parts.push('"');
    }
    this.#parts.push('>');
  }

  #resolveAttribute(tagName: string, name: string, value: string): string {
    if (tagName === 'img' && name === 'src') return this.#addImage(this.#markup.substitute(value));
    if (name !== 'tw') return this.#markup.substitute(value);
    // A Tailwind class is CSS too, so a value may complete one class but not add others.
    return value
      .replace(
        /url\(['"]?([^)'"]*)['"]?\)/g,
        (_, url: string) => `url(${this.#addImage(this.#markup.substitute(url))})`,
      )
      .split(/\s+/)
      .map((token) => {
        const className = this.#markup
          .substitute(token, (text) => text.replace(/[^\w#%./-]/g, ''))
          // The name in Tailwind 3 and @vercel/og.
          .replace('bg-gradient-to-', 'bg-linear-to-');
        if (className) this.tailwindClasses.set(className, { isDynamic: hasPlaceholder(token) });
        return className;
      })
      .join(' ');
  }

  #addCss(root: Root, escape: (css: string) => string): void {
    this.#parts.push(() => escape(root.toString()));
  }

  #addImage(untrimmedUrl: string): string {
    const url = untrimmedUrl.trim();
    if (url === '') return 'none';
    if (!this.imageKeys.has(url)) this.imageKeys.set(url, `image-${this.imageKeys.size}`);
    if (this.imageKeys.size > MAX_IMAGES) throw new TemplateError(`The template has over ${MAX_IMAGES} images.`);
    return this.imageKeys.get(url)!;
  }
}
