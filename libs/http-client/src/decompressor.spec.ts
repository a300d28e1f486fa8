import * as zlib from 'node:zlib';
import { type ChunkReader, decompress } from './decompressor.ts';

const TEXT = Buffer.from(Array.from({ length: 30_000 }, (_, index) => `line ${index}\n`).join(''));
const BODIES: [string, Buffer][] = [
  ['gzip', zlib.gzipSync(TEXT)],
  ['deflate', zlib.deflateSync(TEXT)],
  ['deflate', zlib.deflateRawSync(TEXT)],
  ['zstd', zlib.zstdCompressSync(TEXT)],
  ['identity, GZIP, zstd', zlib.zstdCompressSync(zlib.gzipSync(TEXT))],
];

function createSource(bytes: Buffer, chunkSize: number) {
  const source = {
    offset: 0,
    read: async () =>
      source.offset < bytes.length ? bytes.subarray(source.offset, (source.offset += chunkSize)) : undefined,
    destroy: () => {},
  };
  return source;
}

async function readAll(reader: ChunkReader): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for (let chunk; (chunk = await reader.read());) chunks.push(chunk);
  return Buffer.concat(chunks);
}

test.each(BODIES)('%s gives the same bytes in chunks of any size', async (coding, body) => {
  for (const size of [500, 7001, body.length]) {
    expect((await readAll(decompress(createSource(body, size), coding))).equals(TEXT)).toBe(true);
  }
});

test('input is read only on demand, and an empty body is no error', async () => {
  const source = createSource(BODIES[0]![1], 1000);
  await decompress(source, 'gzip').read();
  expect(source.offset).toBe(1000);
  expect(await decompress(createSource(Buffer.alloc(0), 1), 'br').read()).toBeUndefined();
});

test('destroy rejects a pending read', async () => {
  const reader = decompress(createSource(zlib.gzipSync(Buffer.alloc(1 << 22)), 1 << 16), 'gzip');
  await reader.read();
  const rest = readAll(reader);
  reader.destroy();
  await expect(rest).rejects.toThrow('closed');
});

test('more than five codings are rejected', () =>
  expect(() => decompress(createSource(TEXT, 1), 'gzip,'.repeat(6))).toThrow(
    expect.objectContaining({ code: '6 content codings' }),
  ));
