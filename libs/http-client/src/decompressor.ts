import type { Transform } from 'node:stream';
import { createBrotliDecompress, createInflateRaw, createUnzip, createZstdDecompress } from 'node:zlib';

export interface ChunkReader {
  /** Undefined at the end. */
  read(): Promise<Buffer | undefined>;
  destroy(): void;
}

type CreateStream = (options: { chunkSize: number }, firstByte: number) => Transform;

const CODINGS = new Map<string, CreateStream>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  // Some servers omit the zlib header, whose first byte names compression method 8.
  ['deflate', (options, firstByte) => ((firstByte & 15) === 8 ? createUnzip(options) : createInflateRaw(options))],
  ['br', createBrotliDecompress],
  ['zstd', createZstdDecompress],
]);
/** As in curl and undici. */
const MAX_CODINGS = 5;
const MIN_CHUNK_BYTES = 16 * 1024;
const MAX_CHUNK_BYTES = 128 * 1024;
const EXPECTED_RATIO = 8;

/**
 * Undoes `contentEncoding`, unless it lists an unknown coding. zlib discards the chunk in which it finds an error, such
 * as a wrong checksum, so `isLenient` keeps chunks small.
 */
export function decompress(source: ChunkReader, contentEncoding = '', isLenient = false): ChunkReader {
  const names =
    contentEncoding
      .toLowerCase()
      .match(/[^\s,]+/g)
      ?.filter((name) => name !== 'identity') ?? [];
  if (!names.every((name) => CODINGS.has(name))) return source;
  if (names.length > MAX_CODINGS) throw Object.assign(new Error(), { code: `${names.length} content codings` });
  const maxChunkBytes = isLenient ? MIN_CHUNK_BYTES : MAX_CHUNK_BYTES;
  return names.reduceRight((reader, name) => new Decompressor(reader, CODINGS.get(name)!, maxChunkBytes), source);
}

/**
 * Decompresses on demand, so that the unread rest of a body costs nothing. Each output chunk is a round trip to the
 * thread pool, which at got's fixed 16 KiB costs more CPU than the decompression itself.
 */
class Decompressor implements ChunkReader {
  readonly #source: ChunkReader;
  readonly #createStream: CreateStream;
  readonly #maxChunkBytes: number;
  #stream: Transform | undefined;
  #resume: (() => void) | undefined;
  readonly #onProgress = () => this.#resume?.();

  constructor(source: ChunkReader, createStream: CreateStream, maxChunkBytes: number) {
    this.#source = source;
    this.#createStream = createStream;
    this.#maxChunkBytes = maxChunkBytes;
  }

  async read(): Promise<Buffer | undefined> {
    const stream = (this.#stream ??= await this.#start());
    while (stream && !stream.readableEnded) {
      if (stream.destroyed) throw stream.errored ?? new Error('The body was closed.');
      const output = stream.read() as Buffer | null;
      if (output) return output;
      if (stream.writableLength > 0 || stream.writableEnded) {
        await new Promise<void>((resolve) => (this.#resume = resolve));
        continue;
      }
      const input = await this.#source.read();
      if (input) stream.write(input, this.#onProgress);
      else stream.end();
    }
    return undefined;
  }

  destroy(): void {
    this.#stream?.destroy();
    this.#source.destroy();
  }

  /** Undefined for an empty body. The first input sizes the output, so that a trickle holds only a small buffer. */
  async #start(): Promise<Transform | undefined> {
    const input = await this.#source.read();
    if (!input) return undefined;
    const chunkSize = Math.min(Math.max(input.length * EXPECTED_RATIO, MIN_CHUNK_BYTES), this.#maxChunkBytes);
    const stream = this.#createStream({ chunkSize }, input[0]!);
    for (const event of ['readable', 'end', 'error', 'close']) stream.on(event, this.#onProgress);
    stream.write(input, this.#onProgress);
    return stream;
  }
}
