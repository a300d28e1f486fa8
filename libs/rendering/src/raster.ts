import sharp, { type Sharp } from 'sharp';
import { release } from './memory.ts';

// Each image is decoded once, so the cache only costs memory. Parallel cards scale better than threads within a card.
sharp.cache(false);
sharp.concurrency(1);

export interface Size {
  width: number;
  height: number;
}

export interface Region extends Size {
  left: number;
  top: number;
}

/** Rows of 8-bit sRGB pixels, with or without alpha. */
export interface Raster extends Size {
  data: Uint8Array;
  channels: 3 | 4;
  /** `data` belongs to another raster, so `release` keeps it. */
  isBorrowed?: boolean;
}

export async function toRaster(pipeline: Sharp): Promise<Raster> {
  const { data, info } = await pipeline.toColourspace('srgb').raw().toBuffer({ resolveWithObject: true });
  return { data, width: info.width, height: info.height, channels: info.channels === 4 ? 4 : 3 };
}

export function fromRaster({ data, width, height, channels }: Raster): Sharp {
  return sharp(data, { raw: { width, height, channels } });
}

/** An RGB raster whose pixels are uninitialized. */
export function allocateRaster({ width, height }: Size): Raster {
  return { data: Buffer.allocUnsafeSlow(width * height * 3), width, height, channels: 3 };
}

/** Shares the memory of `raster`. */
export function sliceRows(raster: Raster, start: number, end = raster.height): Raster {
  const rowBytes = raster.width * raster.channels;
  return { ...raster, height: end - start, data: raster.data.subarray(start * rowBytes, end * rowBytes) };
}

export const toBuffer = ({ buffer, byteOffset, length }: Uint8Array) => Buffer.from(buffer, byteOffset, length);
export const toDataView = ({ buffer, byteOffset, length }: Uint8Array) => new DataView(buffer, byteOffset, length);

/** Copies into an RGB canvas without alpha, and frees the source. The target's left and width are multiples of 4. */
export function paste(canvas: Raster, target: Region, source: Raster, from = { left: 0, top: 0 }): void {
  const getSourceOffset = (row: number) => ((from.top + row) * source.width + from.left) * source.channels;
  const getTargetOffset = (row: number) => ((target.top + row) * canvas.width + target.left) * 3;
  if (source.channels === 3) {
    const wholeRows = target.width === canvas.width && target.width === source.width;
    const rows = wholeRows ? target.height : 1;
    for (let row = 0; row < target.height; row += rows) {
      canvas.data.set(
        source.data.subarray(getSourceOffset(row), getSourceOffset(row) + rows * target.width * 3),
        getTargetOffset(row),
      );
    }
  } else {
    const [rgba, rgb] = [toWords(source), toWords(canvas)];
    for (let row = 0; row < target.height; row++)
      packRow(rgba, getSourceOffset(row) >> 2, rgb, getTargetOffset(row) >> 2, target.width);
  }
  release(source);
}

/** Converts to RGB in place. */
export function dropAlpha(raster: Raster): Raster {
  const { data, width, height, channels } = raster;
  if (channels === 3) return raster;
  const pixelCount = width * height;
  const packedCount = pixelCount - (pixelCount % 4);
  packRow(toWords(raster), 0, toWords(raster), 0, packedCount);
  for (let pixel = packedCount; pixel < pixelCount; pixel++) data.copyWithin(pixel * 3, pixel * 4, pixel * 4 + 3);
  return { data: data.subarray(0, pixelCount * 3), width, height, channels: 3 };
}

function toWords({ data }: Raster): Int32Array {
  return new Int32Array(data.buffer, data.byteOffset, data.length >> 2);
}

/** Packs four RGBA pixels into three little-endian words, at a quarter of the cost of a sharp call. */
function packRow(rgba: Int32Array, from: number, rgb: Int32Array, to: number, pixels: number): void {
  for (const end = from + pixels; from < end; from += 4, to += 3) {
    const second = rgba[from + 1]!;
    const third = rgba[from + 2]!;
    rgb[to] = (rgba[from]! & 0xffffff) | (second << 24);
    rgb[to + 1] = ((second >> 8) & 0xffff) | (third << 16);
    rgb[to + 2] = ((third >> 16) & 0xff) | (rgba[from + 3]! << 8);
  }
}
