import AutoConsent from '@duckduckgo/autoconsent';
import ruleList from '@duckduckgo/autoconsent/rules/rules.json' with { type: 'json' };
import type { ConsentRule } from '../libs/browser/src/page/consent-banners.ts';

interface SourceRule {
  runContext?: { urlPattern?: string; main?: boolean };
  prehideSelectors?: string[];
  optOut?: unknown;
}

type AutoConsentClass = { prototype: { addDynamicRules(this: { rules: SourceRule[] }): void } };

/** The selectors of autoconsent's banners, by site. Its 28 MB package is then not needed in production. */
export function collectConsentRules(): ConsentRule[] {
  // The largest consent platforms are classes, which only this method lists. The constructor needs a DOM.
  const classRules: SourceRule[] = [];
  (AutoConsent as unknown as AutoConsentClass).prototype.addDynamicRules.call({ rules: classRules });
  const sourceRules = classRules.concat(ruleList.autoconsent as SourceRule[]);
  // A rule for a frame names that frame's own layout, which would be too general elsewhere.
  const mainFrameRules = sourceRules.filter(({ runContext }) => runContext?.main !== false);
  const rulesBySite = Map.groupBy(mainFrameRules, ({ runContext }) => runContext?.urlPattern ?? '');
  return [...rulesBySite]
    .map(([urlPattern, rules]) => ({ urlPattern, selectors: [...new Set(rules.flatMap(getSelectors))] }))
    .filter(({ selectors }) => selectors.length > 0);
}

function getSelectors({ prehideSelectors = [], optOut }: SourceRule): string[] {
  const steps = Array.isArray(optOut) ? (optOut as { hide?: string }[]) : [];
  return [...prehideSelectors, ...steps.flatMap(({ hide }) => hide ?? [])];
}
