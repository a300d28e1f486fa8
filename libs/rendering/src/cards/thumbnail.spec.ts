import sharp from 'sharp';
import { createPreviewImage, FORMATS } from '#contracts';
import { createColorReader, expectColor } from '../../test/cards.ts';
import { ALLOWED_PIXELS, countDifferentPixels } from '../../test/golden.ts';
import { landscape, quadrants, svg } from '../../test/images.ts';
import { useRenderer } from '../../test/renderer.ts';
import { PAGES } from '../../test/samples.ts';
import { CARD_XMP } from '../images/own-card.ts';

const { render, renderToBytes } = useRenderer();

describe('the picture layout', () => {
  test.each([
    [[600, 400], { width: 150 }, [150, 100]],
    [[600, 400], { height: 100 }, [150, 100]],
    [[600, 400], { width: 2400, height: 2400 }, [600, 400]],
    [[600, 400], { width: 101, height: 333, fit: 'cover' }, [101, 333]],
    [[600, 400], { width: 16, fit: 'cover' }, [16, 16]],
    [[60, 40], { width: 300, height: 100, fit: 'cover' }, [300, 100]],
    [[8000, 16], { width: 16, height: 2400, fit: 'cover' }, [16, 2400]],
  ] as const)('an image of %j with %j becomes %j', async ([sourceWidth, sourceHeight], options, [width, height]) => {
    const sourceImage = await quadrants(sourceWidth, sourceHeight).png().toBuffer();
    const bytes = await renderToBytes(PAGES.english, sourceImage, { layout: 'picture', ...options });
    expect(await sharp(bytes).metadata()).toMatchObject({ width, height });
  });

  test('cover crops to the subject, in an image from the decoder process too', async () => {
    const stripes = '<path d="M700 150h200" stroke="#000" stroke-width="300" stroke-dasharray="8"/>';
    const vector = svg(
      900,
      300,
      `<rect width="900" height="300" fill="#fff"/><rect x="600" width="300" height="300" fill="#30a040"/>${stripes}`,
    );
    for (const sourceImage of [vector, await sharp(vector).png().toBuffer()]) {
      const options = { layout: 'picture', width: 200, height: 200, fit: 'cover' } as const;
      const readColor = await createColorReader(await renderToBytes(PAGES.english, sourceImage, options));
      expectColor(readColor(0.25, 0.5), '#30a040');
    }
  });
});

describe('a card as the source image', () => {
  const cropBelowLabel = (image: Uint8Array) =>
    sharp(image).extract({ left: 0, top: 90, width: 1200, height: 540 }).png().toBuffer();

  test.each(FORMATS)('is shown alone, from %s', async (format) => {
    const card = await renderToBytes({ ...PAGES.greek, url: PAGES.english.url }, null, { format });
    expect(await countDifferentPixels(await renderToBytes(PAGES.english, card), card)).toBeLessThanOrEqual(
      ALLOWED_PIXELS,
    );
    expect((await render(PAGES.english, card, { layout: 'compact' })).image).toMatchObject({
      width: 1200,
      height: 300,
    });
  });

  test.each([
    ['/v1/render?url=a', true],
    [`/cards/v1/images/${'0f'.repeat(16)}.jpg`, true],
    ['/v1/render?url=a&layout=picture', false],
    ['/v1/images/photo.jpg', false],
  ])('without the marker, at %s, is shown alone: %s', async (path, expected) => {
    const sourceImage = await landscape(1200, 630).jpeg().toBuffer();
    const preview = { ...PAGES.english, image: createPreviewImage({ url: `https://cards.example${path}` }) };
    const card = await renderToBytes(preview, sourceImage);
    expect((await countDifferentPixels(await cropBelowLabel(card), await cropBelowLabel(sourceImage))) === 0).toBe(
      expected,
    );
  });

  test.each<[string, () => Promise<Uint8Array>]>([
    ["another site's card", () => renderToBytes({ ...PAGES.greek, url: 'https://bank.example/' })],
    ['a forged marker', () => landscape(1200, 630).withXmp(CARD_XMP).jpeg().toBuffer()],
  ])("%s gets a label with the page's host", async (_, createImage) => {
    const sourceImage = await createImage();
    const renderAt = (url: string) => renderToBytes({ ...PAGES.english, url }, sourceImage);
    const [card, otherCard] = [await renderAt('https://one.example/'), await renderAt('https://another.example/')];
    expect(await countDifferentPixels(card, otherCard)).toBeGreaterThan(100);
    expect(await countDifferentPixels(await cropBelowLabel(card), await cropBelowLabel(sourceImage))).toBe(0);
  });
});
