import type { Page } from '../page.ts';
import { createRule, fromMeta, type Match, type Rule } from '../rule.ts';

const RULES: Rule[] = [
  fromMeta('og:type'),
  createRule('JSON-LD @type', (page) =>
    page.jsonLd.subjects.slice(0, 1).map(({ '@type': type }) => toOpenGraphType(type)),
  ),
];

export function extractType(page: Page): Match | null {
  return page.findMatch(RULES, (candidate) => {
    const type = typeof candidate === 'string' ? candidate.trim().toLowerCase() : '';
    return /^[a-z][\w.:-]{0,49}$/.test(type) ? type : null;
  });
}

function toOpenGraphType(type: unknown): string | undefined {
  const names = [type].flat().filter((name) => typeof name === 'string');
  return names.some((name) => /(?:Article|BlogPosting)$/.test(name)) ? 'article' : undefined;
}
