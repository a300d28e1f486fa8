import type { Page, Rule } from './page.ts';

export type { Match, Rule } from './page.ts';

export function createRule(source: Rule['source'], find: Rule['find']): Rule {
  return { source, find };
}

export function fromMeta(...names: string[]): Rule {
  return fromMetaNames(() => names);
}

/** Like `fromMeta`, for tag names that depend on the page. */
export function fromMetaNames(getNames: (page: Page) => string[]): Rule {
  return createRule(
    (page, candidate) => getMetaSource(getNames(page).find((name) => page.meta(name).includes(candidate as string))!),
    (page) => page.meta(...getNames(page)),
  );
}

export function fromJsonLd(property: string, excludedType?: RegExp): Rule {
  return createRule(`JSON-LD ${property}`, (page) => page.jsonLd.getSubjectValues(property, excludedType));
}

export function fromMicrodata(property: string): Rule {
  return createRule(`microdata ${property}`, (page) => page.microdata(property));
}

/** A rule that reads the page's visible text. */
export function fromBody(find: Rule['find']): Rule {
  return createRule('<body>', find);
}

export function getMetaSource(name: string): string {
  return name.includes(':') ? name : `meta ${name}`;
}

/** Runs `rules` on the head and then on the whole page, so that the head has precedence. */
export function headFirst(...rules: Rule[]): Rule[] {
  const onHead = ({ source, find }: Rule) =>
    createRule(typeof source === 'string' ? source : (page, candidate) => source(page.head, candidate), (page) =>
      find(page.head),
    );
  return [...rules.map(onHead), ...rules];
}
