import {
  EMOJI,
  EXTENDED_LATIN,
  type FontFamily,
  type FontSubset,
  HAN,
  type HanForm,
  LATIN,
  SCRIPTS,
  SYMBOLS,
} from './font-families.ts';

const INVISIBLE = /\p{Default_Ignorable_Code_Point}/u;
const EMOJI_MARK = /\p{Emoji_Presentation}|\ufe0f|\u20e3|\u200d/u;
const COMBINING_MARK = /\p{M}/u;

/** The families in fallback order. */
const createFontStack = (form: HanForm) => [
  LATIN,
  EXTENDED_LATIN,
  EMOJI,
  ...SCRIPTS,
  ...new Set([HAN[form], HAN.sc, HAN.tc, HAN.jp, HAN.kr]),
  ...SYMBOLS,
];
const STACKS = {
  jp: createFontStack('jp'),
  kr: createFontStack('kr'),
  sc: createFontStack('sc'),
  tc: createFontStack('tc'),
};

const getNonAsciiCharacters = (text: string) => new Set(text.replace(/[ -~]+/g, ''));

/** The font subsets that `text` needs, and their families' names in fallback order. */
export function selectFonts(text: string, form: HanForm) {
  const subsets = new Map<FontSubset, FontFamily>();
  for (const character of ['a', '…', ...getNonAsciiCharacters(text)]) {
    for (const family of selectFamilies(character, form)) subsets.set(family.findSubset(character)!, family);
  }
  const usedFamilies = new Set(subsets.values());
  // If one letter needs EXTENDED_LATIN, it goes first, so that no word mixes two typefaces.
  const stack = new Set([EXTENDED_LATIN, ...STACKS[form]].filter((family) => usedFamilies.has(family)));
  return { subsets, familyNames: Array.from(stack, ({ name }) => name) };
}

/** The characters of `text` that no bundled font has. */
export function findMissingGlyphs(text: string, form: HanForm): Set<string> {
  const isMissing = (character: string) => !INVISIBLE.test(character) && selectFamilies(character, form).length === 0;
  return new Set([...getNonAsciiCharacters(text)].filter(isMissing));
}

function selectFamilies(character: string, form: HanForm): FontFamily[] {
  const hasGlyph = (family: FontFamily) => family.findSubset(character);
  if (EMOJI_MARK.test(character)) return [EMOJI].filter(hasGlyph);
  if (INVISIBLE.test(character)) return [];
  if (COMBINING_MARK.test(character) && hasGlyph(EXTENDED_LATIN)) return [EXTENDED_LATIN];
  const first = STACKS[form].find(hasGlyph);
  // These fonts declare characters that they lack, so they need fallbacks.
  if (first === HAN.tc) return [HAN.tc, HAN.sc, HAN.jp].filter(hasGlyph);
  if (first && SYMBOLS.includes(first)) return SYMBOLS.filter(hasGlyph);
  return first ? [first] : [];
}
