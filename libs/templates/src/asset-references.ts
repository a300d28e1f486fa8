import type { TemplateData } from '#contracts';

/**
 * Selects the assets that a card may need, without evaluating its template: those that `html` or `data` names as
 * `asset:NAME`, and those whose name a Liquid tag may complete, as in `asset:icon-{{ data.kind }}.png`.
 */
export function selectAssetNames(names: string[], html: string, data: TemplateData): string[] {
  const text = `${html}\n${JSON.stringify(data)}`;
  const [exactNames, prefixes] = [new Set<string>(), new Set<string>()];
  let isNameDynamic = false;
  for (const [, name, tag] of text.matchAll(/asset:([\w.-]*)(\{[{%])?/g)) {
    if (name) (tag ? prefixes : exactNames).add(name);
    else isNameDynamic = true;
  }
  // Such a name comes from the data or from a literal, perhaps without its extension.
  const words = new Set(isNameDynamic ? text.match(/[\w.-]+/g) : []);
  const hasPrefix = (name: string) =>
    prefixes.size > 0 && [...name].some((_, end) => prefixes.has(name.slice(0, end + 1)));
  return names.filter(
    (name) => exactNames.has(name) || hasPrefix(name) || words.has(name) || words.has(name.replace(/\.\w+$/, '')),
  );
}
