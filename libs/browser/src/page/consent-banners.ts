import { readFileSync } from 'node:fs';
import { resolvePackagePath } from '#config';

/** The build writes these from DuckDuckGo's autoconsent rules. `urlPattern` is empty for a rule of all sites. */
export type ConsentRule = { urlPattern: string; selectors: string[] };

let rules: { pattern: RegExp; css: string }[] | undefined;

/** CSS that hides the known consent banners of `url`. Nothing is clicked, so no consent is given. */
export function getConsentCss(url: string): string {
  rules ??= (JSON.parse(readFileSync(resolvePackagePath('dist/consent-rules.json'), 'utf8')) as ConsentRule[]).map(
    ({ urlPattern, selectors }) => ({
      pattern: new RegExp(urlPattern),
      // One rule per selector, since an invalid selector voids its whole rule.
      css: selectors.map((selector) => `${selector}{display:none!important}`).join(''),
    }),
  );
  const { origin, pathname } = new URL(url);
  const prefix = origin + pathname.slice(0, 200);
  return rules.flatMap(({ pattern, css }) => (pattern.test(prefix) ? css : [])).join('');
}
