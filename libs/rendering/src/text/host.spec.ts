import { domainToASCII } from 'node:url';
import * as fc from 'fast-check';
import { getDisplayHost } from './host.ts';

const getHost = (host: string) => getDisplayHost(`https://${host}/path`);

test.each([
  'münchen.de',
  'amazon.bücher.de',
  'smørrebrød.dk',
  'пример.рф',
  'москва.рф',
  'жизнь.com',
  'ελλάδα.gr',
  '한국어.kr',
  '例え.jp',
  'コーヒー.jp',
  '中文网.中国',
  'مثال.مصر',
  'ישראל.com',
  'भारत.com',
  '127.0.0.1',
])('%s is shown as it is written', (host) => expect(getHost(host)).toBe(host));

test.each([
  ['all Cyrillic', 'аррӏе.com'],
  ['all Cyrillic, in common letters', 'сосо.com'],
  ['all Cyrillic, under a Latin country domain', 'ехро.ru'],
  ['one Cyrillic letter', 'pаypal.com'],
  ['one Greek letter', 'gοogle.com'],
  ['all Greek', 'οκο.com'],
  ['Armenian letters', 'gօօgle.com'],
  ['an accent under a global domain', 'ápple.com'],
  ["an accent foreign to the country's language", 'ạmazon.de'],
  ["a brand name with an accent of the country's own", 'amazön.de'],
  ['the same among other words', 'login.paypàl-compte.fr'],
  ['the same with a hyphen', 'deutsche-bänk.de'],
  ['a brand name with a stroked letter', 'gøøgle.dk'],
  ['a brand name with a barred l', 'ałłegro.pl'],
  ['a dotless i', 'lınkedın.com.tr'],
  ['a small capital', 'ɢoogle.com'],
  ['a kana slash', 'bank.comノlogin.example.jp'],
  ['a Han dash', 'my一bank.com'],
  ['Thai digits', 'g๐๐gle.com'],
  ['an emoji', '🔒bank.com'],
  ['one bad label among good ones', 'аре.münchen.de'],
])('a look-alike stays in punycode: %s', (_, host) => {
  expect(getHost(host)).toBe(domainToASCII(host));
  expect(getHost(host)).toContain('xn--');
});

test('www is removed, unless it is the registered name', () => {
  expect(['www.site.example', 'www.example'].map(getHost)).toEqual(['site.example', 'www.example']);
});

test('no Latin name with a letter of another alphabet in it is shown in Unicode', () => {
  const latin = fc.stringMatching(/^[a-z]{1,6}$/);
  const foreign = fc.integer({ min: 0x100, max: 0x2dff }).map((point) => String.fromCodePoint(point));
  const property = fc.property(latin, foreign, latin, (start, letter, end) => {
    expect(getHost(`${start}${letter}${end}.com`)).toMatch(/^[ -~]*$/);
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});
