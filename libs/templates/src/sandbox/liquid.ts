import {
  Context,
  type Emitter,
  Filter,
  Liquid,
  LiquidError,
  Parser,
  type Template,
  Tokenizer,
  type TopLevelToken,
  toValue,
  toValueSync,
  TypeGuards,
} from 'liquidjs';
import { LRUCache } from 'lru-cache';
import { TemplateError } from '../template.error.ts';
import { CpuLimiter, CpuLimitError } from './cpu-limiter.ts';
import { registerFilters } from './filters.ts';
import { Markup } from './markup.ts';
import { createStaticMarkups } from './static-markup.ts';

const liquid = new Liquid({
  strictVariables: true,
  // `if` and `default` may test a variable that is missing.
  lenientIf: true,
  strictFilters: true,
  ownPropertyOnly: true,
  preserveTimezones: true,
  memoryLimit: 4_000_000,
  templates: {},
});
for (const tagName of ['include', 'render', 'layout', 'block']) delete liquid.tags[tagName];
registerFilters(liquid);

// lenientIf covers the input of `default` but not its argument, as in `data.title | default: preview.title`.
// eslint-disable-next-line @typescript-eslint/unbound-method
const renderFilter = Filter.prototype.render;
Filter.prototype.render = function (value, context) {
  const lenientContext = () => Object.create(context, { strictVariables: { value: false } }) as Context;
  return renderFilter.call(this, value, this.name === 'default' ? lenientContext() : context);
};

/** Receives what any tag writes as a value. Only the template's own text, from `MarkupParser`, is markup. */
class MarkupEmitter implements Emitter {
  readonly markup = new Markup();
  readonly buffer = '';

  write(value: unknown): void {
    const plain: unknown = toValue(value);
    if (Array.isArray(plain)) return plain.forEach((item) => this.write(item));
    if (plain === null || plain === undefined) return;
    this.markup.appendValue(typeof plain === 'object' ? JSON.stringify(plain) : `${plain as string}`);
  }
}

class MarkupParser extends Parser {
  override parseToken(token: TopLevelToken, remainingTokens: TopLevelToken[]) {
    // The content of `raw` is the template's own text too. The tokenizer returns it as one token.
    const isRaw = TypeGuards.isTagToken(token) && token.name === 'raw';
    const source = isRaw ? remainingTokens[0] : token;
    const template = super.parseToken(token, remainingTokens);
    if (!TypeGuards.isHTMLToken(source)) return template;
    // `capture` has an emitter of its own, so what it captures becomes a value.
    const render = (_: Context, emitter: Emitter) =>
      emitter instanceof MarkupEmitter ? emitter.markup.appendSource(source) : emitter.write(source.getContent());
    return Object.assign(template, { render });
  }
}

const parsedTemplates = new LRUCache<string, Template[]>({
  max: 64,
  memoMethod: (html) => new MarkupParser(liquid).parse(html),
});

function withTemplateErrors<T>(operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    if (!LiquidError.is(error)) throw error;
    if (error.originalError instanceof CpuLimitError) throw error.originalError;
    const [line, column] = error.token.getPosition() as [number, number];
    const reason = error.message.replace(/, line:\d+, col:\d+/g, '').slice(0, 300);
    throw TemplateError.atPosition({ line, column }, reason);
  }
}

export function evaluateLiquid(html: string, variables: object, timeoutMs: number): Markup {
  return withTemplateErrors(() => {
    const emitter = new MarkupEmitter();
    const renderLimit = new CpuLimiter(timeoutMs) as unknown as Context['renderLimit'];
    const context = new Context(variables, liquid.options, { sync: true }, { liquid, renderLimit });
    toValueSync(liquid.renderer.renderTemplates(parsedTemplates.memo(html), context, emitter));
    return emitter.markup;
  });
}

/** Checks the syntax, and returns markups that together contain the template's branches. */
export function getStaticMarkups(html: string): Markup[] {
  withTemplateErrors(() => parsedTemplates.memo(html));
  return createStaticMarkups(new Tokenizer(html).readTopLevelTokens(liquid.options));
}
