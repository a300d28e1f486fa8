import { deflateRawSync } from 'node:zlib';
import { imageSize } from 'image-size';

const SUPPORTED_TYPES = new Set(['jpg', 'png', 'webp', 'gif', 'avif', 'svg', 'bmp', 'ico']);
export const HEADER_BYTES = 16 * 1024;
/** A JPEG's dimensions follow its metadata, which can be several megabytes long. */
const JPEG_HEADER_BYTES = 4 * 2 ** 20;
const SAMPLE_BYTES = 4096;
const END_OF_JPEG = Buffer.from([0xff, 0xd9]);

export interface ImageHeader {
  /** After EXIF rotation. Null for an SVG that declares no size. */
  width: number | null;
  height: number | null;
  vector: boolean;
}

export function isJpeg(start: Buffer): boolean {
  return start[0] === 0xff && start[1] === 0xd8;
}

/** Undefined unless `start` is the beginning of an image in a supported format. */
export function readImageHeader(start: Buffer): ImageHeader | undefined {
  // Error pages often have status 200, and often contain an inline SVG.
  if (/^\s*<(!doctype )?html/i.test(start.toString('utf8', 0, 256))) return undefined;
  try {
    const { type, width, height, orientation } = imageSize(start.subarray(0, getHeaderLength(start)));
    if (!SUPPORTED_TYPES.has(type ?? '')) return undefined;
    const isRotated = (orientation ?? 1) >= 5;
    return { width: isRotated ? height : width, height: isRotated ? width : height, vector: type === 'svg' };
  } catch {
    const text = start.toString('utf8', 0, HEADER_BYTES).trimStart();
    const isSvg = text.startsWith('<') && /<svg[\s>]/.test(text) && !/<(!doctype )?html/i.test(text);
    return isSvg ? { width: null, height: null, vector: true } : undefined;
  }
}

function getHeaderLength(start: Buffer): number {
  return isJpeg(start) ? JPEG_HEADER_BYTES : HEADER_BYTES;
}

/** Whether a JPEG, PNG or WebP file lacks its end marker or declared length. It decodes no pixels. */
export function isTruncated(file: Buffer): boolean {
  if (isJpeg(file)) return file.lastIndexOf(END_OF_JPEG) < findJpegMetadataEnd(file);
  const signature = file.toString('latin1', 0, 4);
  if (signature === '\x89PNG') return file.lastIndexOf('IEND') < 0;
  return signature === 'RIFF' && file.readUInt32LE(4) + 8 > file.length;
}

/** The encoded data of a blank image is very short, or repeats itself. Only decoding can confirm that it is blank. */
export function canBeBlank(file: Buffer): boolean {
  const data = isJpeg(file) ? file.subarray(findJpegMetadataEnd(file)) : file;
  if (data.length <= SAMPLE_BYTES) return true;
  return deflateRawSync(data.subarray(data.length >> 1).subarray(0, SAMPLE_BYTES / 2)).length < SAMPLE_BYTES / 8;
}

/** The metadata may contain a thumbnail with its own end marker. */
function findJpegMetadataEnd(jpeg: Buffer): number {
  let offset = 2;
  for (
    let segments = 0;
    segments < 1000 && offset + 4 <= jpeg.length && jpeg.readUInt16BE(offset) >> 4 === 0xffe;
    segments++
  ) {
    offset += 2 + jpeg.readUInt16BE(offset + 2);
  }
  return offset;
}
