import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

export type HanForm = 'jp' | 'kr' | 'sc' | 'tc';

/** One unicode-range subset of a font. A card loads only the subsets that its text needs. */
export interface FontSubset {
  /** One file, or one for each weight. */
  paths: string[];
  ranges: [first: number, last: number][];
}

export interface FontFamily {
  name: string;
  findSubset(character: string): FontSubset | undefined;
}

const require = createRequire(import.meta.url);
const CODE_POINT_COUNT = 0x30000;

/** `styleSheet` is read only when a character first matches `candidatePattern`. */
function defineFamily(
  name: string,
  styleSheet: string,
  candidatePattern: Pick<RegExp, 'test'>,
  files = /./,
  ranges?: string,
): FontFamily {
  let index: ReturnType<typeof createSubsetIndex> | undefined;
  return {
    name,
    findSubset(character) {
      if (!candidatePattern.test(character)) return undefined;
      index ??= createSubsetIndex(readSubsets(require.resolve(styleSheet), files, ranges));
      return index(character.codePointAt(0)!);
    },
  };
}

function readSubsets(styleSheet: string, files: RegExp, ranges: string | undefined): FontSubset[] {
  return [...readFileSync(styleSheet, 'utf8').matchAll(/url\("?(.+?\.woff2)[^}]*?(?:unicode-range: (.+?);|\})/g)]
    .filter(([, file]) => files.test(file!))
    .map(([, file, declared]) => ({
      paths: [join(dirname(styleSheet), file!)],
      ranges: parseRanges(ranges ?? declared!),
    }));
}

function createSubsetIndex(subsets: FontSubset[]): (point: number) => FontSubset | undefined {
  const numbers = new Uint8Array(CODE_POINT_COUNT);
  subsets.forEach(({ ranges }, index) => ranges.forEach(([first, last]) => numbers.fill(index + 1, first, last + 1)));
  return (point) => (numbers[point] ? subsets[numbers[point] - 1] : undefined);
}

function parseRanges(list: string): FontSubset['ranges'] {
  // Many subsets have a space. Only the Latin one keeps it, or kerning would depend on which subsets are loaded.
  return [...list.matchAll(/U\+(?!(?:20|A0)(?:,|$))(\w+)(?:-(\w+))?/gi)].map(([, first, last]) => [
    parseInt(first!, 16),
    parseInt(last ?? first!, 16),
  ]);
}

function defineScript(script: string, packagePrefix: string): FontFamily {
  const name = script.toLowerCase().replace('_', '-');
  let pattern: RegExp | undefined;
  // Script extensions include shared punctuation. That of Latin and Chinese must come from their own fonts.
  const source = `[\\p{scx=${script}}--[\\0-\\u036f\\u3000-\\u30ff]]`;
  // Compiled on first use, which keeps it out of the start-up time.
  const candidatePattern = { test: (character: string) => (pattern ??= new RegExp(source, 'v')).test(character) };
  return defineFamily(name, `${packagePrefix}-${name}/index.css`, candidatePattern, new RegExp(`${name}-${name}-`));
}

const defineNoto = (name: string, candidatePattern: RegExp, files: RegExp) =>
  defineFamily(name, `@fontsource-variable/noto-sans-${name}/wght.css`, candidatePattern, files);
const defineHan = (form: HanForm, candidatePattern: RegExp) => defineNoto(form, candidatePattern, /-\d+-wght/);
const CHINESE = /[\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\ufe30-\ufe6f\uff00-\uffef\u{20000}-\u{2ffff}]/u;

export const LATIN = defineFamily('inter', '@fontsource-variable/inter/wght.css', /./su);
const EXTENDED_RANGES = parseRanges(
  'U+20-7E,U+A0-377,U+37A-37F,U+384-3E1,U+3F0-52F,U+1AB0-1AC0,U+1C80-1C88,U+1D00-1DF9,U+1DFB-1FFF,U+2C60-2C7F,' +
    'U+2DE0-2DFF,U+A640-A69F,U+A700-A7CA,U+A7F2-A7FF,U+AB30-AB6B,U+FE20-FE2F',
);
const isInExtendedRanges = (point: number) => EXTENDED_RANGES.some(([first, last]) => point >= first && point <= last);
let extendedSubset: FontSubset | undefined;
/**
 * Latin, Greek and Cyrillic in one file. A combining mark attaches only to a letter of its own file, and Inter has
 * no anchors on Cyrillic letters.
 */
export const EXTENDED_LATIN: FontFamily = {
  name: 'extended-latin',
  findSubset(character) {
    if (!isInExtendedRanges(character.codePointAt(0)!)) return undefined;
    const getPath = (weight: string) =>
      require.resolve(`@expo-google-fonts/noto-sans/${weight}/NotoSans_${weight}.ttf`);
    return (extendedSubset ??= { paths: ['400Regular', '700Bold'].map(getPath), ranges: EXTENDED_RANGES });
  },
};
/** The font stops at Unicode 15, so the ranges leave out the emoji added since. */
export const EMOJI = defineFamily(
  'emoji',
  'twemoji-colr-font/twemoji.css',
  /\p{Emoji}|\p{Emoji_Component}/u,
  /./,
  'U+0-1F6D7,U+1F6DC-1FA88,U+1FA90-1FABD,U+1FABF-1FAC5,U+1FACE-1FADB,U+1FAE0-1FAE8,U+1FAF0-1FAF8,U+E0020-E007F',
);
/** Unicode script names, each with a variable Noto Sans font. */
const VARIABLE_SCRIPTS = `
  Arabic Hebrew Thai Devanagari Bengali Tamil Adlam Armenian Canadian_Aboriginal Cherokee Ethiopic Georgian Gujarati
  Gurmukhi Kannada Khmer Lao Malayalam Meetei_Mayek Myanmar Ol_Chiki Oriya Sinhala Syriac Telugu Thaana
`;
export const SCRIPTS = [
  ...VARIABLE_SCRIPTS.match(/\w+/g)!.map((script) => defineScript(script, '@fontsource-variable/noto-sans')),
  ...['Mongolian', 'Nko', 'Tifinagh'].map((script) => defineScript(script, '@fontsource/noto-sans')),
  defineScript('Tibetan', '@fontsource-variable/noto-serif'),
];
/** Only the Japanese font has all that its style sheet declares, so only it is used for symbols. */
export const HAN = {
  jp: defineHan('jp', /[^\p{sc=Hangul}\p{M}]|[\u3099\u309a]/u),
  kr: defineHan('kr', new RegExp(`\\p{sc=Hangul}|${CHINESE.source}`, 'u')),
  sc: defineHan('sc', CHINESE),
  tc: defineHan('tc', CHINESE),
};
export const SYMBOLS = [
  defineNoto('symbols', /[\p{S}\p{N}\p{P}]/u, /symbols-symbols/),
  defineFamily('symbols-2', '@fontsource/noto-sans-symbols-2/index.css', /[\p{S}\p{N}\p{P}]/u, /2-(symbols|braille)/),
  // This package declares the range of Latin for a file that holds the mathematical blocks.
  defineFamily(
    'math',
    '@fontsource/noto-sans-math/index.css',
    /./u,
    /./,
    'U+2102,U+210A-2112,U+2115,U+2118-211D,U+2124,U+2128,U+212C-212D,U+212F-2131,U+2133-2138,U+213C-2140,' +
      'U+2145-2149,U+2190-22FF,U+27C0-27FF,U+2900-2AFF,U+1D400-1D7FF',
  ),
];
