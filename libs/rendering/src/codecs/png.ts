// libvips offers no filter, which doubles the size of a photo, or a search of all filters, which costs more than zlib.
import { crc32 } from 'node:zlib';
import sharp from 'sharp';
import { release } from '../memory.ts';
import { type Raster, toBuffer, toDataView } from '../raster.ts';

const COLOR_TYPES = { 3: 2, 4: 6 };
/** The positions of the IHDR chunk's fields in a file. */
const IHDR_OFFSETS = { type: 12, width: 16, height: 20, colorType: 25, crc: 29 };
const UP_FILTER = 2;
/** libvips and libpng allocate several copies of a row. Each strip costs one unfiltered row, about 0.2% of a card. */
const MIN_STRIP_HEIGHT = 60;
const HIGH_BITS = 0x80808080 | 0;

/**
 * libvips's zlib-ng is faster than `node:zlib`, so it compresses each strip of filtered rows as one unfiltered row of
 * gray pixels. That file differs from the raster's own only in its header.
 */
export async function encodePng(raster: Raster, xmp: string): Promise<Buffer> {
  const stripCount = getStripCount(raster.height);
  const rows = filterRows(raster, stripCount);
  const { data } = await sharp(rows, { raw: { width: rows.length / stripCount, height: stripCount, channels: 1 } })
    .toColourspace('b-w')
    .withXmp(xmp)
    .png({ compressionLevel: 2, adaptiveFiltering: false })
    .toUint8Array();
  release({ data: rows });
  return replaceHeader(toBuffer(data), raster);
}

function replaceHeader(png: Buffer, { width, height, channels }: Raster): Buffer {
  png.writeUInt32BE(width, IHDR_OFFSETS.width);
  png.writeUInt32BE(height, IHDR_OFFSETS.height);
  png.writeUInt8(COLOR_TYPES[channels], IHDR_OFFSETS.colorType);
  png.writeUInt32BE(crc32(png.subarray(IHDR_OFFSETS.type, IHDR_OFFSETS.crc)), IHDR_OFFSETS.crc);
  return png;
}

/** Strips have equal heights. */
function getStripCount(height: number): number {
  let stripCount = Math.max(1, Math.floor(height / MIN_STRIP_HEIGHT));
  while (height % stripCount !== 0) stripCount--;
  return stripCount;
}

/** Subtracts the previous row from each row, except a strip's first, whose filter type libvips writes. */
function filterRows({ data, width, height, channels }: Raster, stripCount: number): Buffer {
  const rowBytes = width * channels;
  const filtered = Buffer.allocUnsafeSlow((rowBytes + 1) * height - stripCount);
  const [source, target] = [toDataView(data), toDataView(filtered)];
  for (let row = 0, offset = 0; row < height; row++, offset += rowBytes) {
    if (row % (height / stripCount) === 0) filtered.set(data.subarray(row * rowBytes, (row + 1) * rowBytes), offset);
    else {
      filtered[offset++] = UP_FILTER;
      subtractRow(source, row * rowBytes, target, offset, rowBytes);
    }
  }
  return filtered;
}

/** Four bytes at a time. A row has at least four bytes. */
function subtractRow(source: DataView, from: number, target: DataView, to: number, rowBytes: number): void {
  for (let next = 0; next < rowBytes; next += 4) {
    const offset = Math.min(next, rowBytes - 4);
    const current = source.getInt32(from + offset, true);
    const above = source.getInt32(from + offset - rowBytes, true);
    // The high bits are subtracted separately, so that no borrow crosses into the next byte.
    const difference = ((current | HIGH_BITS) - (above & ~HIGH_BITS)) ^ ((current ^ ~above) & HIGH_BITS);
    target.setInt32(to + offset, difference, true);
  }
}
