import { randomBytes } from 'node:crypto';
import { fromRaster, type Raster } from '../raster.ts';
import { DecoderProcess } from './decoder-process.ts';

const SIZE = { width: 1000, height: 700 };
let decoder: DecoderProcess;

const decodePng = (bytes: Buffer) => decoder.decode({ kind: 'image', bytes, format: 'png', bounds: SIZE });

async function createNoise(channels: Raster['channels']) {
  const data = randomBytes(SIZE.width * SIZE.height * channels);
  return {
    data,
    png: await fromRaster({ ...SIZE, data, channels })
      .png({ compressionLevel: 0 })
      .toBuffer(),
  };
}

beforeEach(() => {
  decoder = new DecoderProcess({ maxPixels: 1e7, decodeMs: 25_000, decodeBytes: 2 ** 29 }, { niceness: 0 });
});
afterEach(() => decoder.supervisor.kill());

test('files and pixels of several megabytes cross the byte pipe unchanged, also after a failed job', async () => {
  for (const channels of [3, 4] as const) {
    const { data, png } = await createNoise(channels);
    expect(data.equals((await decodePng(png)).data)).toBe(true);
    await expect(decodePng(png.subarray(0, 1_000_000))).rejects.toMatchObject({ code: 'corrupt_image' });
  }
});

test('a job fails if its process exits while it receives the file', async () => {
  const decoding = decodePng((await createNoise(3)).png);
  void decoder.supervisor.kill();
  await expect(decoding).rejects.toMatchObject({ code: 'internal_error' });
});

test('a job fails if its process exits while it sends the pixels', async () => {
  decoder.supervisor.child.on('message', ({ kind }: { kind: string }) => {
    if (kind === 'image') void decoder.supervisor.kill();
  });
  await expect(decodePng((await createNoise(3)).png)).rejects.toMatchObject({ code: 'decode_limit' });
});
