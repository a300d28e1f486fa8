import { readFileSync, writeFileSync } from 'node:fs';
import sharp from 'sharp';
import { resolvePackagePath } from '#config';

const WIDTH = 400;
/** Processors round differently by a few levels. A wrong letter moves dozens of pixels by far more. */
const LEVELS = 40;
export const ALLOWED_PIXELS = 6;

const getGoldenPath = (name: string) => resolvePackagePath('libs', 'rendering', 'test', 'golden', `${name}.png`);
const readPixels = (image: Uint8Array) => sharp(image).resize(WIDTH).removeAlpha().raw().toBuffer();

export async function countDifferentPixels(a: Uint8Array, b: Uint8Array): Promise<number> {
  const [first, second] = [await readPixels(a), await readPixels(b)];
  if (first.length !== second.length) return Infinity;
  let count = 0;
  for (let at = 0; at < first.length; at += 3) {
    if ([at, at + 1, at + 2].some((index) => Math.abs(first[index] - second[index]) > LEVELS)) count++;
  }
  return count;
}

export const golden = (name: string) => readFileSync(getGoldenPath(name));

/** After an intended design change: UPDATE_GOLDEN=1 npm test -- libs/rendering */
export async function expectGolden(name: string, image: Uint8Array): Promise<void> {
  if (process.env.UPDATE_GOLDEN) {
    writeFileSync(getGoldenPath(name), await sharp(image).resize(WIDTH).png({ palette: true, dither: 0 }).toBuffer());
  }
  expect(await countDifferentPixels(image, golden(name))).toBeLessThanOrEqual(ALLOWED_PIXELS);
}
