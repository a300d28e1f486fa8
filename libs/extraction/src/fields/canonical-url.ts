import type { Page } from '../page.ts';
import { createRule, fromMeta, type Match, type Rule } from '../rule.ts';

// Only the head counts: a canonical link in the body may come from a comment.
const RULES: Rule[] = [
  createRule('link rel=canonical', (page) => page.head.links('canonical').map(({ href }) => page.decode(href))),
  fromMeta('og:url'),
];

export function extractCanonicalUrl(page: Page): Match | null {
  return page.findMatch(RULES, (candidate) => page.resolve(candidate));
}
