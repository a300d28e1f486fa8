import type { MeasuredNode, Node, TextNode } from '@takumi-rs/core';
import { countCharacters, truncateAtWord } from '../../../rendering/src/cards/fit-text.ts';

/** A measured box has no reference to its node, so each is translated by a multiple of this, which affects no layout. */
const MARKER_OFFSET = 100_000;

/** Shortens the overflowing text of `data-truncate="word"` elements to whole words. takumi's ellipsis cuts inside one. */
export async function truncateMarkedText(root: Node, measureRoot: () => Promise<MeasuredNode>): Promise<void> {
  const nodes = findMarkedNodes(root);
  if (nodes.length === 0) return;
  const styles = nodes.map(({ style }) => style as object | undefined);
  for (const [index, node] of nodes.entries()) {
    // Balancing costs several layouts, and does not change how much fits.
    const transform = `translateX(${(index + 1) * MARKER_OFFSET}px)`;
    node.style = { ...styles[index], transform, textWrapStyle: 'auto' };
  }
  const boxes = flattenBoxes(await measureRoot());
  for (const [index, node] of nodes.entries()) {
    node.style = styles[index];
    const box = boxes.find(({ transform }) => Math.round(transform[4] / MARKER_OFFSET) === index + 1);
    const visibleCount = countCharacters(box?.runs.map(({ text }) => text).join('') ?? '');
    if (visibleCount > 0 && visibleCount < countCharacters(node.text)) {
      node.text = truncateAtWord(node.text, visibleCount);
    }
  }
}

function findMarkedNodes(node: Node): TextNode[] {
  if (node.type === 'container') return (node.children ?? []).flatMap(findMarkedNodes);
  return node.type === 'text' && node.attributes?.['data-truncate'] === 'word' ? [node] : [];
}

const flattenBoxes = (box: MeasuredNode): MeasuredNode[] => [box, ...box.children.flatMap(flattenBoxes)];
