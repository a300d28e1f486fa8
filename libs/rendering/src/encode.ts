import { hash } from 'node:crypto';
import type { Sharp } from 'sharp';
import { MIB } from '#config';
import { type EncodedImage, type Format, JPEG_QUALITY } from '#contracts';
import { addJpegXmp, encodeJpeg } from './codecs/jpeg.ts';
import { encodePng } from './codecs/png.ts';
import { CARD_XMP } from './images/own-card.ts';
import { dropAlpha, fromRaster, type Raster, type Size } from './raster.ts';

/** With its icon and text, an image must fit RabbitMQ's 16 MiB message. */
const MAX_IMAGE_BYTES = 15 * MIB;

const ENCODERS: Record<Format, (pipeline: Sharp) => Sharp> = {
  // Optimized Huffman tables would more than double the time, to save 1 to 2% of a photo's bytes.
  jpeg: (pipeline) => pipeline.jpeg({ quality: JPEG_QUALITY, optimiseCoding: false }),
  webp: (pipeline) => pipeline.webp({ quality: 80, effort: 2 }),
  png: (pipeline) => pipeline.png({ compressionLevel: 4, adaptiveFiltering: true }),
};
/** Row filters would take four times as long, and they enlarge flat colors and gradients. */
const encodeFlatPng = (pipeline: Sharp) => pipeline.png({ compressionLevel: 4, adaptiveFiltering: false });
/** Half the time of effort 2, for the same fidelity in up to a quarter more bytes. */
const encodePhotoWebp = (pipeline: Sharp) => pipeline.webp({ quality: 78, effort: 0 });
/** A prime, so that the samples do not line up in columns. */
const FLATNESS_STRIDE = 499;
const MIN_FLAT_SHARE = 0.7;

export const hashBytes = (bytes: Uint8Array) => hash('sha256', bytes).slice(0, 32);

export function toEncodedImage(bytes: Uint8Array, format: Format, { width, height }: Size): EncodedImage {
  return { hash: hashBytes(bytes), format, width, height, bytes };
}

/** Writes none of the source's metadata. */
export async function encodeImage(pipeline: Sharp, format: Format, encoder = ENCODERS[format]): Promise<EncodedImage> {
  // toUint8Array() copies. A long-lived libvips buffer would fragment the heap between the rasters.
  let { data, info } = await encoder(pipeline).toUint8Array();
  if (format === 'png' && data.length > MAX_IMAGE_BYTES)
    ({ data, info } = await pipeline.png({ palette: true, effort: 1 }).toUint8Array());
  return toEncodedImage(data, format, info);
}

/** Adds the marker that `isOwnCard` detects, and may overwrite `pixels`. JPEG ignores their alpha channel. */
export async function encodeCard(pixels: Raster, format: Format, keepsAlpha = false): Promise<EncodedImage> {
  if (format === 'jpeg') return toJpegCard(await encodeJpeg(pixels), pixels);
  const raster = keepsAlpha ? pixels : dropAlpha(pixels);
  const openPipeline = () => fromRaster(raster).withXmp(CARD_XMP);
  if (isFlat(raster)) return encodeImage(openPipeline(), format, format === 'png' ? encodeFlatPng : undefined);
  if (format === 'webp') return encodeImage(openPipeline(), format, encodePhotoWebp);
  const png = await encodePng(raster, CARD_XMP);
  return png.length > MAX_IMAGE_BYTES ? encodeImage(openPipeline(), format) : toEncodedImage(png, format, raster);
}

/** Whether most pixels equal their neighbor, as in text and gradients and not in a photo. */
function isFlat({ data, width, height, channels }: Raster): boolean {
  let [sampleCount, equalCount] = [0, 0];
  for (let offset = 0; offset < (width * height - 1) * channels; offset += FLATNESS_STRIDE * channels, sampleCount++) {
    if (data[offset] === data[offset + channels] && data[offset + 1] === data[offset + channels + 1]) equalCount++;
  }
  return equalCount >= MIN_FLAT_SHARE * sampleCount;
}

export function toJpegCard(jpeg: Buffer, size: Size): EncodedImage {
  return toEncodedImage(addJpegXmp(jpeg, CARD_XMP), 'jpeg', size);
}
