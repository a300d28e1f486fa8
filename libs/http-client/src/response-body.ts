import type { Readable } from 'node:stream';
import { type ChunkReader, decompress } from './decompressor.ts';

/** The body of a response, read chunk by chunk with backpressure. */
export class ResponseBody implements ChunkReader {
  readonly #stream: Readable;
  readonly #chunks: AsyncIterator<Buffer, undefined>;
  readonly #decompressed: ChunkReader;
  readonly #readAheadChunks: Promise<IteratorResult<Buffer, undefined>>[] = [];

  constructor(stream: Readable, contentEncoding: string | undefined, isLenient: boolean | undefined) {
    this.#stream = stream;
    this.#chunks = stream[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
    const raw = { read: () => this.readRaw(), destroy: () => this.isOpen && stream.destroy() };
    this.#decompressed = decompress(raw, contentEncoding, isLenient);
  }

  /** Whether bytes may be left on the connection. */
  get isOpen(): boolean {
    return !this.#stream.readableEnded && !this.#stream.destroyed;
  }

  read(): Promise<Buffer | undefined> {
    return this.#decompressed.read();
  }

  /** The next chunk as it was sent, for a caller that discards the rest. */
  async readRaw(): Promise<Buffer | undefined> {
    return (await (this.#readAheadChunks.shift() ?? this.#chunks.next())).value;
  }

  /** Reads the stream to its end, and keeps the chunks, or the error, for `read`. */
  readAhead(): void {
    const chunk = this.#chunks.next();
    this.#readAheadChunks.push(chunk);
    chunk.then(({ done }) => done || this.readAhead()).catch(() => {});
  }

  /** Closes the connection too, if the body is still open. */
  destroy(): void {
    this.#decompressed.destroy();
  }
}
