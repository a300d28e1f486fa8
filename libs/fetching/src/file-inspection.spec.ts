import sharp from 'sharp';
import { createColorReader, expectColor } from '../../rendering/test/cards.ts';
import { createPdf } from '../../rendering/test/pdf.ts';
import { createImage, createTestFetcher, endless, page, png, send, site, status } from '../test/site.ts';

const good = await png(400, 300);
const fill = (background: string, width = 200, height = 200) =>
  sharp({ create: { width, height, channels: 4, background } });

describe('a PDF', () => {
  const sendPdf = (options: Parameters<typeof createPdf>[0]) => send('application/pdf', createPdf(options));

  test('gives its title and author in every layout, and its first page as the image', async () => {
    const { url } = await site({
      '/2501.04321': sendPdf({ title: 'Gezeiten\r\nund 潮汐', author: 'Ada Marée' }),
      '/report.pdf': sendPdf({ title: 'Microsoft Word - draft3.docx', author: 'Administrator' }),
      '/strip.pdf': sendPdf({ mediaBox: '0 0 3 14400' }),
    });
    const { get } = createTestFetcher();
    const expected = { type: 'pdf', title: 'Gezeiten und 潮汐', author: 'Ada Marée', image: null };
    expect(await get(url('/2501.04321'), { layout: 'none' })).toMatchObject({ preview: expected, sourceImage: null });

    const { preview, sourceImage, pictureFailed, pageDetails } = await get(url('/2501.04321'));
    expect([preview, pictureFailed]).toMatchObject([expected, false]);
    expect(await sharp(sourceImage).metadata()).toMatchObject({ width: 1200, height: 1553 });
    const readColor = await createColorReader(sourceImage);
    expectColor(readColor(0.5, 0.05), '#ff0000');
    expectColor(readColor(0.5, 0.9), '#ffffff');

    const fromStoredPage = await get(url('/2501.04321'), { page: { preview, details: pageDetails } });
    expect(fromStoredPage.sourceImage).toEqual(sourceImage);
    expect((await get(url('/report.pdf'))).preview).toMatchObject({ title: 'report.pdf', author: null });
    expect(await sharp((await get(url('/strip.pdf'))).sourceImage).metadata()).toMatchObject({ height: 1800 });
  });

  const slowContent = '0 0 m 612 792 l 0 792 l 612 0 l B\n'.repeat(300_000);
  test.each([
    ['corrupt_image', 'a.pdf', {}, send('application/pdf', '%PDF-1.7\nnothing else')],
    [
      'image_too_large',
      'a.pdf',
      { MAX_PICTURE_BYTES: 2000 },
      endless('application/pdf', '%PDF-1.7', Buffer.alloc(1500)),
    ],
    ['timeout', 'a.pdf', { PICTURE_TIMEOUT_SECONDS: 0.2 }, endless('application/pdf', '%PDF-1.7')],
    ['decode_limit', 'Slow', { DECODE_SECONDS: 1 }, sendPdf({ title: 'Slow', content: slowContent })],
  ])('has no image after %s, and the title %s', async (code, title, env, handler) => {
    const { url } = await site({ '/a.pdf': handler });
    expect(await createTestFetcher(env).get(url('/a.pdf'))).toMatchObject({
      preview: { type: 'pdf', title },
      sourceImage: null,
      imageError: { code },
    });
  });
});

test('a blank image is skipped, and one of a single hue is the last resort', async () => {
  const files = {
    '/white.jpg': await fill('#fff').jpeg().withIccProfile('p3').toBuffer(),
    '/gray.jpg': await fill('#eee', 1200, 630)
      .jpeg({ quality: 100, chromaSubsampling: '4:4:4', optimiseCoding: false })
      .toBuffer(),
    '/black.png': await fill('#000', 1200, 630).png({ compressionLevel: 1 }).toBuffer(),
    '/white.png': await fill('#fff', 1200, 630).png().toBuffer(),
    '/transparent.webp': await fill('#0000').webp().toBuffer(),
    '/empty.svg': '<svg xmlns="http://www.w3.org/2000/svg" width="800" height="600"/>',
    '/teal.gif': await fill('teal').gif().toBuffer(),
  };
  const { url } = await site({
    ...Object.fromEntries(
      Object.entries(files).flatMap(([path, file]) => [
        [path, send('image/*', file)],
        [`/page${path}`, page('A', path, '/good.png')],
      ]),
    ),
    '/good.png': good,
    '/all-blank': page('A', '/white.jpg', '/black.png'),
    '/one-hue': page('A', '/white.jpg', '/teal.gif', '/black.png'),
  });
  const { get } = createTestFetcher();
  for (const path of Object.keys(files))
    expect([path, (await get(url(`/page${path}`))).preview.image.url]).toEqual([path, url('/good.png')]);
  expect(await get(url('/all-blank'))).toMatchObject({ sourceImage: null, pictureFailed: false });
  expect((await get(url('/one-hue'))).preview.image.url).toBe(url('/teal.gif'));
});

test.each([
  ['http_error', '403', status(403)],
  ['unsupported_image', 'JPEG', send('image/png', '<html>Not found</html>')],
  ['image_too_large', '1001×1000', send('image/png', await createImage(1001, 1000).png().toBuffer())],
])('imageError is %s, from the first candidate that failed', async (code, detail, handler) => {
  const { url } = await site({
    '/': page('A', '/0.png', '/1.png', '/2.png'),
    '/0.png': await png(1, 1),
    '/1.png': handler,
  });
  expect(await createTestFetcher({ MAX_PICTURE_PIXELS: 1_000_000 }).get(url())).toMatchObject({
    pictureFailed: true,
    imageError: { code, message: expect.stringContaining(detail) },
  });
});
