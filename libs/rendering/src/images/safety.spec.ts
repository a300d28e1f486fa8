import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { crc32, deflateSync } from 'node:zlib';
import { jest } from '@jest/globals';
import { Jimp } from 'jimp';
import { createEmptyPreview } from '#contracts';
import { createColorReader, expectColor, request } from '../../test/cards.ts';
import { useRenderer } from '../../test/renderer.ts';
import { landscape, quadrants, SLOW_SVG, svg } from '../../test/images.ts';
import { PAGES } from '../../test/samples.ts';
import { DecoderPool } from './decoder-pool.ts';
import type { ImageDecodeError } from './image-decode.error.ts';

const { renderer, render, renderToBytes } = useRenderer();
const jpeg = () => landscape(1200, 630).jpeg().toBuffer();
const truncate = (file: Buffer) => file.subarray(0, file.length / 2);
const bmp = (side: number) => new Jimp({ width: side, height: side, color: 0xff0000ff }).getBuffer('image/bmp');
const SQUARE = svg(200, 200, '<rect width="200" height="200" fill="#3050c0"/>');
const MASKED_SQUARE = svg(200, 200, '<mask id="unused"/><rect width="200" height="200" fill="#3050c0"/>');

test.each<[string, string, () => Promise<Buffer>]>([
  ['an empty file', 'unsupported_image', async () => Buffer.alloc(0)],
  ['an HTML page', 'unsupported_image', async () => Buffer.from('<!doctype html><title>Not found</title>')],
  ['half a JPEG', 'corrupt_image', async () => truncate(await jpeg())],
  ['a JPEG with corrupt scan data', 'corrupt_image', async () => (await jpeg()).fill('ffd9', 4000, 9000, 'hex')],
  ['half a PNG', 'corrupt_image', async () => truncate(await landscape(1200, 630).png().toBuffer())],
  ['a BMP header alone', 'corrupt_image', async () => (await bmp(200)).subarray(0, 30)],
  ['a TIFF', 'unsupported_image', () => quadrants(300, 200).tiff().toBuffer()],
])('%s gives the text card and %s', async (_, code, make) => {
  const { image, pictureFailed, imageError } = await render(PAGES.english, await make());
  expect([pictureFailed, imageError?.code]).toEqual([true, code]);
  expect(image!.hash).toBe((await render(PAGES.english)).image!.hash);
});

test('a broken icon, or one of a single pixel, is omitted', async () => {
  for (const file of [truncate(await quadrants(99, 99).png().toBuffer()), await quadrants(1, 1).png().toBuffer()]) {
    expect(await render(PAGES.english, null, {}, file)).toMatchObject({ icon: null, pictureFailed: false });
  }
});

describe('the pixel limit', () => {
  const limited = useRenderer({ LINKCARD_MAX_PICTURE_PIXELS: '40000' });
  test.each<[string, (side: number) => Promise<Buffer>]>([
    ['PNG', (side) => quadrants(side, side).png().toBuffer()],
    ['JPEG', (side) => quadrants(side, side).jpeg().toBuffer()],
    ['SVG', async (side) => svg(side, side, '<circle r="90"/>')],
    ['BMP', bmp],
  ])('admits a %s at the limit, and none above', async (_, make) => {
    const getErrorCode = async (side: number) =>
      (await limited.render(PAGES.english, await make(side), { layout: 'picture', width: 320 })).imageError?.code;
    expect([await getErrorCode(200), await getErrorCode(201), await getErrorCode(640)]).toEqual([
      undefined,
      'image_too_large',
      'image_too_large',
    ]);
  });
});

test('an SVG loads no file and no URL', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'linkcard-svg-'));
  const red = join(directory, 'red.png');
  await quadrants(200, 200).png().toFile(red);
  let requests = 0;
  const server = createServer((_, response) => response.end(String(requests++))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/a`;
  try {
    const images = [red, pathToFileURL(red).href, url].map(
      (href) => `<image href="${href}" width="200" height="200"/>`,
    );
    const file = svg(
      200,
      200,
      `<style>@import url(${url});</style><rect width="200" height="200" fill="#3050c0"/>${images.join('')}`,
    );
    expectColor(
      (await createColorReader(await renderToBytes(PAGES.english, file, { layout: 'picture' })))(0.25, 0.25),
      '#3050c0',
    );
    expect(requests).toBe(0);
  } finally {
    server.close();
    rmSync(directory, { recursive: true });
  }
});

async function createPngWithCompressedText() {
  const png = await quadrants(300, 200).png().toBuffer();
  const body = Buffer.concat([Buffer.from('zTXtnote\0\0'), deflateSync(Buffer.alloc(400_000, 'a'), { level: 0 })]);
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  return Buffer.concat([png.subarray(0, 33), word(body.length - 4), body, word(crc32(body)), png.subarray(33)]);
}

async function createJpegWithManyScans() {
  const file = await quadrants(300, 200).jpeg({ progressive: true }).toBuffer();
  const lastScan = file.subarray(file.lastIndexOf(Buffer.from([0xff, 0xda])), -2);
  return Buffer.concat([file.subarray(0, -2), ...Array(100).fill(lastScan), file.subarray(-2)]);
}

test.each<[string, boolean, () => Promise<Buffer>]>([
  ['an ordinary JPEG', false, jpeg],
  ['a JPEG of 6 megapixels', true, () => quadrants(3000, 2000).jpeg().toBuffer()],
  ['a PNG of 7 megapixels', true, () => quadrants(3500, 2000).png({ compressionLevel: 1 }).toBuffer()],
  ['a PNG with a large compressed text chunk', true, createPngWithCompressedText],
  ['a JPEG of a hundred scans', true, createJpegWithManyScans],
])('%s goes to a decoder process: %s', async (_, expected, make) => {
  let isPermitReleased = false;
  await renderer.render(request(PAGES.english, await make()), (waiting) => ((isPermitReleased = true), waiting));
  expect(isPermitReleased).toBe(expected);
});

describe('a slow SVG', () => {
  const shortTimeout = useRenderer({ LINKCARD_DECODE_SECONDS: '3' });
  const longTimeout = useRenderer();

  test('is stopped, and the next file gets a new process', async () => {
    expect(await shortTimeout.render(PAGES.english, SLOW_SVG)).toMatchObject({
      imageError: {
        code: 'decode_limit',
        message: expect.stringContaining('was stopped after LINKCARD_DECODE_SECONDS'),
      },
    });
    expect(await shortTimeout.render(PAGES.english, SQUARE, { layout: 'picture', width: 320 })).toMatchObject({
      pictureFailed: false,
    });
  });

  test('is dropped as an icon', async () => {
    expect(await shortTimeout.render(PAGES.english, null, {}, SLOW_SVG)).toMatchObject({
      icon: null,
      image: { width: 1200 },
    });
  });

  test('from many hosts does not delay an ordinary file in a decoder process, and its queue is bounded', async () => {
    const pool = new DecoderPool({ maxPixels: 1e7, decodeMs: 25_000, decodeBytes: 2 ** 29 }, 2);
    const decode = (host: string, bytes: Buffer) =>
      pool.decode(host, { kind: 'image', bytes, format: 'svg', bounds: { width: 1200, height: 1200 } });
    const decodeSlow = (host: string) => decode(host, SLOW_SVG).catch((error: ImageDecodeError) => error.code);
    const slow = ['a', 'b', 'c', 'd'].map(decodeSlow);
    expect(await Promise.race([...slow, decode('e', SQUARE)])).toMatchObject({ width: 1200 });
    const clock = jest.spyOn(performance, 'now').mockReturnValue(performance.now() + 20_000);
    const excess = decodeSlow('f');
    clock.mockRestore();
    expect(await Promise.race([...slow, excess])).toBe('overloaded');
    await pool.close();
  });

  test("does not delay another host's SVG, in any number, and ends when the renderer closes", async () => {
    const slow = Array.from({ length: 4 }, () =>
      longTimeout.render(createEmptyPreview('https://slow.example/'), SLOW_SVG),
    );
    expect(await Promise.race([...slow, longTimeout.render(PAGES.english, MASKED_SQUARE)])).toMatchObject({
      pictureFailed: false,
    });
    await longTimeout.renderer.close();
    expect((await Promise.all(slow)).map(({ pictureFailed }) => pictureFailed)).toEqual([true, true, true, true]);
  });
});

describe('the memory limit', () => {
  const lowMemory = useRenderer({ LINKCARD_DECODE_BYTES: String(128 * 2 ** 20), LINKCARD_DECODE_SECONDS: '60' });
  test('stops a decode before its timeout', async () => {
    const layers = `${'<g opacity="0.99"><rect width="1200" height="1200"/>'.repeat(45)}${'</g>'.repeat(45)}`;
    const { imageError } = await lowMemory.render(PAGES.english, svg(1200, 1200, layers.repeat(50)));
    expect(imageError?.message).toContain('was stopped above LINKCARD_DECODE_BYTES');
  });
});
