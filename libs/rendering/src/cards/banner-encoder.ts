import { LRUCache } from 'lru-cache';
import { MIB } from '#config';
import { encodeJpeg, MCU_SIZE, stackJpegs } from '../codecs/jpeg.ts';
import { type Raster, sliceRows } from '../raster.ts';

interface EncodedBanner {
  /** The whole rows of minimum coded units. */
  jpeg: Buffer;
  /** The RGB rows below those, which are encoded with the text panel. */
  remainder: Uint8Array;
}

/**
 * Encodes a JPEG card's banner separately from its text panel, and caches it. Another theme of the card, or another
 * page with the same image, then neither decodes nor encodes that image.
 */
export class BannerEncoder {
  readonly #cache = new LRUCache<string, EncodedBanner>({
    maxSize: 8 * MIB,
    sizeCalculation: ({ jpeg, remainder }) => jpeg.length + remainder.length,
  });

  /**
   * `canvas` has the text panel from row `bannerHeight` on. `drawBanner` fills the rows above it, and resolves to
   * whether they depend on `key` alone.
   */
  async encode(canvas: Raster, bannerHeight: number, key: string, drawBanner: () => Promise<boolean>): Promise<Buffer> {
    const splitRow = bannerHeight - (bannerHeight % MCU_SIZE);
    if (2 * splitRow < canvas.height) return drawBanner().then(() => encodeJpeg(canvas));
    const remainder = sliceRows(canvas, splitRow, bannerHeight).data;
    let banner = this.#cache.get(key);
    if (banner) remainder.set(banner.remainder);
    else {
      const isReusable = await drawBanner();
      banner = { jpeg: await encodeJpeg(sliceRows(canvas, 0, splitRow)), remainder: new Uint8Array(remainder) };
      if (isReusable) this.#cache.set(key, banner);
    }
    return stackJpegs(banner.jpeg, await encodeJpeg(sliceRows(canvas, splitRow)));
  }
}
