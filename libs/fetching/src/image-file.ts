import { unescape } from 'node:querystring';
import { CardError, type ImageError } from '#contracts';
import { releaseIfUnshared } from '#rendering';
import type { Download } from './download.ts';
import { createHttpError } from './http-errors.ts';
import { HEADER_BYTES, isJpeg, type ImageHeader, readImageHeader } from './image-header.ts';

export const ACCEPT_IMAGES = 'image/jpeg,image/png,image/webp,image/*;q=0.8,*/*;q=0.5';

export interface ImageLimits {
  maxBytes: number;
  maxPixels: number;
  minSide: number;
}

export interface ImageFile extends ImageHeader {
  bytes: Buffer;
}

/** Null for a tracking pixel or a spacer, which counts as no image instead of as a failed one. */
export type ImageOutcome = ImageFile | ImageError | null;

export const isImageFile = (outcome: ImageOutcome): outcome is ImageFile => outcome !== null && 'bytes' in outcome;

/** Rethrows anything but a `CardError`. */
export function toImageError(error: unknown): ImageError {
  if (error instanceof CardError) return error.toJSON();
  throw error;
}

/** Stops reading as soon as the file can be rejected. `chunks` were read already, and this call may free them. */
export async function readImage(download: Download, limits: ImageLimits, chunks: Buffer[] = []): Promise<ImageOutcome> {
  if (!download.ok) return createHttpError(download).toJSON();
  if (Number(download.headers['content-length']) > limits.maxBytes) return createByteLimitError(limits);
  await download.readInto(chunks, Math.min(HEADER_BYTES, limits.maxBytes));
  const start = Buffer.concat(chunks, Math.min(download.size, 4 * HEADER_BYTES));
  const earlyHeader = readImageHeader(start);
  if (earlyHeader || !isJpeg(start)) {
    const outcome = validateImage(start, earlyHeader, limits);
    if (!isImageFile(outcome)) return outcome;
  }

  if (!(await download.readInto(chunks, limits.maxBytes))) return createByteLimitError(limits);
  const bytes = Buffer.concat(chunks);
  chunks.splice(0).forEach(releaseIfUnshared);
  const outcome = validateImage(bytes, earlyHeader ?? readImageHeader(bytes), limits);
  if (isImageFile(outcome)) download.retain();
  return outcome;
}

/** Decodes a `data:` URL, with the same limits as a download. */
export function readDataUrl(url: string, limits: ImageLimits): ImageOutcome {
  const commaIndex = url.indexOf(',');
  const payload = unescape(url.slice(commaIndex + 1));
  const bytes = Buffer.from(payload, /;base64$/i.test(url.slice(0, commaIndex)) ? 'base64' : 'utf8');
  if (bytes.length > limits.maxBytes) return createByteLimitError(limits);
  return validateImage(bytes, readImageHeader(bytes), limits);
}

function createByteLimitError({ maxBytes }: ImageLimits): ImageError {
  return { code: 'image_too_large', message: `The image exceeds the limit of ${maxBytes} bytes.` };
}

function validateImage(bytes: Buffer, header: ImageHeader | undefined, limits: ImageLimits): ImageOutcome {
  if (!header)
    return {
      code: 'unsupported_image',
      message: 'The response is not a JPEG, PNG, WebP, GIF, AVIF, SVG, BMP or ICO file.',
    };
  const { width, height, vector } = header;
  if (width === null || height === null) return { ...header, bytes };
  if (Math.min(width, height) < (vector ? 2 : limits.minSide)) return null;
  if (vector || width * height <= limits.maxPixels) return { ...header, bytes };
  return {
    code: 'image_too_large',
    message: `The image is ${width}×${height}, above the limit of ${limits.maxPixels} pixels.`,
  };
}
