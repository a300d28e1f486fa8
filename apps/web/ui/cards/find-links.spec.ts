import * as fc from 'fast-check';
import { findLinks } from './find-links.ts';

const [a, b] = ['https://a.test/x', 'http://b.test:8080/y?z=1'];

test.each([
  [`${a},${b}`, [a, b]],
  [`${a};${b};`, [a, b]],
  [`${a}|${b}`, [a, b]],
  [`${a}${b}`, [a, b]],
  [`${a}，${b}`, [a, b]],
  [`${a} my note about Node.js`, [a]],
  [`\ufeff"${a}","${b}"\r\n\r\n`, [a, b]],
  [`See ${a}. Or (${b})!`, [a, b]],
  [`- [a title](${a}), <${b}>`, [a, b]],
  [`<a href="${a}">text</a>`, [a]],
  [`링크:${a}`, [a]],
  ['a.test,b.test/y;www.c.test', ['a.test', 'b.test/y', 'www.c.test']],
  ['a.test my note', ['a.test']],
  ['localhost:3000/a 127.0.0.1:80', ['localhost:3000/a', '127.0.0.1:80']],
  [`${a}\nHTTPS://A.test:443/x#top\na.test/x?utm_source=mail`, [a]],
  [`not a link\nftp://a.test\n${a}`, ['not a link', 'ftp://a.test', a]],
])('the links in %j', (text, expected) => expect(findLinks(text)).toEqual(expected));

test.each([
  'https://a.test/maps/@37.5,127.0,15z',
  'https://a.test/?ids=1,2;3',
  'https://a.test/wiki/Mercury_(planet)',
  'https://a.test/wiki/Yahoo!',
  'https://a.test/web/2020/https://b.test/',
  'https://a.test/?next=https://b.test/',
  'http://[::1]:8080/',
  'https://한국.test/경로',
])('%s is one link', (url) => expect(findLinks(url)).toEqual([url]));

test('any list of URLs is found, with any separators', () => {
  const separator = fc.constantFrom(',', ';', ', ', ' ', '\t', '\n', '\r\n', ' a note\n');
  const entry = fc.tuple(fc.domain(), fc.stringMatching(/^[a-z\d/=&-]{0,12}$/), separator);
  fc.assert(
    fc.property(fc.array(entry), (entries) => {
      const urls = entries.map(([host, path], index) => `https://${host}/${index}/${path}`);
      expect(findLinks(urls.map((url, index) => url + entries[index][2]).join(''))).toEqual(urls);
    }),
    { seed: 1 },
  );
});
