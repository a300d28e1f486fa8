import * as fc from 'fast-check';
import { waitUntil } from '../../../test/support/wait-until.ts';
import {
  createImage,
  endless,
  createTestFetcher,
  hang,
  head,
  html,
  page,
  png,
  send,
  site,
  status,
} from '../test/site.ts';
import { readImageHeader } from './image-header.ts';

const jpeg = await createImage(300, 200).jpeg().toBuffer();
const withThumbnail = Buffer.concat([Buffer.from('ffd8ffe10006ffd8ffd9', 'hex'), jpeg.subarray(2)]);
const huge = await createImage(1001, 1000).png().toBuffer();
const good = await png(400, 300);
const limits = { MAX_PICTURE_BYTES: 100_000, MAX_PICTURE_PIXELS: 1_000_000 };
const padded = (length: number) => send('image/jpeg', Buffer.concat([jpeg], length));

test.each([
  ['a 404', status(404)],
  ['a tracking pixel', await png(1, 1)],
  ['an icon', await png(48, 48)],
  ['a thin rule', await png(600, 20)],
  ['a JPEG cut short', send('image/jpeg', jpeg.subarray(0, -100))],
  ['a truncated JPEG with a complete thumbnail', send('image/jpeg', withThumbnail.subarray(0, -100))],
  ['a PNG cut short', send('image/png', (await createImage(300, 200).png().toBuffer()).subarray(0, -100))],
  ['a WebP cut short', send('image/webp', (await createImage(300, 200).webp().toBuffer()).subarray(0, -20))],
  ['a page', html(head('No image'))],
  ['a TIFF', send('image/tiff', await createImage(300, 200).tiff().toBuffer())],
  ['one byte too long', padded(100_001)],
  ['endless', endless('image/jpeg', jpeg, Buffer.alloc(50_000))],
  ['too many pixels, by its header alone', endless('image/png', Buffer.concat([huge], 20_000))],
  ['a reset', (out) => out.socket.resetAndDestroy()],
])('a first candidate that is %s is skipped for the second', async (_kind, bad) => {
  const { url, paths } = await site({ '/': page('A', '/1.png', '/2.png', '/3.png'), '/1.png': bad, '/2.png': good });
  const { preview, pictureFailed } = await createTestFetcher(limits).get(url());
  expect(preview.image).toMatchObject({ url: url('/2.png'), width: 400, height: 300 });
  expect(pictureFailed).toBe(false);
  expect(paths()).not.toContain('/3.png');
});

test.each(['jpeg', 'png', 'webp'] as const)('a complete %s with trailing bytes is selected', async (format) => {
  const file = Buffer.concat([await createImage(300, 200).toFormat(format).toBuffer(), Buffer.from('a trailer')]);
  const { url } = await site({ '/': page('A', '/1', '/2.png'), '/1': send('image/*', file), '/2.png': good });
  expect((await createTestFetcher().get(url())).preview.image.url).toBe(url('/1'));
});

test('a tiny image is used if there is no better one', async () => {
  const { url } = await site({ '/': page('A', '/1.png', '/2.png'), '/1.png': await png(48, 48) });
  expect(await createTestFetcher().get(url())).toMatchObject({
    preview: { image: { width: 48 } },
    pictureFailed: false,
  });
});

test('an image exactly at the limits is used', async () => {
  const { url } = await site({ '/': page('A', '/a.jpg'), '/a.jpg': padded(100_000) });
  expect((await createTestFetcher({ ...limits, MAX_PICTURE_PIXELS: 60_000 }).get(url())).sourceImage).toHaveLength(
    100_000,
  );
});

test('the next candidate is used if the first never responds', async () => {
  const { url } = await site({ '/': page('A', '/1.png', '/2.png'), '/1.png': hang, '/2.png': good });
  expect((await createTestFetcher({ PICTURE_TIMEOUT_SECONDS: 4 }).get(url())).preview.image.url).toBe(url('/2.png'));
});

test('after three failed candidates the card has no image', async () => {
  const { url, paths } = await site({ '/': page('A', '/1.png', '/2.png', '/3.png', '/4.png'), '/4.png': good });
  expect(await createTestFetcher().get(url())).toMatchObject({
    preview: { title: 'A', image: null },
    pictureFailed: true,
  });
  expect(paths().filter((path) => path.endsWith('.png'))).toEqual(['/1.png', '/2.png', '/3.png']);
});

test('a tracking pixel counts as no image, and not as a failure', async () => {
  const { url } = await site({ '/': page('A', '/a.png'), '/a.png': await png(1, 1) });
  expect(await createTestFetcher().get(url())).toMatchObject({ sourceImage: null, pictureFailed: false });
});

test('the image and the icon are requested once, while the page is still loading', async () => {
  let rest;
  const { url, paths } = await site({
    '/': (out) => (rest = out.writeHead(200, { 'content-type': 'text/html' })).write(head('A', '/a.png')),
    '/a.png': good,
    '/favicon.ico': await png(32, 32),
  });
  const fetching = createTestFetcher().get(url());
  await waitUntil('both requests', () => paths().length === 3);
  rest.end('<p>The end.</p>');
  expect(await fetching).toMatchObject({ preview: { image: { width: 400 }, icon: { url: url('/favicon.ico') } } });
  expect(paths()).toHaveLength(3);
});

test('layout none downloads neither image nor icon', async () => {
  const { url, paths } = await site({ '/': page('A', '/a.png'), '/a.png': good });
  const fetched = await createTestFetcher().get(url(), { layout: 'none' });
  expect(fetched).toMatchObject({ preview: { image: { url: url('/a.png') } }, sourceImage: null, icon: null });
  expect(paths()).toEqual(['/']);
});

test.each(['image/jpeg', 'application/octet-stream'])(
  'a direct link to an image sent as %s is downloaded once',
  async (type) => {
    const { url, paths } = await site({ '/a': send(type, jpeg) });
    const { preview, sourceImage } = await createTestFetcher().get(url('/a'));
    expect(preview).toMatchObject({ type: 'image', image: { url: url('/a'), width: 300, height: 200 } });
    expect(jpeg.equals(sourceImage)).toBe(true);
    expect(paths()).toEqual(['/a', '/favicon.ico']);
  },
);

describe('icons', () => {
  test('the first that loads is used, and cached for the site', async () => {
    const { url, paths } = await site({
      '/favicon.ico': await png(32, 32),
      '/gone.png': status(404),
      '*': html('<title>A</title><link rel="icon" href="/gone.png">'),
    });
    const { get } = createTestFetcher();
    const [first, second] = [await get(url('/1')), await get(url('/2'))];
    expect(first.preview.icon.url).toBe(url('/favicon.ico'));
    expect(second.icon).toEqual(first.icon);
    expect(paths()).toEqual(['/1', '/gone.png', '/favicon.ico', '/2']);
  });

  test('a miss is cached too', async () => {
    const { url, paths } = await site({ '*': page('A') });
    const { get } = createTestFetcher();
    expect([(await get(url('/1'))).icon, (await get(url('/2'))).icon]).toEqual([null, null]);
    expect(paths()).toEqual(['/1', '/favicon.ico', '/2']);
  });

  test('a slow icon does not delay its card, and is cached for the next', async () => {
    const icon = await png(32, 32);
    const requested = Promise.withResolvers<any>();
    const { url } = await site({ '*': page('A'), '/favicon.ico': requested.resolve });
    const { get } = createTestFetcher({ ICON_WAIT_SECONDS: 0.01 });
    expect(await get(url('/1'), { canBePartial: true })).toMatchObject({ icon: null, isIconPending: true });
    icon(await requested.promise, null);
    await waitUntil('the icon', async () => (await get(url('/2'))).icon);
  });
});

describe('headers', () => {
  test.each(['jpeg', 'png', 'webp', 'gif', 'avif'] as const)('%s gives its size', async (format) => {
    expect(readImageHeader(await createImage(64, 48).toFormat(format).toBuffer())).toMatchObject({
      width: 64,
      height: 48,
    });
  });

  test('a rotated JPEG gives its upright size', async () => {
    const turned = await createImage(64, 48).withMetadata({ orientation: 6 }).jpeg().toBuffer();
    expect(readImageHeader(turned)).toMatchObject({ width: 48, height: 64 });
  });

  test('an SVG may have no size, and HTML with an inline SVG is not an image', () => {
    expect(readImageHeader(Buffer.from('<svg><rect/></svg>'))).toEqual({ width: null, height: null, vector: true });
    expect(readImageHeader(Buffer.from('<!doctype html><svg width="99" height="99"></svg>'))).toBeUndefined();
  });

  test('corrupt files never throw', () => {
    const damage = fc.array(fc.tuple(fc.nat(jpeg.length - 1), fc.nat(255)));
    const property = fc.property(damage, fc.nat(jpeg.length), (changes, length) => {
      const bytes = Buffer.from(jpeg);
      for (const [at, value] of changes) bytes[at] = value;
      expect(() => readImageHeader(bytes.subarray(0, length))).not.toThrow();
    });
    fc.assert(property, { seed: 1 });
  });
});

test("the article's photo is used after every declared image has failed", async () => {
  const tags = [1, 2, 3, 4].map((index) => `<meta property=og:image content=/${index}.png>`).join('');
  const body = '<body><article><h1>A</h1><img src=/photo.png width=1200 height=630>';
  const { url } = await site({ '/': html(`<title>A</title>${tags}${body}`), '/photo.png': good });
  const { preview, pictureFailed } = await createTestFetcher().get(url());
  expect([preview.image?.url, pictureFailed]).toEqual([url('/photo.png'), false]);
});

describe('a head that declares every field and a missing same-origin image', () => {
  const fields = { title: 'A', description: 'B', image: '/missing.png', published_time: '2020-05-03' };
  const tags = Object.entries(fields).map(([name, value]) => `<meta property=og:${name} content=${value}>`);
  const start = `<head>${tags.join('')}<meta name=author content="Ann Lee">`;
  const neverEnd = (text: string) => (response: any) =>
    response.writeHead(200, { 'content-type': 'text/html' }).write(text);

  test("falls back to the article's photo", async () => {
    const body = '</head><body><article><h1>A</h1><img src=/photo.png width=1200 height=630>';
    const { url } = await site({ '/': html(start + body), '/photo.png': good });
    const { preview, pictureFailed } = await createTestFetcher().get(url());
    expect([preview.image?.url, pictureFailed]).toEqual([url('/photo.png'), false]);
  });

  test.each([true, false])('does not wait for a stalled body (canBePartial: %s)', async (canBePartial) => {
    const { url } = await site({ '/': neverEnd(`${start}</head><body>`) });
    const { get } = createTestFetcher({ PAGE_TIMEOUT_SECONDS: 120, BODY_TIMEOUT_SECONDS: 120 });
    expect(await get(url(), { canBePartial })).toMatchObject({
      preview: { title: 'A' },
      pageDetails: { isPartial: false },
    });
  });
});

test.each([
  ['within the limits is the source image', jpeg, jpeg.length],
  ['over the byte limit fails', Buffer.concat([jpeg], 100_001), undefined],
  ['over the pixel limit fails', huge, undefined],
])('a data: image %s', async (_, bytes, expectedLength) => {
  const { url } = await site({ '/': page('A', `data:image/jpeg;base64,${bytes.toString('base64')}`) });
  const { preview, sourceImage, pictureFailed } = await createTestFetcher(limits).get(url());
  expect([sourceImage?.length, pictureFailed]).toEqual([expectedLength, expectedLength === undefined]);
  expect(JSON.stringify(preview)).not.toContain('data:');
});
