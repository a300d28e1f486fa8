import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { EncodedImage } from '#contracts';
import { encodeImage } from '../encode.ts';
import type { DecoderLimits } from './decoder-protocol.ts';
import { ImageDecodeError } from './image-decode.error.ts';
import { ImageLoader, type LoadContext } from './image-loader.ts';
import { wrapDecodeError, fitInside } from './image-source.ts';

const BOUNDS = { width: 64, height: 64 };
const MIN_SIDE = 8;
const MAX_PIXELS = 2048 * 2048;
/** The icon is optional, so it gets only this fraction of the image's decode timeout. */
const TIMEOUT_FRACTION = 0.2;
const RETRY_MS = 60_000;

/** Converts a site's icon to a small PNG, with a cache by content hash. */
export class IconProcessor {
  /** Has separate decoder processes, so that an icon never waits for a slow image. */
  private readonly imageLoader: ImageLoader;
  private readonly cache = new LRUCache<string, { icon: EncodedImage | null }>({
    maxSize: 4 * 2 ** 20,
    sizeCalculation: ({ icon }) => 1024 + (icon?.bytes.length ?? 0),
  });

  constructor({ maxPixels, decodeMs, decodeBytes }: DecoderLimits) {
    this.imageLoader = new ImageLoader({
      maxPixels: Math.min(maxPixels, MAX_PIXELS),
      decodeMs: decodeMs * TIMEOUT_FRACTION,
      decodeBytes,
    });
  }

  /** Null if `file` cannot be decoded or is too small. */
  async prepare(file: Uint8Array, origin: LoadContext): Promise<EncodedImage | null> {
    const key = hash('sha256', file);
    const cached = this.cache.get(key);
    if (cached) return cached.icon;
    const icon = await this.resize(file, origin);
    this.cache.set(key, { icon }, icon ? {} : { ttl: RETRY_MS });
    return icon;
  }

  close(): Promise<void> {
    return this.imageLoader.close();
  }

  private async resize(file: Uint8Array, origin: LoadContext): Promise<EncodedImage | null> {
    try {
      const source = await this.imageLoader.load(file, BOUNDS, origin);
      if (Math.min(source.width, source.height) < MIN_SIDE) return null;
      return await wrapDecodeError(encodeImage(source.open('error').resize(fitInside(BOUNDS)), 'png'));
    } catch (error) {
      if (error instanceof ImageDecodeError) return null;
      throw error;
    }
  }
}
