import * as fc from 'fast-check';
import { InvalidUrlError, normalizeUrl, toRequestUrl } from './normalize-url.ts';

test.each([
  ['  Example.COM/Path \r\n', 'https://example.com/Path'],
  ['\uFEFFexample.com:8080/a', 'https://example.com:8080/a'],
  ['https://example.com/post\u200b', 'https://example.com/post'],
  ['\u202a ht\u200btps://example.com/po\u00adst\u2060 \u200d\u202c', 'https://example.com/post'],
  ['example.com/a\u200cb', 'https://example.com/a%E2%80%8Cb'],
  ['example.com/post/1\ufe0f\u3164', 'https://example.com/post/1'],
  ['example.com/❤\ufe0f', 'https://example.com/%E2%9D%A4%EF%B8%8F'],
  ['example.com/post%E2%80%8B', 'https://example.com/post'],
  ['example.com/post%e2%80%8b%E2%80%8E\u200b%EF%BB%BF ', 'https://example.com/post'],
  ['example.com/post%E2%80%8B?id=1%E2%80%8B#top', 'https://example.com/post?id=1'],
  ['example.com/?id=1%E2%80%8B&utm_source=a', 'https://example.com/?id=1'],
  ['example.com/a%E2%80%8Bb%E2%80%8C', 'https://example.com/a%E2%80%8Bb%E2%80%8C'],
  ['//example.com', 'https://example.com/'],
  ['HTTP://example.com:80/#top', 'http://example.com/'],
  ['example.com/한글', 'https://example.com/%ED%95%9C%EA%B8%80'],
  ['example.com/%ed%95%9c', 'https://example.com/%ED%95%9C'],
  ['https://bücher.example/', 'https://xn--bcher-kva.example/'],
  ['example.com/?utm_source=a&q=a+b%20c&fbclid=1&flag', 'https://example.com/?q=a+b%20c&flag'],
  ['example.com/?UTM_Medium=a&gclid=2', 'https://example.com/'],
])('%j is %s', (typed, expected) => {
  expect(normalizeUrl(typed)).toBe(expected);
});

test.each([
  [' ', /empty/],
  ['\u200b', /empty/],
  [`${'a.'.repeat(126)}com`, /host name is longer than 253/],
  ['two words', /not a URL/],
  ['/etc/hosts', /not a URL/],
  ['javascript:alert(1)', /must start with/],
  ['ftp://example.com/', /must start with/],
  ['https://me:secret@example.com/', /user name or password/],
  [`example.com/${'a'.repeat(4090)}`, /longer than 4096/],
  [`example.com/${'한'.repeat(500)}`, /longer than 4096/],
])('invalid URL %# is rejected', (typed, reason) => {
  expect(() => normalizeUrl(typed)).toThrow(reason);
});

test('any text is rejected, or becomes an http or https URL on which normalizeUrl is idempotent', () => {
  const pieces = fc.constantFrom(
    'http://',
    'a.example',
    '/',
    '?',
    '&',
    '=',
    '#',
    '%',
    '%e',
    '%E2%80%8B',
    'utm_x',
    ':80',
    '..',
    '\\',
    ' ',
  );
  const typed = fc
    .array(fc.oneof(pieces, pieces, fc.string({ unit: 'binary', maxLength: 3 })))
    .map((all) => all.join(''));
  fc.assert(
    fc.property(typed, (text) => {
      let once;
      try {
        once = normalizeUrl(text);
      } catch (error) {
        return error instanceof InvalidUrlError;
      }
      return /^https?:\/\/[^#]*(#!?\/.+)?$/.test(once) && normalizeUrl(once) === once;
    }),
    { seed: 1, numRuns: 5000 },
  );
});

test.each([
  ['#/a', '#/a'],
  ['#!/a?b=1', '#!/a?b=1'],
  ['#/', ''],
  ['#!/', ''],
  ['#section/a', ''],
])('the fragment %s becomes "%s"', (fragment, expected) => {
  expect(normalizeUrl(`https://example.com/${fragment}`)).toBe(`https://example.com/${expected}`);
});

test.each([
  ["Example.com/a%2fb?k=a%2fb%3d&&utm_source=it's#top\u200b", "https://example.com/a%2fb?k=a%2fb%3d&&utm_source=it's"],
  ['example.com/a?q=%E2%80%8B&b=1%E2%80%8B', 'https://example.com/a?q=%E2%80%8B&b=1'],
  ['example.com/a?', 'https://example.com/a?'],
  ['example.com/?q=한 글\r\nx#/route', 'https://example.com/?q=%ED%95%9C%20%EA%B8%80x#/route'],
])('toRequestUrl(%j) is %s, and has the same normalized URL', (input, expected) => {
  expect(toRequestUrl(input)).toBe(expected);
  expect(normalizeUrl(expected)).toBe(normalizeUrl(input));
});
