import type { EncodedImage, ImageError, Preview, RenderOptions } from '#contracts';
import type { ImageColors } from './images/image-colors.ts';

export interface RenderRequest {
  preview: Preview;
  renderOptions: RenderOptions;
  sourceImage: Uint8Array | null;
  icon: Uint8Array | null;
}

export interface RenderResult {
  /** Null for the `none` layout, and for the `picture` layout without a source image. */
  image: EncodedImage | null;
  /** A PNG of at most 64 pixels a side. */
  icon: EncodedImage | null;
  /** `sourceImage` could not be decoded, for the reason in `imageError`. */
  pictureFailed: boolean;
  imageError?: ImageError;
  /** Set when `sourceImage` was decoded. */
  imageColors?: ImageColors;
  /** `sourceImage` is transparent, white, gray or black, so the page counts as having no image. */
  isImageEmpty?: boolean;
}
