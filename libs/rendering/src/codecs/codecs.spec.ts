import * as fc from 'fast-check';
import sharp from 'sharp';
import { dropAlpha, type Raster, sliceRows, toRaster } from '../raster.ts';
import { addJpegXmp, decodeJpeg, encodeJpeg, MCU_SIZE, stackJpegs } from './jpeg.ts';
import { encodePng } from './png.ts';

const XMP = '<x:xmpmeta xmlns:x="adobe:ns:meta/"/>';
const RUNS = { seed: 7, numRuns: 40 };

const createRasterArbitrary = (height: number) =>
  fc.tuple(fc.integer({ min: 2, max: 40 }), fc.constantFrom(3, 4)).chain(([width, channels]) => {
    const length = width * height * channels;
    return fc
      .uint8Array({ minLength: length, maxLength: length })
      .map((data): Raster => ({ data, width, height, channels }));
  });

test('two stacked JPEGs decode to the same pixels as one JPEG of both', async () => {
  const rasters = fc.integer({ min: 2 * MCU_SIZE + 1, max: 4 * MCU_SIZE }).chain(createRasterArbitrary);
  const property = fc.asyncProperty(rasters, async (raster) => {
    const upper = await encodeJpeg(sliceRows(raster, 0, 2 * MCU_SIZE));
    const stacked = addJpegXmp(stackJpegs(upper, await encodeJpeg(sliceRows(raster, 2 * MCU_SIZE))), XMP);
    const [actual, expected] = [await toRaster(sharp(stacked)), await toRaster(sharp(await encodeJpeg(raster)))];
    expect(Buffer.compare(actual.data, expected.data)).toBe(0);
    expect((await sharp(stacked).metadata()).xmpAsString).toBe(XMP);
  });
  await fc.assert(property, RUNS);
});

test('a JPEG that is smaller than its expected size is rejected', async () => {
  const jpeg = await encodeJpeg({ data: new Uint8Array(16 * 16 * 3), width: 16, height: 16, channels: 3 });
  await expect(decodeJpeg(jpeg, { width: 16, height: 32 })).rejects.toThrow('Expected 16×32');
});

test.each([5, 127, 180])('a PNG of %i rows decodes to its pixels and its XMP', async (height) => {
  const property = fc.asyncProperty(createRasterArbitrary(height), async (raster) => {
    const png = await encodePng(raster, XMP);
    expect(Buffer.compare((await toRaster(sharp(png))).data, raster.data)).toBe(0);
    expect((await sharp(png).metadata()).xmpAsString).toBe(XMP);
  });
  await fc.assert(property, RUNS);
});

test('dropAlpha keeps the color channels of any pixel count', () => {
  const property = fc.property(createRasterArbitrary(3), (raster) => {
    const expected = raster.data.filter((_, index) => index % raster.channels < 3);
    expect(dropAlpha(raster).data).toEqual(expected);
  });
  fc.assert(property, RUNS);
});
