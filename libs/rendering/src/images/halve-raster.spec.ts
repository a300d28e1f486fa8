import * as fc from 'fast-check';
import { quadrants } from '../../test/images.ts';
import { createColorReader, expectColor } from '../../test/cards.ts';
import { PAGES } from '../../test/samples.ts';
import { useRenderer } from '../../test/renderer.ts';
import { halveRaster } from './halve-raster.ts';

const { render, renderToBytes } = useRenderer();

test('each channel is the rounded mean of its 2×2 block', () => {
  const [width, height] = [6, 4];
  const length = width * height * 3;
  const property = fc.property(fc.uint8Array({ minLength: length, maxLength: length }), (pixels) => {
    const expected = Uint8Array.from({ length: length / 4 }, (_, index) => {
      const [row, column] = [Math.floor(index / 9), Math.floor(index / 3) % 3];
      const topLeft = 2 * (row * width + column) * 3 + (index % 3);
      const block = [0, 3, width * 3, width * 3 + 3].map((offset) => pixels[topLeft + offset]);
      return Math.round(block.reduce((sum, value) => sum + value) / 4);
    });
    const { data, ...layout } = halveRaster({ data: pixels.slice(), width, height, channels: 3 });
    expect(layout).toEqual({ width: 3, height: 2, channels: 3 });
    expect([...data]).toEqual([...expected]);
  });
  fc.assert(property, { seed: 7 });
});

test.each([400, 402, 401])('a JPEG of 640×%i gives a thumbnail of half its size', async (height) => {
  const jpeg = await quadrants(640, height).jpeg().toBuffer();
  const thumbnail = await renderToBytes(PAGES.english, jpeg, { layout: 'picture', width: 320 });
  const [readActual, readExpected] = [await createColorReader(thumbnail), await createColorReader(jpeg)];
  for (const position of [0.1, 0.9])
    expectColor(readActual(position, position), `#${Buffer.from(readExpected(position, position)).toString('hex')}`);
});

test('a truncated JPEG of twice the required size is reported as corrupt', async () => {
  const jpeg = await quadrants(640, 400).jpeg().toBuffer();
  const { imageError } = await render(PAGES.english, jpeg.subarray(0, -400), { layout: 'picture', width: 320 });
  expect(imageError?.code).toBe('corrupt_image');
});
