import { fetchJobSchema } from '#contracts';
import { createImage, createTestFetcher, head, html, page, png, redirect, site, status } from '../test/site.ts';

/** Passes a result through the message schema, as web stores and returns it. */
const toSnapshot = ({ preview, pageDetails }: any) =>
  fetchJobSchema.shape.page.parse({ preview, details: pageDetails });
const createDataUrl = async (byteCount: number) =>
  `data:image/jpeg;base64,${Buffer.concat([await createImage(300, 200).jpeg().toBuffer()], byteCount).toString('base64')}`;

test('a stored page gives the same card with no page request', async () => {
  const { url, paths } = await site({
    '/': page('A', '/gone.png', '/a.png'),
    '/gone.png': status(404),
    '/a.png': await png(400, 300),
    '/favicon.ico': await png(32, 32),
  });
  const snapshot = toSnapshot(await createTestFetcher().get(url(), { layout: 'none' }));
  const previews: unknown[] = [];
  const restored = await createTestFetcher().get(url(), { page: snapshot }, { onPreview: (p) => previews.push(p) });
  expect(paths().sort()).toEqual(['/', '/a.png', '/favicon.ico', '/gone.png']);
  expect([restored.pageDetails, previews]).toEqual([undefined, []]);

  const { preview, sourceImage, icon } = await createTestFetcher().get(url());
  expect(preview.image.width).toBe(400);
  expect([restored.preview, restored.sourceImage, restored.icon]).toEqual([preview, sourceImage, icon]);
});

test('a stored page needs no request for layout none', async () => {
  const { url, paths } = await site({ '/': page('A', '/a.png') });
  const { get } = createTestFetcher();
  const first = await get(url(), { layout: 'none' });
  expect((await get(url(), { layout: 'none', page: toSnapshot(first) })).preview).toEqual(first.preview);
  expect(paths()).toEqual(['/']);
});

test.each([
  ['a link to an image', () => png(300, 200), 2],
  ['a short data: URL', async () => page('A', await createDataUrl(5000)), 1],
  ['a long data: URL', async () => page('A', await createDataUrl(200_000)), 2],
])('a stored page keeps the image of %s', async (_name, createHandler, requestCount) => {
  const { url, paths } = await site({ '/': await createHandler() });
  const { get } = createTestFetcher();
  const snapshot = toSnapshot(await get(url(), { layout: 'none' }));
  const restored = await get(url(), { page: snapshot });
  expect(JSON.stringify(snapshot).length).toBeLessThan(10_000);
  expect(restored.sourceImage.length).toBeGreaterThan(100);
  expect(restored.pageDetails).toBeUndefined();
  expect(paths().filter((path) => path === '/')).toHaveLength(requestCount);
});

test('page details stay within the array length of a message', async () => {
  const images = Array.from({ length: 100 }, (_, index) => `/${index}.png`);
  const icons = images.map((path) => `<link rel="icon" href="${path}">`).join('');
  const { url } = await site({ '/': html(head('A', ...images).replace('<head>', `<head>${icons}`)) });
  const { pageDetails } = await createTestFetcher().get(url(), { layout: 'none' });
  expect([pageDetails.images.length, pageDetails.icons.length]).toEqual([3, 3]);
});

test('redirects and meta refreshes are reported, also when the page fails', async () => {
  const { url } = await site({
    '/': redirect('/refresh'),
    '/refresh': html('<meta http-equiv="refresh" content="0;url=/final">'),
    '/final': page('A', '/moved.png'),
    '/moved.png': redirect('/a.png'),
    '/broken': redirect('/gone'),
  });
  const { get, fail } = createTestFetcher();
  expect((await get(url())).pageDetails.redirects).toEqual([url('/refresh'), url('/final')]);
  let redirects: unknown;
  await fail(url('/broken'), {}, { onError: (urls) => (redirects = urls) });
  expect(redirects).toEqual([url('/gone')]);
});
