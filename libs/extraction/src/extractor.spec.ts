import * as fc from 'fast-check';
import { article, extractTestMetadata, longText, meta, og, prose, url } from '../test/pages.ts';
import { createExtractor, type PageMetadata } from './index.ts';

const cardTags = og('title', 'T') + og('description', 'D') + og('image', '/a.jpg');
const authorAndDateTags = meta('author', 'Ann') + og('published_time', '2020-05-03');

function createExtractorWith(html: string) {
  const extractor = createExtractor({ url });
  extractor.write(Buffer.from(html));
  return extractor;
}

test.each([
  ['at the end of a head that declares every field', `${cardTags}${authorAndDateTags}</head>`, true],
  ['not within the head', cardTags + authorAndDateTags, false],
  ['not while the author or date may follow', `${cardTags}</head>${longText}`, false],
  ['without an author or date, far into the body', `${cardTags}</head>${longText.repeat(150)}`, true],
  ['not while a card field is undeclared', `${authorAndDateTags}</head>${longText.repeat(150)}`, false],
])('isSufficient is true %s', (_, html, expected) => expect(createExtractorWith(html).isSufficient).toBe(expected));

test.each([
  ['not while a fallback photo may follow', longText, false],
  ['after a fallback photo', `<article><img src=/photo.jpg width=1200 height=630>${longText.repeat(8)}`, true],
  ['without a photo, far into the body', longText.repeat(50), true],
])('after a head that declares every field, isComplete is true %s', (_, body, expected) =>
  expect(createExtractorWith(`${cardTags}${authorAndDateTags}</head>${body}`).isComplete).toBe(expected),
);

test('a truncated page gives the fields read so far', () => {
  const extractor = createExtractorWith(`<title>Big news</title><body><p>${prose}`);
  expect(extractor.peek().preview.title).toBe('Big news');
  expect(extractor.end().preview.description).toBe(prose);
});

const value = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.string(),
  fc.constantFrom(
    'By Ann Lee',
    ' \n ',
    '2020-05-03T01:02:03+09:00',
    '31 Feb 2020',
    '3 mai 2020',
    '/a.jpg',
    'javascript:x',
  ),
  fc.constantFrom(
    '&#0;&amp;#27;\u202e',
    '&#xd800;',
    'A | B - C',
    'ko_KR',
    'en-x',
    '600',
    '한글 기자',
    prose,
    prose.repeat(7),
  ),
);
// prettier-ignore
const NAMES = [
  'og:title', 'og:description', 'og:image', 'og:image:width', 'og:image:alt', 'og:site_name', 'og:locale', 'og:type',
  'author', 'date', 'description', 'twitter:player',
];
// prettier-ignore
const MARKUP = [
  '<title>', '</title>', '</head>', '<h1>', '</h1>', '<h2>', '<p>', '<br>', '<svg>', '<!--', '-->', '<script>', '</script>',
  '<p class=byline>', '<time>', '<a rel=author href=/a>', '</a>', '<nav>', '</nav>', '<img src="', '">', '<link rel=icon href="',
  '<iframe src=/b></iframe>', cardTags, authorAndDateTags, `<i>${' '.repeat(9000)}</i>`,
];
const property = fc.constantFrom(
  'headline',
  'name',
  'description',
  'author',
  'publisher',
  'image',
  'datePublished',
  '@graph',
);
const fragment = fc.oneof(
  value,
  fc.constantFrom(...MARKUP),
  fc.tuple(fc.constantFrom(...NAMES), value).map(([name, content]) => meta(name, content)),
  fc.dictionary(property, fc.oneof(value, fc.jsonValue({ maxDepth: 2 }))).map(article),
);
const markup = fc.array(fragment, { maxLength: 30, size: 'max' }).map((fragments) => Buffer.from(fragments.join('')));

function expectInvariants({ preview, images, icons, forwardUrl }: PageMetadata) {
  const { title, description, siteName, author, publishedAt, language, embed } = preview;
  for (const [text, limit] of [
    [title, 300],
    [description, 500],
    [siteName, 150],
    [author, 150],
  ] as const) {
    if (text === null) continue;
    expect(text).not.toMatch(/^$|^\s|\s$|\s\s|[\p{Cc}\p{Cs}\u202a-\u202e]/u);
    expect(text.length).toBeLessThanOrEqual(limit);
  }
  if (author) expect(author).not.toMatch(/^@|:\/\//);
  if (publishedAt) expect(publishedAt).toMatch(/^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)?)?$/);
  if (publishedAt) expect(Date.parse(publishedAt)).not.toBeNaN();
  if (language) expect(Intl.getCanonicalLocales(language)).toEqual([language]);
  for (const resultUrl of [...images.map((image) => image.url), ...icons, embed?.url, forwardUrl]) {
    if (resultUrl)
      expect(new URL(resultUrl)).toMatchObject({
        href: resultUrl,
        protocol: expect.stringMatching(/^https?:$/),
        username: '',
      });
  }
  for (const side of images.flatMap(({ width, height }) => [width, height]))
    expect(side ?? 16).toBeGreaterThanOrEqual(16);
  expect(preview.image).toEqual(images[0] ?? null);
  expect(preview.url).toBe(url);
}

test('the fields of any page satisfy their invariants', () => {
  const page = fc.oneof(
    markup,
    fc.tuple(markup, fc.uint8Array(), markup).map((parts) => Buffer.concat(parts)),
  );
  fc.assert(
    fc.property(page, (bytes) => expectInvariants(extractTestMetadata(bytes))),
    { seed: 1, numRuns: 300 },
  );
});

test('chunk boundaries do not affect the metadata', () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 });
  const sameMetadata = fc.property(markup, sizes, (bytes, chunkSizes) => {
    const extractor = createExtractor({ url });
    for (let at = 0, chunkIndex = 0; at < bytes.length; chunkIndex += 1) {
      extractor.write(bytes.subarray(at, (at += chunkSizes[chunkIndex % chunkSizes.length]!)));
      if (chunkIndex === 3) extractor.peek();
    }
    expect(extractor.end()).toEqual(extractTestMetadata(bytes));
  });
  fc.assert(sameMetadata, { seed: 1, numRuns: 300 });
});

test('writeAsync lets other callbacks run during a large page, and gives the same metadata', async () => {
  const page = Buffer.from(`<title>T</title>${'<p><b>a</b>'.repeat(100_000)}${og('title', 'Late')}`);
  const extractor = createExtractor({ url });
  let titleAtCallback: string | null | undefined;
  setImmediate(() => (titleAtCallback = extractor.peek().preview.title));
  await extractor.writeAsync(page);
  expect([titleAtCallback, extractor.end().preview.title]).toEqual(['T', 'Late']);
});
