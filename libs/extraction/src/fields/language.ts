import type { Page } from '../page.ts';
import { createRule, fromJsonLd, fromMeta, type Match, type Rule } from '../rule.ts';

const RULES: Rule[] = [
  createRule('<html lang>', (page) => [page.candidates.language]),
  fromMeta('content-language', 'og:locale'),
  fromJsonLd('inLanguage'),
  fromMeta('dc.language', 'language'),
];

export function extractLanguage(page: Page): Match | null {
  return page.findMatch(RULES, cleanLanguage);
}

/** A canonical BCP 47 tag. Script and region are kept, because they select Chinese glyph forms. */
function cleanLanguage(candidate: unknown): string | null {
  if (typeof candidate !== 'string') return null;
  const tag = /^[a-z]{2,3}(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?(?![a-z\d])/i.exec(candidate.trim())?.[0];
  if (!tag || /^(?:und|zxx|mul)/i.test(tag)) return null;
  return Intl.getCanonicalLocales(tag.replaceAll('_', '-'))[0] ?? null;
}
