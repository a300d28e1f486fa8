import { existsSync } from 'node:fs';
import sharp from 'sharp';
import { withHalfSizeFile, shouldDecodeAtHalfSize } from './half-size.ts';

test('a JPEG is decoded at half its size, and its temporary file is deleted', async () => {
  const create = { width: 640, height: 480, channels: 3, background: '#c00' } as const;
  let path = '';
  const { info } = await withHalfSizeFile(await sharp({ create }).jpeg().toBuffer(), (name) => {
    path = name.slice(0, name.lastIndexOf('['));
    expect(existsSync(path)).toBe(true);
    return sharp(name).raw().toBuffer({ resolveWithObject: true });
  });
  expect(info).toMatchObject({ width: 320, height: 240 });
  expect(existsSync(path)).toBe(false);
});

test.each([
  [2400, 1600, 'fill', true],
  [2399, 1600, 'fill', false],
  [2400, 1000, 'fill', false],
  [2400, 1000, 'inside', true],
  [3600, 2400, 'fill', false],
])('%i×%i to %s 1200×800: %s', (width, height, fit: any, expected) => {
  expect(shouldDecodeAtHalfSize({ width, height }, { width: 1200, height: 800, fit })).toBe(expected);
});
