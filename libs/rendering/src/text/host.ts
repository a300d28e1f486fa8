import { domainToUnicode } from 'node:url';
import { imitatesBrandName } from './brand-names.ts';

/** The accented Latin letters that are expected under each country-code domain. Elsewhere they suggest a homograph. */
const ACCENTS_BY_DOMAIN: Record<string, string> = {
  at: 'äöü',
  br: 'àáâãçéêíóôõú',
  ch: 'àâäçèéêöü',
  cl: 'áéíñóú',
  de: 'äöüß',
  dk: 'åæø',
  es: 'áçéíñóú',
  fi: 'äåö',
  fr: 'àâçèéêëîïôùûœ',
  hu: 'áéíóöőúüű',
  is: 'áæðéíóöúýþ',
  no: 'åæø',
  pl: 'ąćęłńóśźż',
  pt: 'àáâãçéêíóôõú',
  se: 'äåö',
  tr: 'çğöşü',
};

/** The common letters of each writing system. A label that mixes two stays in punycode. */
const WRITING_SYSTEMS = [
  /^[а-яёєіїґўђјљњћџѓќѕ\d-]+$/u,
  /^[ά-ώΐ\d-]+$/u,
  /^[א-ת\d-]+$/u,
  /^[ء-غف-يپچژکگی\d-]+$/u,
  ...['Thai', 'Devanagari', 'Bengali', 'Tamil'].map((name) => new RegExp(`^[[\\p{sc=${name}}--\\p{N}]\\d\\-]+$`, 'v')),
  /^[一-鿿々ぁ-ゖァ-ヺーa-z\d-]+$/u,
  /^[가-힣a-z\d-]+$/u,
];
/** Matches a label that consists of Latin look-alikes: `аррӏе`, `οκ`. */
const READS_AS_LATIN = /^[авгеёзіїјкмнопрѕстухшыьъюћαάβγεέηήιίϊκμνοόρτυύϋχωώוןסטاهทนบพรลหเแ\w-]+$/u;
/** Characters that look like a slash, a dash or a Latin letter when they are adjacent to Latin text. */
const STROKE_BESIDE_LATIN =
  /[a-z\d-][一丨丶丿乀乁二十丁丅丫乚匚口ノソゾンーニエロトイくへヘ]|[一丨丶丿乀乁丁丅丫乚匚ノ][a-z]|^[一丨丶丿ノー]+$/u;

/** The host in Unicode if no label can be mistaken for another name, else in punycode. */
export function getDisplayHost(url: string): string {
  const ascii = (URL.parse(url)?.hostname ?? '').replace(/^www\.(?=.+\.)/, '');
  if (!ascii.includes('xn--')) return ascii;
  const labels = domainToUnicode(ascii).split('.');
  const domain = labels.at(-1)!;
  return domain && labels.every((label) => isUnambiguous(label, domain)) ? labels.join('.') : ascii;
}

function isUnambiguous(label: string, domain: string): boolean {
  const accents = Object.hasOwn(ACCENTS_BY_DOMAIN, domain) ? ACCENTS_BY_DOMAIN[domain]! : '';
  if ([...label].every((letter) => /[\w-]/.test(letter) || accents.includes(letter))) return !imitatesBrandName(label);
  const system = WRITING_SYSTEMS.find((letters) => letters.test(label));
  if (!system || STROKE_BESIDE_LATIN.test(label)) return false;
  return !READS_AS_LATIN.test(label) || (system.test(domain) && !READS_AS_LATIN.test(domain));
}
