import { type AtRule, CssSyntaxError, type Declaration, parse, type Root } from 'postcss';
import parseValue from 'postcss-value-parser';
import { TemplateError } from '../template.error.ts';
import { hasPlaceholder, type Markup, maskPlaceholders } from './markup.ts';

/** Keywords, numbers, lengths and colors. None can end a declaration or load a file. */
const PLAIN_VALUE = /^(?:[\p{L}\p{N}#%.,+/ _-]|(?<=rgba?|hsla?|lch|lab|hwb)\([\w%.,+/ -]*\))*$/u;
const SUPPORTED_AT_RULES = new Set(['font-face', 'media', 'supports', 'layer', 'keyframes', 'property']);

export interface FontFace {
  family: string;
  url: string;
  weight: number | undefined;
  style: string | undefined;
}

const escapeString = (text: string) =>
  text.replace(/["'\\\p{Cc}]/gu, (match) => `\\${match.charCodeAt(0).toString(16)} `);
const unquote = (text: string) => text.trim().replace(/^(["'])(.*)\1$/, '$2');

/** The style sheets and `style` attributes of one evaluated template. */
export class Styles {
  readonly fontFaces: FontFace[] = [];
  readonly declarations: Declaration[] = [];
  /** Those whose value contains data. */
  readonly dynamicDeclarations = new Set<Declaration>();
  /** Whether a selector names `html` or `body`. */
  selectsBody = false;
  readonly #markup: Markup;
  readonly #warnings: Set<string>;
  readonly #addImage: (url: string) => string;

  /** `addImage` returns the key under which the renderer gets the image. */
  constructor(markup: Markup, warnings: Set<string>, addImage: (url: string) => string) {
    this.#markup = markup;
    this.#warnings = warnings;
    this.#addImage = addImage;
  }

  /** Parses a style sheet or a list of declarations, and substitutes its values. `offset` is that of `css` in the markup. */
  add(css: string, offset: number): Root {
    const root = this.#parse(css, offset);
    root.walk((node) => {
      if (node.type === 'atrule' && node.name.toLowerCase() === 'font-face') this.#addFontFace(node);
      else if (node.type === 'atrule' && !SUPPORTED_AT_RULES.has(node.name.toLowerCase())) {
        this.#warnings.add(`The CSS rule @${maskPlaceholders(node.name)} is not supported.`);
        node.remove();
      } else if (node.type === 'rule' && hasPlaceholder(node.selector)) {
        this.#warnings.add(`The CSS rule ${maskPlaceholders(node.selector)} was ignored: its selector contains data.`);
        node.remove();
      } else if (node.type === 'rule') this.selectsBody ||= /(^|[\s,>(])(html|body)(?![\w-])/i.test(node.selector);
    });
    root.walkDecls((declaration) => this.#addDeclaration(declaration));
    return root;
  }

  #parse(css: string, offset: number): Root {
    try {
      // postcss would otherwise read the file that a sourceMappingURL comment names.
      const root = parse(css, { map: { prev: false } });
      root.walkComments((comment) => void comment.remove());
      return root;
    } catch (error) {
      if (!(error instanceof CssSyntaxError)) throw error;
      const position = this.#markup.getPosition(offset + (error.input?.offset ?? 0));
      throw TemplateError.atPosition(position, `CSS syntax error: ${maskPlaceholders(error.reason)}`);
    }
  }

  #addFontFace(rule: AtRule): void {
    const descriptors = new Map<string, string>();
    rule.walkDecls(({ prop, value }) => void descriptors.set(prop.toLowerCase(), value));
    const getDescriptor = (name: string) => this.#markup.substitute(descriptors.get(name) ?? '');
    const weight = getDescriptor('font-weight');
    this.fontFaces.push({
      family: unquote(getDescriptor('font-family')),
      url: unquote(/url\(([^)]*)\)/i.exec(getDescriptor('src'))?.[1] ?? ''),
      // A range of weights describes a variable font, whose file declares it too.
      weight: { normal: 400, bold: 700 }[weight] ?? (Number(weight) || undefined),
      style: getDescriptor('font-style') || undefined,
    });
    rule.remove();
  }

  #addDeclaration(declaration: Declaration): void {
    const isDynamic = hasPlaceholder(declaration.value);
    if (isDynamic) this.dynamicDeclarations.add(declaration);
    let isValid = !hasPlaceholder(declaration.prop);
    if (isDynamic || /url\(/i.test(declaration.value)) {
      const parsed = parseValue(declaration.value).walk((node) => {
        if (node.type === 'function' && node.value.toLowerCase() === 'url') {
          const url = this.#markup.substitute(node.nodes[0]?.value ?? '');
          const value = url.startsWith('#') ? escapeString(url) : this.#addImage(url);
          node.nodes = [{ type: 'string', quote: '"', value, sourceIndex: 0, sourceEndIndex: 0 }];
          return false;
        }
        if (node.type === 'string') node.value = this.#markup.substitute(node.value, escapeString);
        else if (hasPlaceholder(node.value)) {
          node.value = this.#markup.substitute(node.value);
          isValid &&= node.type === 'word' && PLAIN_VALUE.test(node.value);
        }
        return true;
      });
      declaration.value = parseValue.stringify(parsed.nodes);
    }
    if (isValid) return void this.declarations.push(declaration);
    const property = maskPlaceholders(declaration.prop);
    this.#warnings.add(`The CSS property ${property} was ignored: its data is not a keyword, number or color.`);
    declaration.remove();
  }
}
