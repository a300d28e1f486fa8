import type { Renderer } from '@takumi-rs/core';
import { LRUCache } from 'lru-cache';
import type { Declaration } from 'postcss';
import type { Styles } from './styles.ts';

const INVALID_VALUE = '@ ]';

/** takumi ignores an unknown property, and an invalid value in a style sheet. It rejects only an invalid inline value. */
export class CssSupport {
  readonly #renderer: Renderer;
  readonly #results = new LRUCache<string, boolean>({
    max: 5000,
    maxSize: 1e6,
    sizeCalculation: (_, key) => key.length,
  });

  constructor(renderer: Renderer) {
    this.#renderer = renderer;
  }

  /** Removes the declarations that takumi cannot apply, and returns a warning for each. */
  async removeUnsupported({ declarations, dynamicDeclarations }: Styles): Promise<string[]> {
    const warnings: string[] = [];
    for (const declaration of declarations) {
      const isVariable = declaration.prop.startsWith('--') && dynamicDeclarations.has(declaration);
      const problem = await (isVariable
        ? this.#findVariableProblem(declaration, declarations)
        : this.findProblem(declaration));
      if (!problem) continue;
      warnings.push(problem);
      declaration.remove();
    }
    return warnings;
  }

  /** Returns a warning if takumi cannot apply the declaration. */
  async findProblem(
    { prop, value }: Pick<Declaration, 'prop' | 'value'>,
    { checkValue = true } = {},
  ): Promise<string | undefined> {
    if (prop.startsWith('--')) return undefined;
    if (await this.#isAccepted(prop, INVALID_VALUE)) return `The CSS property ${prop} is not supported.`;
    if (!checkValue || (await this.#isAccepted(prop, value))) return undefined;
    return `The CSS property ${prop} does not support the value "${value.slice(0, 100)}".`;
  }

  /** Any value is valid for a custom property, so it is checked in the declarations that use it. */
  async #findVariableProblem(variable: Declaration, declarations: Declaration[]): Promise<string | undefined> {
    const reference = `var(${variable.prop})`;
    for (const declaration of declarations.filter(({ value }) => value.includes(reference))) {
      const value = declaration.value.replaceAll(reference, () => variable.value);
      const problem = await this.findProblem({ prop: declaration.prop, value });
      if (problem && !(await this.findProblem(declaration))) return problem;
    }
    return undefined;
  }

  async #isAccepted(property: string, value: string): Promise<boolean> {
    const key = `${property}:${value}`;
    const camelCaseName = property.toLowerCase().replace(/-([a-z])/g, (_, letter: string) => letter.toUpperCase());
    const isAccepted =
      this.#results.get(key) ??
      (await this.#renderer
        .measure({ type: 'container', style: { [camelCaseName]: value } }, { width: 1, height: 1 })
        .then(
          () => true,
          () => false,
        ));
    this.#results.set(key, isAccepted);
    return isAccepted;
  }
}
