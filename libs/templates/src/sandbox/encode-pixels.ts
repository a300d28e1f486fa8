import type { EncodedImage, Format } from '#contracts';
import { encodeCard } from '../../../rendering/src/encode.ts';
import { release } from '../../../rendering/src/memory.ts';

/** Encodes RGBA pixels, and frees them. For JPEG they must be opaque. */
export function encodePixels(data: Buffer, width: number, height: number, format: Format): Promise<EncodedImage> {
  const keepsAlpha = format !== 'jpeg' && !isOpaque(data);
  return encodeCard({ data, width, height, channels: 4 }, format, keepsAlpha).finally(() => release({ data }));
}

function isOpaque(pixels: Buffer): boolean {
  for (let offset = 3; offset < pixels.length; offset += 4) if (pixels[offset] !== 255) return false;
  return true;
}
