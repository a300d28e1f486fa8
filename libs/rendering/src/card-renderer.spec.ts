import { createRequire } from 'node:module';
import * as fc from 'fast-check';
import sharp from 'sharp';
import { FORMATS } from '#contracts';
import { resolvePackagePath } from '#config';
import { createColorReader, expectColor, LAYOUT_CARDS, request } from '../test/cards.ts';
import { useRenderer } from '../test/renderer.ts';
import { ALLOWED_PIXELS, countDifferentPixels, expectGolden, golden } from '../test/golden.ts';
import { landscape, logo } from '../test/images.ts';
import { PAGES } from '../test/samples.ts';
import { readRenderSettings } from './settings.ts';

const { renderer, render, renderToBytes } = useRenderer();
const titled = (title: string, language = 'en') => renderToBytes({ ...PAGES.english, title, language });

test.each(Object.entries(LAYOUT_CARDS))('the %s card matches its golden image', async (name, make) => {
  const { image } = await renderer.render(await make());
  await expectGolden(name, image!.bytes);
  expect(image!.bytes.length).toBeLessThan(120_000);
});

test.each(Object.entries(PAGES))('the %s text matches its golden image', async (name, page) => {
  await expectGolden(`text-${name}`, await renderToBytes(page));
});

test('a JPEG screenshot keeps the bytes that the browser encoded, unless its format or size differs', async () => {
  const [jpeg, size] = [await landscape(640, 400).jpeg().toBuffer(), { width: 640, height: 400 }];
  const renderScreenshot = async (options) =>
    (await renderer.render(request(PAGES.english, jpeg, { layout: 'screenshot', ...size, ...options }))).image!;
  const [kept, converted] = [await renderScreenshot({}), await renderScreenshot({ format: 'webp' })];
  expect(await renderScreenshot({ width: 320 })).toMatchObject({ width: 320, height: 200 });
  expect(kept).toMatchObject({ format: 'jpeg', ...size });
  expect(Buffer.compare(kept.bytes, jpeg)).toBe(0);
  expect(await sharp(converted.bytes).metadata()).toMatchObject({ format: 'webp', ...size });
});

test('one wrong letter fails a golden image', async () => {
  const image = await titled(PAGES.english.title!.replace('Nine', 'Nina'));
  expect(await countDifferentPixels(image, golden('text-english'))).toBeGreaterThan(ALLOWED_PIXELS);
});

test.each(FORMATS.flatMap((format) => [[format, 'large', 630] as const, [format, 'compact', 300] as const]))(
  'a %s %s card has the reported format and size',
  async (format, layout, height) => {
    const { image } = await render(PAGES.english, await landscape(1200, 630).jpeg().toBuffer(), { format, layout });
    expect(image).toMatchObject({ format, width: 1200, height, hash: expect.stringMatching(/^[\da-f]{32}$/) });
    expect(await sharp(image!.bytes).metadata()).toMatchObject({ format, width: 1200, height });
  },
);

test("Han characters take the forms of the page's language", async () => {
  const cards = await Promise.all(['ja', 'zh-CN', 'zh-TW'].map((language) => titled('骨直誤海', language)));
  for (const [at, card] of cards.entries()) {
    expect(await countDifferentPixels(card, cards[(at + 1) % 3])).toBeGreaterThan(ALLOWED_PIXELS);
  }
});

test('a simplified character shows on a traditional page', async () => {
  expect(await countDifferentPixels(await titled('写', 'zh-TW'), await titled('写', 'zh-CN'))).toBe(0);
});

test.each([
  ['characters that no font has', 'Tide \u{10fffd}\u{1fae9}tables', 'Tide tables'],
  ['controls and direction overrides', '\u202eTide\u0000\r\n tables\u0007', 'Tide tables'],
  ['a million combining marks', `Tidx${'\u0301'.repeat(1e6)}`, 'Tidx\u0301\u0301\u0301'],
  ['decomposed letters', 'Hà Nội 서울'.normalize('NFD'), 'Hà Nội 서울'],
])('%s are sanitized in the title', async (_, title, clean) => {
  expect(await countDifferentPixels(await titled(title), await titled(clean))).toBe(0);
});

test('any text gives a card', async () => {
  const text = fc.option(
    fc.string({
      unit: fc.oneof(fc.string({ unit: 'grapheme', maxLength: 1 }), fc.constantFrom('\ud83d', '<', '\u200d')),
    }),
  );
  const property = fc.asyncProperty(text, text, text, async (title, description, siteName) => {
    expect((await render({ ...PAGES.english, title, description, siteName })).image).toMatchObject({ height: 630 });
  });
  await fc.assert(property, { seed: 4, numRuns: 40 });
});

describe('a new renderer', () => {
  const fresh = useRenderer();
  test('renders the same bytes as one that has loaded other fonts', async () => {
    await Promise.all(Object.values(PAGES).map((page) => render(page)));
    expect((await fresh.render(PAGES.mixed)).image!.hash).toBe((await render(PAGES.mixed)).image!.hash);
  });

  test.each([
    ['a photo', () => landscape(1280, 720).jpeg().toBuffer()],
    ['a transparent image', () => logo(1200, '#d03030').resize(1200, 630).png().toBuffer()],
  ])('renders %s as one that has rendered it for other cards', async (_, createImage) => {
    const sourceImage = await createImage();
    await render(PAGES.english, sourceImage);
    await render(PAGES.long, sourceImage, { theme: 'dark' });
    const { image, imageColors } = await fresh.render(PAGES.english, sourceImage, { theme: 'dark' });
    expect(await render(PAGES.english, sourceImage, { theme: 'dark' })).toMatchObject({
      image: { hash: image!.hash },
      imageColors,
    });
  });
});

describe('settings', () => {
  const font = createRequire(import.meta.url).resolve('@fontsource-variable/inter/files/inter-latin-wght-italic.woff2');
  const accented = useRenderer({ LINKCARD_ACCENT_COLOR: 'F80' });
  const italic = useRenderer({ LINKCARD_FONT: font });

  test('LINKCARD_ACCENT_COLOR colors the card', async () => {
    expectColor((await createColorReader(await accented.renderToBytes(PAGES.english)))(0.5, 0.995), '#ff8800');
  });

  test('the font goes first, and the bundled ones supply what it lacks', async () => {
    expect(
      await countDifferentPixels(await italic.renderToBytes(PAGES.english), golden('text-english')),
    ).toBeGreaterThan(500);
    const hangulOnly = { ...PAGES.korean, url: 'https://산책.한국/', title: '산책', description: null, siteName: null };
    expect(
      await countDifferentPixels(await italic.renderToBytes(hangulOnly), await renderToBytes(hangulOnly)),
    ).toBeLessThan(300);
  });

  test.each([
    ['LINKCARD_ACCENT_COLOR', 'blue', 'must be a color'],
    ['LINKCARD_FONT', '/no/such/font.ttf', 'must be the path of a font'],
    ['LINKCARD_FONT', resolvePackagePath('package.json'), 'must be a TTF'],
  ])('the error for an invalid %s names the setting', (name, value, problem) => {
    expect(() => readRenderSettings({ [name]: value })).toThrow(`${name}: ${problem}`);
  });
});
