import type { Raster } from '../raster.ts';

/** Compression noise stays within this difference of a channel. */
const TOLERANCE = 8;
/** The fraction of each edge that is ignored, so that an empty frame is blank too. */
const MARGIN = 0.02;
const MAX_NEUTRAL_CHROMA = 24;

/** `empty` is transparent, white, gray or black. `solid` is any other single color. */
export type BlankKind = 'empty' | 'solid';

/** Null if the image has content. */
export function detectBlank({ data, width, height, channels }: Raster): BlankKind | null {
  const center = ((height >> 1) * width + (width >> 1)) * channels;
  const isTransparent = (offset: number) => channels === 4 && data[offset + 3]! <= TOLERANCE;
  const matchesCenter = (offset: number) => {
    if (isTransparent(offset) && isTransparent(center)) return true;
    for (let channel = 0; channel < channels; channel++) {
      if (Math.abs(data[offset + channel]! - data[center + channel]!) > TOLERANCE) return false;
    }
    return true;
  };
  const [left, top] = [Math.round(width * MARGIN), Math.round(height * MARGIN)];
  // The coarse pass returns early for an image with a wide plain margin.
  for (const step of [32, 2]) {
    for (let y = top; y < height - top; y += step) {
      for (let x = left; x < width - left; x += step) if (!matchesCenter((y * width + x) * channels)) return null;
    }
  }
  const rgb = data.subarray(center, center + 3);
  return isTransparent(center) || Math.max(...rgb) - Math.min(...rgb) <= MAX_NEUTRAL_CHROMA ? 'empty' : 'solid';
}
