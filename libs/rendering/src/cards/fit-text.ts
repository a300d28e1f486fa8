import type { MeasuredNode, Node } from '@takumi-rs/core';
import { estimateWidthInEms } from '../text/scripts.ts';
import type { Style } from './style.ts';

/** `estimateWidthInEms` is never too high or too low by more than this factor. */
const ESTIMATE_ERROR = 1.3;
/** In characters. A longer word, or text without spaces, is cut between graphemes instead. */
const MAX_DROPPED_LENGTH = 24;
/** Latin letters and punctuation, whose widths add up. Kerning changes the sum by less than `KERNING_MARGIN` pixels. */
const SIMPLE_TEXT = /^[ -~\u00a0-\u00ff\u2013\u2014\u2018\u2019\u201c\u201d…]+$/;
const KERNING_MARGIN = 6;
const UNCOUNTED = /[\s\p{Cf}…]/gu;
const TRAILING_PUNCTUATION = /[\s\p{Pd}\p{Ps}\p{Pi}\u200b,.;:|·/&、，。：]{1,8}$/u;

export type MeasureNode = (node: Node, width: number) => Promise<MeasuredNode>;

export interface TextBox {
  width: number;
  size: number;
  lines: number;
}

/**
 * Builds the paragraph for `text` with `createNode`, truncated at a word boundary if it overflows `box`.
 * The renderer's own line clamp cuts inside words, and here it only shows how much fits.
 */
export async function fitParagraph(
  text: string,
  { width, size, lines }: TextBox,
  createNode: (text: string) => Node,
  measure: MeasureNode,
): Promise<{ node: Node; height: number }> {
  const fillRatio = (estimateWidthInEms(text) * size) / (width * lines);
  // Shaping text that cannot fit is most of a measurement's cost.
  const sample = text.slice(0, Math.ceil((text.length * ESTIMATE_ERROR) / fillRatio)).toWellFormed();
  // Balancing costs several layouts, and does not change how much fits.
  const { height, runs } = await measure(omitStyle(createNode(sample), 'textWrap'), width);
  const visibleCount = countCharacters(runs.map((run) => run.text).join(''));
  const isTruncated = visibleCount < countCharacters(text);
  if (isTruncated) return { node: createNode(truncateAtWord(text, visibleCount)), height };
  return { node: omitStyle(createNode(text), 'lineClamp', 'textOverflow'), height };
}

function omitStyle(node: Node, ...names: (keyof Style)[]): Node {
  const style = { ...(node.style as Style) };
  for (const name of names) delete style[name];
  return { ...node, style };
}

/** Truncates one line from cached character widths, which saves the default card a call to the renderer. */
export class LineFitter {
  private readonly widths = new Map<string, number>();

  /** `createNode` must use the same font size and weight in every call. Null unless `text` is in simple scripts. */
  async truncate(
    text: string,
    width: number,
    createNode: (text: string) => Node,
    measure: MeasureNode,
  ): Promise<string | null> {
    if (!SIMPLE_TEXT.test(text)) return null;
    const measureWidth = async (sample: string) =>
      (await measure(createNode(sample), width)).runs.reduce((sum, run) => sum + run.width, 0);
    // Between two letters, so that a space is not trimmed.
    const loadWidth = async (character: string) =>
      this.widths.set(character, (await measureWidth(`H${character}H`)) - (await measureWidth('HH'))).get(character)!;
    const ellipsisWidth = this.widths.get('…') ?? (await loadWidth('…'));
    let end = 0;
    for (let index = 0, lineWidth = KERNING_MARGIN; index < text.length; index++) {
      lineWidth += this.widths.get(text[index]!) ?? (await loadWidth(text[index]!));
      if (lineWidth + ellipsisWidth <= width) end = index + 1;
      if (lineWidth > width) return truncateAtWord(text, countCharacters(text.slice(0, end)));
    }
    return text;
  }
}

/** Keeps the whole words among the first `visibleCount` characters that `countCharacters` counts. */
export function truncateAtWord(text: string, visibleCount: number): string {
  let end = 0;
  for (let count = 0; end < text.length && count < visibleCount; end++) count += countCharacters(text[end]!);
  const start = Math.max(end - MAX_DROPPED_LENGTH, 0);
  const boundary = /[\s\u200b\p{Pd}/,.;:!?、，。][^\s\u200b\p{Pd}/,.;:!?、，。]*$/u.exec(text.slice(start, end + 1));
  const droppedText = boundary ? text.slice(start + boundary.index, end) : '';
  // Chinese and Japanese may break after any character.
  const cut = boundary && !/[\p{sc=Han}ぁ-ヺ]{4}/u.test(droppedText) ? start + boundary.index : end;
  return `${text.slice(0, cut || end).replace(TRAILING_PUNCTUATION, '')}…`;
}

export function countCharacters(text: string): number {
  return text.replace(UNCOUNTED, '').length;
}
