import { release } from '../memory.ts';
import { allocateRaster, type Raster, toDataView } from '../raster.ts';

const EVEN_BYTES = 0x00ff00ff;
const ROUNDING = 0x00020002;

/** Averages each 2×2 block of an RGB raster with even sides, and frees it. */
export function halveRaster(source: Raster): Raster {
  const target = allocateRaster({ width: source.width / 2, height: source.height / 2 });
  const [sourceView, sourceRowBytes] = [toDataView(source.data), source.width * 3];
  for (let row = 0; row < target.height; row++)
    halveRow(sourceView, 2 * row * sourceRowBytes, sourceRowBytes, target.data, row * target.width * 3);
  release(source);
  return target;
}

/** Sums red and blue in the two halves of one word. */
function halveRow(source: DataView, from: number, rowBytes: number, target: Uint8Array, to: number): void {
  for (const end = from + rowBytes; from < end; from += 6, to += 3) {
    // The right pixels are read one byte early, so that no read passes the end of the raster.
    const topLeft = source.getInt32(from, true);
    const topRight = source.getInt32(from + 2, true) >> 8;
    const bottomLeft = source.getInt32(from + rowBytes, true);
    const bottomRight = source.getInt32(from + rowBytes + 2, true) >> 8;
    const redAndBlue =
      (topLeft & EVEN_BYTES) +
      (topRight & EVEN_BYTES) +
      (bottomLeft & EVEN_BYTES) +
      (bottomRight & EVEN_BYTES) +
      ROUNDING;
    const green = (topLeft & 0xff00) + (topRight & 0xff00) + (bottomLeft & 0xff00) + (bottomRight & 0xff00) + 0x200;
    target[to] = redAndBlue >> 2;
    target[to + 1] = green >> 10;
    target[to + 2] = redAndBlue >> 18;
  }
}
