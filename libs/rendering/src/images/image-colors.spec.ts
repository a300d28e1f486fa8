import { decode, encode } from 'blurhash';
import sharp from 'sharp';
import { logo, svg } from '../../test/images.ts';
import { useRenderer } from '../../test/renderer.ts';
import { PAGES } from '../../test/samples.ts';
import { toRaster } from '../raster.ts';
import { getImageColors } from './image-colors.ts';

const { render } = useRenderer();

test('the blurhash decodes to about the same pixels as that of the reference encoder', async () => {
  // Bright at the top left, since the reference encoder clips a largest component that is negative.
  const shapes = '<rect width="300" height="200" fill="#3050c0"/><rect width="150" height="125" fill="#f0d090"/>';
  const raster = await toRaster(sharp(svg(300, 200, shapes)));
  const expected = decode(encode(new Uint8ClampedArray(raster.data), 300, 200, 4, 3), 16, 16);
  const actual = decode(getImageColors(raster).blurhash, 16, 16);
  expect(Math.max(...Array.from(actual, (value, index) => Math.abs(value - expected[index])))).toBeLessThan(16);
});

test.each([
  ['the background of an opaque logo', logo(200, '#ffffff', '#3050c0'), '#3050c0'],
  ['the mark of a transparent logo', logo(200, '#d03030'), '#d03030'],
  ['that of an image too small for the card', logo(40, '#ffffff', '#3050c0'), '#3050c0'],
])('the dominant color is %s', async (_, image, expected) => {
  const { imageColors } = await render(PAGES.english, await image.png().toBuffer());
  expect(imageColors?.dominantColor).toBe(expected);
});

test.each([
  ['white', true, '<rect width="600" height="400" fill="#fff"/>'],
  ['black', true, '<rect width="600" height="400"/>'],
  ['transparent', true, ''],
  ['an empty frame', true, '<rect width="600" height="400" fill="#eee" stroke="#000" stroke-width="4"/>'],
  ['teal', false, '<rect width="600" height="400" fill="teal"/>'],
])('an image that is %s gives the text card, and counts as no image: %s', async (_, isImageEmpty, body) => {
  const sourceImage = await sharp(svg(600, 400, body))
    .png()
    .toBuffer();
  const { image } = await render(PAGES.english);
  expect(await render(PAGES.english, sourceImage)).toMatchObject({
    image: { hash: image!.hash },
    pictureFailed: false,
    isImageEmpty,
  });
  expect((await render(PAGES.english, sourceImage, { layout: 'picture' })).image === null).toBe(isImageEmpty);
});

test('a white image with one small mark is not blank', async () => {
  const file = svg(
    600,
    400,
    '<rect width="600" height="400" fill="#fff"/><rect x="110" y="110" width="6" height="6"/>',
  );
  expect(await render(PAGES.english, await sharp(file).png().toBuffer())).toMatchObject({ isImageEmpty: false });
});
