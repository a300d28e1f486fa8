import type { Metadata } from 'sharp';
import type { Size } from '../raster.ts';

/** The part of sharp's metadata that decoding needs. */
export type ImageHeader = Pick<
  Metadata,
  'format' | 'autoOrient' | 'orientation' | 'isProgressive' | 'space' | 'icc' | 'xmp'
>;

const MAX_SEGMENTS = 32;
const MARKERS = { baselineFrame: 0xffc0, scan: 0xffda, exifOrXmp: 0xffe1, icc: 0xffe2 };
/** Application segments, comments, and Huffman, quantization and restart definitions. */
const isSkippable = (marker: number) => marker >> 4 === 0xffe || [0xfffe, 0xffc4, 0xffdb, 0xffdd].includes(marker);

/**
 * Reads the header of a well-formed, three-channel, single-scan JPEG, and returns undefined for any other.
 * A call to sharp's `metadata()` would be 4% of a card's CPU time.
 */
export function readBaselineJpegHeader(jpeg: Buffer): ImageHeader | undefined {
  const header: Omit<ImageHeader, 'autoOrient'> = { format: 'jpeg', isProgressive: false, space: 'srgb' };
  let size: Size | undefined;
  for (let offset = 2, count = 0; count < MAX_SEGMENTS && offset + 10 <= jpeg.length; count++) {
    const marker = jpeg.readUInt16BE(offset);
    const end = offset + 2 + jpeg.readUInt16BE(offset + 2);
    const segment = jpeg.subarray(offset + 4, end);
    // A first scan that lacks a channel can be followed by any number of others, as in a progressive file.
    if (marker === MARKERS.scan)
      return segment[0] === 3 && size?.width && size.height ? { ...header, autoOrient: size } : undefined;
    if (marker === MARKERS.baselineFrame && !size && segment[5] === 3)
      size = { width: segment.readUInt16BE(3), height: segment.readUInt16BE(1) };
    else if (!isSkippable(marker)) return undefined;
    const identifier = segment.toString('latin1', 0, 4);
    if (marker === MARKERS.icc && identifier === 'ICC_') header.icc ??= segment;
    else if (marker === MARKERS.exifOrXmp && identifier === 'http') header.xmp ??= segment;
    else if (marker === MARKERS.icc || (marker === MARKERS.exifOrXmp && canHaveOrientation(segment))) return undefined;
    offset = end;
  }
  return undefined;
}

/** Whether EXIF data contains an Orientation entry (tag 0x112, one SHORT) of 2 to 8, in either byte order. */
function canHaveOrientation(exif: Buffer): boolean {
  return /0112000300000001000[2-8]|12010300010000000[2-8]/.test(exif.toString('hex'));
}
