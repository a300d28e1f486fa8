import type { Declaration } from 'postcss';
import parseValue from 'postcss-value-parser';
import type { FontFace } from './styles.ts';

/** The default font, the families that it stands for, and the keywords that name no family. */
const BUILT_IN_FAMILY = /^(inter|(ui-)?sans-serif|system-ui|emoji|inherit|initial|unset|revert(-layer)?|asset:.*|)$/i;
const FONT_SIZE = /^([+-]?[\d.]|(x+-)?(small|large)r?$|medium$)/i;

/** Returns a warning for each declaration whose first family has no font. The others are fallbacks, and may be absent. */
export function findUnknownFamilies(declarations: Declaration[], fontFaces: FontFace[]): string[] {
  const declaredFamilies = new Set(fontFaces.map(({ family }) => family.toLowerCase()));
  const variables = new Map(declarations.map(({ prop, value }) => [prop, value]));
  return declarations
    .filter(({ prop }) => /^font(-family)?$/i.test(prop))
    .map((declaration) => getFirstFamily(declaration, variables))
    .filter((family) => !BUILT_IN_FAMILY.test(family) && !declaredFamilies.has(family.toLowerCase()))
    .map((family) => `The font family "${family.slice(0, 100)}" is not available: add a font asset with @font-face.`);
}

/** Empty if it cannot be determined. */
function getFirstFamily({ prop, value }: Declaration, variables: Map<string, string>): string {
  const resolved = value.replace(/var\(\s*(--[\w-]+)\s*\)/g, (match, name: string) => variables.get(name) ?? match);
  const { nodes } = parseValue(resolved);
  const commaIndex = nodes.findIndex((node) => node.type === 'div' && node.value === ',');
  const words = nodes.slice(0, commaIndex < 0 ? undefined : commaIndex).filter(({ type }) => type !== 'space');
  // In the shorthand, the family follows the size and the line height.
  const isBeforeFamily = ({ type, value }: parseValue.Node, index: number) =>
    type === 'function' || (type === 'word' && FONT_SIZE.test(value)) || words[index - 1]?.type === 'div';
  const family = prop.toLowerCase() === 'font' ? words.slice(words.findLastIndex(isBeforeFamily) + 1) : words;
  return family.some(({ type }) => type === 'function') ? '' : family.map((node) => node.value).join(' ');
}
