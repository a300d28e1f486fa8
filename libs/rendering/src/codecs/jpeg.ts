// libjpeg-turbo, called directly, takes half the CPU time of a libvips pipeline around the same codec.
import turbo from '@julusian/jpeg-turbo';
import { JPEG_QUALITY } from '#contracts';
import { release } from '../memory.ts';
import { allocateRaster, type Raster, type Size, toBuffer } from '../raster.ts';

/** The side of a minimum coded unit with 4:2:0 subsampling. */
export const MCU_SIZE = 16;
const MARKERS = { frame: 0xffc0, restart: 0xffd0, scan: 0xffda, restartInterval: 0xffdd, xmp: 0xffe1, jfif: 0xffe0 };
const XMP_IDENTIFIER = 'http://ns.adobe.com/xap/1.0/\0';

/** Applies no orientation and no color profile. Rejects on any warning. `size` comes from the file's header. */
export async function decodeJpeg(jpeg: Uint8Array, size: Size): Promise<Raster> {
  const raster = allocateRaster(size);
  const decoded = await turbo.decompress(toBuffer(jpeg), toBuffer(raster.data), { format: turbo.FORMAT_RGB });
  // The raster would otherwise contain uninitialized memory.
  if (decoded.width !== size.width || decoded.height !== size.height)
    throw new Error(`The JPEG is ${decoded.width}×${decoded.height}. Expected ${size.width}×${size.height}.`);
  return raster;
}

/** A baseline JPEG with the standard Huffman tables. An alpha channel is ignored. */
export async function encodeJpeg({ data, width, height, channels }: Raster): Promise<Buffer> {
  const format = channels === 4 ? turbo.FORMAT_RGBX : turbo.FORMAT_RGB;
  const options = { format, width, height, quality: JPEG_QUALITY, subsampling: turbo.SAMP_420 };
  const output = Buffer.allocUnsafeSlow(turbo.bufferSize(options));
  const jpeg = Buffer.from(await turbo.compress(toBuffer(data), output, options));
  release({ data: output });
  return jpeg;
}

/**
 * Stacks two results of `encodeJpeg` without decoding them, as the two restart intervals of one scan.
 * They have the same width. The height of `upper` is a multiple of MCU_SIZE, and at least that of `lower`.
 */
export function stackJpegs(upper: Buffer, lower: Buffer): Buffer {
  const heightOffset = findSegment(upper, MARKERS.frame).start + 5;
  const [height, width] = [upper.readUInt16BE(heightOffset), upper.readUInt16BE(heightOffset + 2)];
  const scanOffset = findSegment(upper, MARKERS.scan).start;
  const stacked = Buffer.concat([
    upper.subarray(0, scanOffset),
    createSegment(MARKERS.restartInterval, toUint16(Math.ceil(width / MCU_SIZE) * (height / MCU_SIZE))),
    upper.subarray(scanOffset, -2),
    toUint16(MARKERS.restart),
    lower.subarray(findSegment(lower, MARKERS.scan).end),
  ]);
  stacked.writeUInt16BE(height + lower.readUInt16BE(heightOffset), heightOffset);
  return stacked;
}

/** `jpeg` is a result of `encodeJpeg` or `stackJpegs`. */
export function addJpegXmp(jpeg: Buffer, xmp: string): Buffer {
  const { end } = findSegment(jpeg, MARKERS.jfif);
  const segment = createSegment(MARKERS.xmp, Buffer.from(XMP_IDENTIFIER + xmp));
  return Buffer.concat([jpeg.subarray(0, end), segment, jpeg.subarray(end)]);
}

function findSegment(jpeg: Buffer, marker: number, start = 2): { start: number; end: number } {
  const end = start + 2 + jpeg.readUInt16BE(start + 2);
  return jpeg.readUInt16BE(start) === marker ? { start, end } : findSegment(jpeg, marker, end);
}

function createSegment(marker: number, content: Buffer): Buffer {
  return Buffer.concat([toUint16(marker), toUint16(content.length + 2), content]);
}

function toUint16(value: number): Buffer {
  return Buffer.from([value >> 8, value & 255]);
}
