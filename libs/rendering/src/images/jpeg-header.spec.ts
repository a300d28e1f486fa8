import * as fc from 'fast-check';
import sharp from 'sharp';
import { quadrants } from '../../test/images.ts';
import { readBaselineJpegHeader } from './jpeg-header.ts';

const pixels = await quadrants(60, 40).png().toBuffer();

test.each([
  ['plain', true, sharp(pixels).jpeg()],
  ['with a profile and upright EXIF', true, sharp(pixels).withMetadata({ orientation: 1 }).jpeg()],
  ['upside down', false, sharp(pixels).withMetadata({ orientation: 3 }).jpeg()],
  ['rotated', false, sharp(pixels).withMetadata({ orientation: 6 }).jpeg()],
  ['progressive', false, sharp(pixels).jpeg({ progressive: true })],
  ['in CMYK', false, sharp(pixels).toColourspace('cmyk').jpeg()],
])("a JPEG that is %s has its header read, and then equal to sharp's: %s", async (_, isRead, pipeline) => {
  const jpeg = await pipeline.toBuffer();
  const { format, autoOrient, isProgressive, space, icc } = await sharp(jpeg).metadata();
  const header = readBaselineJpegHeader(jpeg);
  expect(header && { ...header, icc: header.icc?.subarray(14) }).toEqual(
    isRead ? { format, autoOrient, isProgressive, space, icc } : undefined,
  );
});

test('a baseline JPEG with a scan for each channel is left to sharp', async () => {
  const jpeg = await sharp(pixels).jpeg().toBuffer();
  jpeg[jpeg.indexOf('ffda', 0, 'hex') + 4] = 1;
  expect(readBaselineJpegHeader(jpeg)).toBeUndefined();
});

test('a truncated or mutated header gives a positive size or undefined', async () => {
  const jpeg = await sharp(pixels).jpeg().toBuffer();
  const property = fc.property(fc.nat(300), fc.nat(255), fc.nat(600), (index, value, length) => {
    const header = readBaselineJpegHeader(Buffer.from(jpeg.with(index, value).subarray(0, length)));
    return !header || header.autoOrient.width * header.autoOrient.height > 0;
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
