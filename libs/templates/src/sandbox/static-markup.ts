import { type TopLevelToken, TypeGuards } from 'liquidjs';
import { type HtmlToken, Markup } from './markup.ts';

const MAX_VARIANTS = 8;
const BLOCK_TAGS = new Set(['if', 'unless', 'case', 'for', 'comment', 'capture']);
const BRANCH_TAGS = new Set(['elsif', 'when', 'else']);
const OUTPUT_TAGS = new Set(['echo', 'cycle', 'increment', 'decrement']);

/** Null stands for an output, whose value is unknown. */
type Part = HtmlToken | null | Block;
interface Block {
  branches: Part[][];
  hasElse: boolean;
}

/**
 * Approximates the outputs of a template without data, with an empty value for each output tag. Variant N takes branch
 * N of every block. The last variant takes each `else`, and omits the blocks that have none.
 */
export function createStaticMarkups(tokens: TopLevelToken[]): Markup[] {
  const { parts, maxBranchCount } = groupBranches(tokens);
  const branchIndexes = [...Array(Math.min(maxBranchCount, MAX_VARIANTS - 1)).keys(), Infinity];
  return branchIndexes.map((branchIndex) => {
    const markup = new Markup();
    const appendPart = (part: Part): void => {
      if (part === null) markup.appendValue('');
      else if ('getContent' in part) markup.appendSource(part);
      else (part.branches[branchIndex] ?? (part.hasElse ? part.branches.at(-1)! : [])).forEach(appendPart);
    };
    parts.forEach(appendPart);
    return markup;
  });
}

function groupBranches(tokens: TopLevelToken[]) {
  const parts: Part[] = [];
  const openBlocks: Block[] = [];
  let maxBranchCount = 0;
  for (const token of tokens) {
    const block = openBlocks.at(-1);
    const branch = block?.branches.at(-1) ?? parts;
    if (TypeGuards.isHTMLToken(token)) branch.push(token);
    else if (!TypeGuards.isTagToken(token) || OUTPUT_TAGS.has(token.name)) branch.push(null);
    else if (BLOCK_TAGS.has(token.name)) {
      openBlocks.push({ branches: [[]], hasElse: false });
      if (token.name !== 'comment' && token.name !== 'capture') branch.push(openBlocks.at(-1)!);
    } else if (block && BRANCH_TAGS.has(token.name)) {
      block.branches.push([]);
      block.hasElse = token.name === 'else';
    } else if (block && BLOCK_TAGS.has(token.name.replace(/^end/, ''))) {
      maxBranchCount = Math.max(maxBranchCount, openBlocks.pop()!.branches.length);
    }
  }
  return { parts, maxBranchCount };
}
