import type { Node, Renderer } from '@takumi-rs/core';
import { LRUCache } from 'lru-cache';

const CANVAS = { width: 192, height: 64 };
/** A variant such as `md:`. A colon within brackets belongs to a value. */
const VARIANTS = /^(?:(?:[^:[\]]|\[[^\]]*\])*:)+/;
const FONT_FAMILY_CLASS = /^font-(serif|mono|\[(?!\d|var\(|['"]?(inter|sans-serif)\b).*\])$/i;
/** A value for each namespace of theme variables. */
const THEME_VALUES = {
  color: '#123',
  spacing: '99px',
  text: '7px',
  radius: '1px',
  leading: '3',
  tracking: '7px',
  'font-weight': '900',
};
/** No class has these values, so each class that sets one of these properties changes the pixels. */
const SAMPLE_CSS = `@layer base {
  .row { display: flex; align-items: flex-start }
  .sample {
    display: flex; position: relative; box-sizing: content-box; inset: 3.3px; margin: 3.3px; padding: 3.3px; gap: 3.3px;
    border: 3px solid #357; border-radius: 9.3px; color: #a51; background-color: #9bd;
    font-size: 13px; font-weight: 550; line-height: 1.7; letter-spacing: 1.9px
  }
  .fixed { width: 41px; height: 37px }
  .minimum { min-width: 41px; min-height: 37px }
  .flexible { flex-basis: 41px }
}`;

/** takumi ignores an unknown `tw` class and has no list of its classes, so each class is tried once. */
export class TailwindSupport {
  readonly #renderer: Renderer;
  readonly #results = new LRUCache<string, boolean>({
    max: 5000,
    maxSize: 1e6,
    sizeCalculation: (_, key) => key.length + 1,
  });

  constructor(renderer: Renderer) {
    this.#renderer = renderer;
  }

  /** Returns a warning for each class that has no effect. `variables` are the template's custom properties. */
  async findProblems(classNames: Iterable<string>, variables: string[]): Promise<string[]> {
    const warnings: string[] = [];
    for (const className of classNames) {
      const utility = className.replace(VARIANTS, '').replace(/^!|!$/g, '');
      const isDefined = getThemeKeys(utility).some((key) => variables.some((name) => name.endsWith(`-${key}`)));
      if (isDefined) continue;
      const prefix = `The tw class ${className.slice(0, 100)} is not supported`;
      if (FONT_FAMILY_CLASS.test(utility)) warnings.push(`${prefix}: set font-family in CSS, to a font asset.`);
      else if (!(await this.#isKnown(utility))) warnings.push(`${prefix}.`);
    }
    return warnings;
  }

  async #isKnown(utility: string): Promise<boolean> {
    const isKnown =
      this.#results.get(utility) ?? ((await this.#isParsed(utility)) && !(await this.#lacksThemeValue(utility)));
    this.#results.set(utility, isKnown);
    return isKnown;
  }

  /** One unknown class voids a whole `@apply`, and the size then stays the same. */
  async #isParsed(utility: string): Promise<boolean> {
    const css = [`.sample { width: 13px; height: 17px; @apply w-px h-px ${utility}; }`];
    const { width, height } = await this.#renderer.measure(
      { type: 'container', className: 'sample' },
      { ...CANVAS, css },
    );
    return width !== 13 || height !== 17;
  }

  /** Any name parses, as in `bg-brand` or `text-grey-500`. It is unknown if it has an effect only with a variable. */
  async #lacksThemeValue(utility: string): Promise<boolean> {
    // A gradient stop shows only in a gradient.
    const tw = utility.replace(/^(from|via|to)-/, 'bg-');
    const variables = getThemeKeys(tw).flatMap((key) =>
      Object.entries(THEME_VALUES).map(([namespace, value]) => `--${namespace}-${key}: ${value}`),
    );
    if (variables.length === 0) return false;
    const unstyled = await this.#renderSample('');
    return (
      unstyled.equals(await this.#renderSample(tw)) &&
      !unstyled.equals(await this.#renderSample(tw, variables.join(';')))
    );
  }

  #renderSample(tw: string, variables = ''): Promise<Buffer> {
    const children = ['ab', 'c'].map((text): Node => ({ type: 'text', text }));
    const samples = ['fixed', 'minimum', 'flexible'].map((name): Node => ({
      type: 'container',
      className: `sample ${name}`,
      tw,
      children,
    }));
    return this.#renderer.render(
      { type: 'container', className: 'row', children: samples },
      { ...CANVAS, format: 'raw', css: [SAMPLE_CSS, `:root { ${variables} }`] },
    );
  }
}

/** The parts of a class that may name a theme variable: `t-brand` and `brand` for `border-t-brand/50`. */
function getThemeKeys(utility: string): string[] {
  const words = /^-?([\w-]{1,100})(\/|$)/.exec(utility)?.[1]!.split('-') ?? [];
  return words.slice(1).map((_, index) => words.slice(index + 1).join('-'));
}
