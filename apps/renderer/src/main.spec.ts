import { createEmptyPreview, createPreviewImage, type Lane, renderOptionsSchema, type RenderJob } from '#contracts';
import { readRenderSettings } from '#rendering';
import { landscape, logo, SLOW_SVG } from '../../../libs/rendering/test/images.ts';
import { QUEUE_WAIT_MS, type RendererApp, startRendererApp } from '../test/renderer-app.ts';

let app: RendererApp;

beforeAll(async () => {
  app = await startRendererApp({ LINKCARD_DRAW_SLOTS: '2', LINKCARD_DECODE_SECONDS: '1' });
});
afterAll(() => app.stop());

const render = (changes: Partial<RenderJob>, lane: Lane = 'live'): Promise<any> => app.render(changes, lane);

test.each(['live', 'bulk'] as const)('a job on the %s lane becomes a ready card', async (lane) => {
  const [sourceImage, icon] = [await landscape(1200, 630).jpeg().toBuffer(), await logo(180, '#123').png().toBuffer()];
  const result = await render({ sourceImage, icon, timings: { queueMs: 1000, pageMs: 7 } }, lane);
  expect(result).toMatchObject({
    kind: 'ready',
    pictureFailed: false,
    preview: { title: 'A title' },
    image: { format: 'jpeg', width: 1200, height: 630 },
    icon: { format: 'png', width: 64 },
    timings: { pageMs: 7 },
  });
  expect(result.timings.queueMs).toBeGreaterThanOrEqual(1000 + QUEUE_WAIT_MS);
  expect(result.timings.renderMs).toBeGreaterThan(0);
});

test.each([{ pictureFailed: true }, { sourceImage: Buffer.from('not an image') }])(
  'a failed image sets pictureFailed: %#',
  async (job) => {
    expect(await render(job)).toMatchObject({ kind: 'ready', pictureFailed: true, image: { width: 1200 } });
  },
);

test('an image without a URL is returned as a copy, unless it is the page of a PDF', async () => {
  const sourceImage = await landscape(1600, 800).jpeg().toBuffer();
  const preview = createEmptyPreview('https://site.example/');
  const getInlineImage = async (changes: object) =>
    (await render({ sourceImage, preview: { ...preview, ...changes } })).inlineImage;
  expect(await getInlineImage({})).toMatchObject({ width: 1200, height: 600, blurhash: expect.any(String) });
  expect(await getInlineImage({ type: 'pdf' })).toBeUndefined();
  expect(await getInlineImage({ image: createPreviewImage({ url: 'https://site.example/a.jpg' }) })).toBeUndefined();
});

test('a placeholder is an image even for the picture layout', async () => {
  const result = await render({ placeholder: true, renderOptions: renderOptionsSchema.parse({ layout: 'picture' }) });
  expect(result).toMatchObject({ kind: 'placeholder', image: { width: 1200, height: 630 } });
});

test('the preview omits an image that cannot be decoded', async () => {
  const image = createPreviewImage({ url: 'https://site.example/a.jpg', width: 800, height: 600 });
  const preview = { ...createEmptyPreview('https://site.example/'), image };
  expect(await render({ preview, sourceImage: Buffer.from('not an image') })).toMatchObject({
    preview: { image: null },
    imageError: { code: 'unsupported_image' },
  });
});

test("the preview has a decoded image's colors, and no blank image", async () => {
  const image = createPreviewImage({ url: 'https://site.example/a.png' });
  const preview = { ...createEmptyPreview('https://site.example/'), image };
  expect(await render({ preview, sourceImage: await logo(200, '#fff', '#c2410c').png().toBuffer() })).toMatchObject({
    preview: { image: { url: image.url, dominantColor: '#c2410c', blurhash: expect.stringMatching(/^L.{27}$/) } },
  });
  expect(await render({ preview, sourceImage: await logo(200, '#fff', '#fff').png().toBuffer() })).toMatchObject({
    preview: { image: null },
    pictureFailed: false,
  });
});

test('slow images hold no permit, so a later card finishes first', async () => {
  const slow = ['a', 'b'].map((name) =>
    render({ sourceImage: SLOW_SVG, preview: createEmptyPreview(`https://${name}.example/`) }),
  );
  expect(await Promise.race([...slow, render({})])).toMatchObject({ pictureFailed: false });
  expect(await Promise.all(slow)).toMatchObject([{ pictureFailed: true }, { pictureFailed: true }]);
});

test("concurrency must leave a thread of libuv's pool free", () => {
  expect(() => readRenderSettings({ LINKCARD_DRAW_SLOTS: '4' })).toThrow(/LINKCARD_DRAW_SLOTS.*UV_THREADPOOL_SIZE/);
  expect(readRenderSettings({ LINKCARD_DRAW_SLOTS: '7', UV_THREADPOOL_SIZE: '8' }).concurrency).toBe(7);
});

test('a source file that is too large to return to web is freed after its card', async () => {
  const small = await landscape(1200, 630).jpeg().toBuffer();
  const large = Buffer.concat([small, Buffer.alloc(2 * 2 ** 20)]);
  expect(await render({ sourceImage: large })).toMatchObject({ pictureFailed: false, sources: undefined });
  expect((await render({ sourceImage: small })).sources.sourceImage).not.toHaveLength(0);
  expect(large).toHaveLength(0);
});
