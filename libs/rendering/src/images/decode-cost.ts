import { imageSize } from 'image-size';
import { MIB } from '#config';
import type { ImageFormat } from './formats.ts';
import { type ImageHeader, readBaselineJpegHeader } from './jpeg-header.ts';

// A cost is in pixels of a baseline JPEG that take the same time.
const MAX_IN_PROCESS_COST = 4_400_000;
const MAX_IN_PROCESS_BYTES = MIB;
const MAX_ORDINARY_COST = 16_000_000;
const MAX_SCANS = 16;
const MAX_COMPRESSED_METADATA_BYTES = 32 * 1024;
const MAX_HEADER_BYTES = 256 * 1024;
const MAX_SIMPLE_SVG_BYTES = 64 * 1024;
const SIMPLE_SVG_COST = 2_000_000;
/** The features with which a small SVG can take long to draw. */
const EXPENSIVE_SVG_FEATURE = /filter|pattern|marker|mask|dasharray|href|entity|encoding="(?!utf-8)/i;
const START_OF_SCAN = Buffer.from([0xff, 0xda]);

/** Whether parsing the header has a low worst-case time and memory. */
export function hasQuickHeader(bytes: Buffer, format: ImageFormat): boolean {
  return (
    bytes.length <= MAX_IN_PROCESS_BYTES && /jpeg|png|gif|webp/.test(format) && hasOrdinaryStructure(bytes, format)
  );
}

/** Whether the header guarantees a decode that takes about as long as a few cards. */
export function hasQuickPixels({ format, autoOrient, isProgressive, space }: ImageHeader): boolean {
  const formatWeight = format === 'jpeg' && !isProgressive ? 1 : 2;
  const needsConversion = (space !== 'srgb' && space !== 'b-w') || (format === 'png' && isProgressive);
  return autoOrient.width * autoOrient.height * formatWeight * (needsConversion ? 4 : 1) <= MAX_IN_PROCESS_COST;
}

/** Infinity for a file that may take seconds. It only orders jobs, so a false header gains no more than a position. */
export function estimateDecodeCost(bytes: Buffer, format: ImageFormat): number {
  if (format === 'svg') {
    const isSimple = bytes.length <= MAX_SIMPLE_SVG_BYTES && !EXPENSIVE_SVG_FEATURE.test(bytes.toString('latin1'));
    return isSimple ? SIMPLE_SVG_COST : Infinity;
  }
  const isBaselineJpeg = format === 'jpeg' && readBaselineJpegHeader(bytes) !== undefined;
  const cost = readPixelCount(bytes) * (isBaselineJpeg ? 1 : 3);
  return cost <= MAX_ORDINARY_COST && hasOrdinaryStructure(bytes, format) ? cost : Infinity;
}

function readPixelCount(bytes: Buffer): number {
  try {
    const { width, height } = imageSize(bytes.subarray(0, MAX_HEADER_BYTES));
    return width * height;
  } catch {
    return Infinity;
  }
}

function hasOrdinaryStructure(bytes: Buffer, format: ImageFormat): boolean {
  return format === 'jpeg' ? hasFewScans(bytes) : format !== 'png' || hasSmallCompressedMetadata(bytes);
}

/** Each scan of a progressive JPEG is a pass over all pixels, and can be only a few bytes long. */
function hasFewScans(jpeg: Buffer): boolean {
  for (let scans = 0, offset = 0; scans <= MAX_SCANS; scans++) {
    offset = jpeg.indexOf(START_OF_SCAN, offset + 1);
    if (offset < 0) return true;
  }
  return false;
}

/** libvips inflates a PNG's text and ICC chunks with its header, to up to 1,000 times their size. */
function hasSmallCompressedMetadata(png: Buffer): boolean {
  let compressedBytes = 0;
  for (let offset = 8, chunks = 0; offset + 8 <= png.length; offset += png.readUInt32BE(offset) + 12) {
    if (/zTXt|iTXt|iCCP/.test(png.toString('latin1', offset + 4, offset + 8)))
      compressedBytes += png.readUInt32BE(offset);
    if (++chunks > 1000 || compressedBytes > MAX_COMPRESSED_METADATA_BYTES) return false;
  }
  return true;
}
