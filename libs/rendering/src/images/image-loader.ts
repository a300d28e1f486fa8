import { randomUUID } from 'node:crypto';
import { MIB } from '#config';
import { hashBytes } from '../encode.ts';
import { toBuffer } from '../raster.ts';
import { hasQuickHeader, hasQuickPixels } from './decode-cost.ts';
import { DecoderPool } from './decoder-pool.ts';
import type { DecoderLimits, ImageBounds } from './decoder-protocol.ts';
import { detectFormat } from './formats.ts';
import { readHeader, type ImageSource, createFileSource, createRasterSource } from './image-source.ts';
import { readBaselineJpegHeader } from './jpeg-header.ts';

/** A renderer starts a limited number of cards, and those that wait for an expensive decode must not be all of them. */
const MAX_WAITING = 24;
/** Hashing a larger file costs more than a cached banner saves, and no card is this large. */
const MAX_HASHED_BYTES = 2.5 * MIB;

/** Releases the caller's render permit until `waiting`, a job in a decoder process, settles. */
export type ReleasePermit = <T>(waiting: Promise<T>) => Promise<T>;

export interface LoadContext {
  /** The decoder pool runs one expensive job per host at a time. */
  host: string;
  releasePermit: ReleasePermit;
}

/** Decodes a potentially slow file in a decoder process. Other files are decoded in this process, on demand. */
export class ImageLoader {
  private readonly pool: DecoderPool;
  private readonly maxPixels: number;

  constructor(limits: DecoderLimits) {
    this.pool = new DecoderPool(limits, MAX_WAITING);
    this.maxPixels = limits.maxPixels;
  }

  async load(file: Uint8Array, bounds: ImageBounds, { host, releasePermit }: LoadContext): Promise<ImageSource> {
    const bytes = toBuffer(file);
    const hash = bytes.length > MAX_HASHED_BYTES ? randomUUID() : hashBytes(bytes);
    const format = detectFormat(bytes);
    if (hasQuickHeader(bytes, format)) {
      const metadata =
        (format === 'jpeg' && readBaselineJpegHeader(bytes)) || (await readHeader(bytes, this.maxPixels));
      if (hasQuickPixels(metadata)) return { ...createFileSource(bytes, metadata, this.maxPixels), hash };
    }
    const raster = await releasePermit(this.pool.decode(host, { kind: 'image', bytes, format, bounds }));
    return { ...createRasterSource(raster), hash };
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}
