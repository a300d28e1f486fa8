import { article, extractTestMetadata, meta, og } from '../../test/pages.ts';

const getPaths = (urls: string[]) => urls.map((url) => url.replace('https://example.com', ''));
const getImagePaths = (html: string) => getPaths(extractTestMetadata(html).images.map(({ url }) => url));
const getImageSizes = (tags: string[]) =>
  extractTestMetadata(tags.join('')).images.map(({ width, height }) => [width, height]);
const size = (width: number, height: number) => og('image:width', `${width}`) + og('image:height', `${height}`);

test('each image keeps its own size, and a pixel is dropped', () => {
  const tags = [og('image', '/dot.gif'), size(1, 1), og('image', '/a.jpg'), og('image', '/b.jpg'), size(800, 600)];
  expect(getImagePaths(tags.join(''))).toEqual(['/a.jpg', '/b.jpg']);
  expect(getImageSizes(tags)).toEqual([
    [null, null],
    [800, 600],
  ]);
});

test('structured properties may come before their image', () => {
  expect(getImageSizes([size(800, 600), og('image', '/a.jpg'), size(400, 300), og('image', '/b.jpg')])).toEqual([
    [800, 600],
    [400, 300],
  ]);
});

test.each([
  [
    'the secure URL',
    og('image', 'http://example.com/a.jpg') + og('image:secure_url', 'https://example.com/s.jpg'),
    ['/s.jpg'],
  ],
  ['a secure URL alone', og('image:secure_url', '/s.jpg'), ['/s.jpg']],
  [
    'the plain URL if the secure one is bad',
    og('image', '/a.jpg') + og('image:secure_url', 'javascript:x'),
    ['/a.jpg'],
  ],
  [
    'one image named twice',
    og('image', '/a.jpg') + og('image:url', '/a.jpg') + meta('twitter:image', '/a.jpg'),
    ['/a.jpg'],
  ],
  [
    'relative URLs',
    og('image', 'b.jpg') + og('image', '//example.com/c.jpg?x=1&amp;y=2'),
    ['/a/b.jpg', '/c.jpg?x=1&y=2'],
  ],
  ['the base', `<base href="/img/">${og('image', 'b.jpg')}`, ['/img/b.jpg']],
  [
    'only web URLs',
    ['javascript:x', 'file:///a.jpg', 'data:image/png,x', 'https://u:p@example.com/a']
      .map((url) => og('image', url))
      .join(''),
    [],
  ],
  [
    'every vocabulary in order',
    `<img itemprop=image src=/5><link rel=image_src href=/4>${article({ image: [{ url: '/3' }] })}${meta('twitter:image:src', '/2')}${og('image', '/1')}`,
    ['/1', '/2', '/3', '/4', '/5'],
  ],
  [
    'content without decoration',
    '<img src=/logo.png><nav><img src=/n.jpg></nav><h1>T</h1><img src=/s.jpg width=40><img src=/a.jpg>',
    ['/a.jpg'],
  ],
  [
    'lazily loaded content',
    '<img src="data:," data-lazy-src=/a.jpg><img srcset="/s.jpg 400w, /l.jpg 1200w">',
    ['/a.jpg', '/l.jpg'],
  ],
  [
    'other lazy loading attributes',
    '<img src=/blank.gif data-lazy=/a.jpg><img src=/blank.gif data-srcset="/s.jpg 400w, /l.jpg 1200w">',
    ['/a.jpg', '/l.jpg'],
  ],
  [
    'the srcset beside a placeholder',
    '<img src=/blank.gif srcset="/s.jpg, /l.jpg 2x"><img src=/a.jpg srcset="/b.jpg 2x">',
    ['/l.jpg', '/a.jpg'],
  ],
  [
    'a srcset over the length limit',
    `<img srcset="/s.jpg 400w,/w_1200,q_80/l.jpg 1200w,/${'x'.repeat(3000)} 1600w">`,
    ['/w_1200,q_80/l.jpg'],
  ],
  [
    'photos whose names only contain a keyword of decoration',
    '<img src=/catalogo/1.jpg><img src=/silicone-blanket.jpg><img src=/tracksuit.jpg><img src=/sitelogo.png><img src=/track.png>',
    ['/catalogo/1.jpg', '/silicone-blanket.jpg', '/tracksuit.jpg'],
  ],
])('images use %s', (_, html, paths) => expect(getImagePaths(html)).toEqual(paths));

test.each([
  '<img src="data:image/gif;base64,R0lGOD">',
  '<img src=/placeholder.svg class=placeholder>',
  '<img src=/gray.png width=1 height=1>',
  '<img src="/l.jpg?w=20">',
  '<img alt="">',
])('a picture uses its source in place of %s', (image) =>
  expect(getImagePaths(`<picture><source srcset="/s.jpg 400w, /l.jpg 1200w">${image}</picture>`)).toEqual(['/l.jpg']),
);

test.each([
  ['a lazily loaded source', '<source srcset="data:," data-srcset=/a.jpg><img src=/blank.gif>', '/a.jpg'],
  [
    'the source for wide screens',
    '<source media="(max-width: 600px)" srcset=/s.jpg><source srcset=/a.jpg><img>',
    '/a.jpg',
  ],
  [
    'the cheapest format',
    '<source type=image/avif srcset=/a.avif><source type=image/webp srcset=/a.webp><img>',
    '/a.webp',
  ],
  ['its only source', '<source media="(max-width: 600px)" srcset=/s.jpg><img src=/blank.gif>', '/s.jpg'],
  ['the img for wide screens', '<source media="(max-width: 600px)" srcset=/s.jpg><img src=/a.jpg>', '/a.jpg'],
  ['the img that its source converts', '<source type=image/webp srcset=/a.jpg.webp><img src=/a.jpg>', '/a.jpg'],
  ['no source of an unknown type', '<source type=image/jxl srcset=/b.jxl><img src=/a.jpg>', '/a.jpg'],
])('a picture uses %s', (_, html, path) => expect(getImagePaths(`<picture>${html}</picture>`)).toEqual([path]));

test('a source applies only inside its picture', () =>
  expect(
    getImagePaths('<picture><source srcset=/x.jpg></picture><img src=/a.jpg><picture><img src=/b.jpg></picture>'),
  ).toEqual(['/a.jpg', '/b.jpg']));

const icon = (href: string, more = '', rel = 'icon') => `<link rel="${rel}" href="${href}" ${more}>`;

test.each([
  [
    'the smallest of at least 64 pixels first',
    icon('/16', 'sizes=16x16') +
      icon('/512', 'sizes=512x512') +
      icon('/96', 'sizes=96x96') +
      icon('/32', 'sizes=32x32'),
    ['/96', '/512', '/32', '/16'],
  ],
  [
    'a touch icon, a vector, then a small one',
    icon('/s.ico', '', 'Shortcut Icon') + icon('/v.svg') + icon('/t', '', 'apple-touch-icon'),
    ['/t', '/v.svg', '/s.ico'],
  ],
  ['no mask, inline data or repeat', icon('/m.svg', '', 'mask-icon') + icon('data:,') + icon('/favicon.ico'), []],
])('icons rank %s', (_, html, paths) =>
  expect(getPaths(extractTestMetadata(html).icons)).toEqual([...paths, '/favicon.ico']),
);

const SHOP_DECORATION =
  '<img src=/all.png style="display:none"><img src=/top.jpg width=650 height=45><img src=/week.jpg width=300 height=150>';

test.each([
  ['its alt text', '<h1>Track jacket</h1>', '<img src=/track-jacket.jpg alt="Track jacket">', '/track-jacket.jpg'],
  ['the document title', '<title>Blue kettle, 2 l | Shop</title>', '<img src=/p.jpg alt="Blue kettle, 2 l">', '/p.jpg'],
  ['its size', '<h1>Kettle</h1>', '<img src=/p.jpg width=800 height=800>', '/p.jpg'],
  ['its id', '<h1>Kettle</h1>', '<img src=/hero.jpg width=1600 height=300><img id=main-image src=/p.jpg>', '/p.jpg'],
  ['not being a promotion', '<h1>Kettle</h1>', '<img src=/x.jpg alt="Summer sale"><img src=/p.jpg>', '/p.jpg'],
])('the product photo is found by %s', (_, start, end, expected) =>
  expect(getImagePaths(start + SHOP_DECORATION + end)[0]).toBe(expected),
);

test('photos of the article follow the declared images, even after a complete head', () => {
  const tags = og('title', 'T') + og('description', 'D') + meta('author', 'Ann Lee') + meta('pubdate', '2020-05-03');
  const body = '<img src=/top.jpg><article><h1>T</h1><img src=/photo.jpg width=1200 height=630><img src=/ads/1.jpg>';
  expect(getImagePaths(`${tags}${og('image', 'http://localhost:3000/a.jpg')}</head>${body}`)).toEqual([
    'http://localhost:3000/a.jpg',
    '/photo.jpg',
  ]);
});

test.each(['og:image', 'twitter:image'])('a data: URL in %s is a candidate and never the preview image', (name) => {
  const dataUrl = `data:image/png;base64,${'A'.repeat(100_000)}`;
  const { images, preview } = extractTestMetadata(meta(name, dataUrl));
  expect(images.map(({ url }) => url)).toEqual([dataUrl]);
  expect(preview.image).toBeNull();
});

test.each([`data:image/png;base64,${'A'.repeat(2 ** 21)}`, 'data:text/html;base64,AAAA'])(
  'an oversized or non-image data: URL is dropped (%#)',
  (dataUrl) => expect(getImagePaths(og('image', dataUrl))).toEqual([]),
);

test("a keyword in the page's host does not make its images decoration", () => {
  const imageUrl = 'https://cdn.pixelshop.example/a.jpg';
  const { images } = extractTestMetadata(`<img src="${imageUrl}">`, { url: 'https://www.pixelshop.example/' });
  expect(images).toMatchObject([{ url: imageUrl }]);
});
