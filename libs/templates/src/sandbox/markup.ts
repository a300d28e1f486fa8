import type { Token } from 'liquidjs';
import { TemplateError } from '../template.error.ts';

/** The text between tags. LiquidJS does not export its class. */
export type HtmlToken = Token & { trimLeft: number; getContent(): string };

const MAX_OUTPUT_LENGTH = 512 * 1024;
/** Delimited by Unicode noncharacters, which `appendSource` removes. */
const PLACEHOLDER = /\uFDD0(\d+)\uFDD1/g;

/** In the text of an element, it is a `<br>`. */
export const LINE_SEPARATOR = '\u2028';

export const hasPlaceholder = (text: string) => text.includes('\uFDD0');
/** For messages that quote markup. */
export const maskPlaceholders = (text: string) => text.replace(PLACEHOLDER, '{{ … }}');

/**
 * An evaluated template, with a placeholder for each value. Values are substituted only after the HTML and the CSS
 * have been parsed, so no value can change their structure.
 */
export class Markup {
  html = '';
  readonly #values: string[] = [];
  /** Each token of the template that `html` contains, with its offset in `html`. */
  readonly #sources: { offset: number; token: HtmlToken }[] = [];
  #length = 0;

  appendSource(token: HtmlToken): void {
    const source = token.getContent();
    if (source === '') return;
    this.#countOutput(source.length);
    this.#sources.push({ offset: this.html.length, token });
    this.html += source.replace(/[\uFDD0\uFDD1]/g, '');
  }

  appendValue(value: string): void {
    this.#countOutput(value.length + 1);
    this.html += `\uFDD0${this.#values.push(value.toWellFormed()) - 1}\uFDD1`;
  }

  substitute(text: string, encode = (value: string) => value): string {
    return text.replace(PLACEHOLDER, (_, index: string) => encode(this.#values[Number(index)] ?? ''));
  }

  /** Converts an offset in `html` to a position in the template. */
  getPosition(offset: number): { line: number; column: number } {
    const { offset: tokenOffset, token } = this.#sources.findLast((source) => source.offset <= offset)!;
    const end = Math.min(token.begin + token.trimLeft + offset - tokenOffset, token.end);
    const lines = token.input.slice(0, end).split('\n');
    return { line: lines.length, column: lines.at(-1)!.length + 1 };
  }

  #countOutput(length: number): void {
    this.#length += length;
    if (this.#length > MAX_OUTPUT_LENGTH) {
      throw new TemplateError(`The template's output is longer than ${MAX_OUTPUT_LENGTH} characters.`);
    }
  }
}
