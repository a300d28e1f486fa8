import type { ImageError } from '#contracts';

const MAX_DETAIL_LENGTH = 160;

/** The source image cannot be decoded, so the card is rendered without it. The message is shown to callers. */
export class ImageDecodeError extends Error {
  override readonly name = 'ImageDecodeError';
  readonly code: ImageError['code'];

  constructor(code: ImageError['code'], message: string) {
    super(message);
    this.code = code;
  }

  toJSON(): ImageError {
    return { code: this.code, message: this.message };
  }
}

export const createUnsupportedFormatError = () =>
  new ImageDecodeError('unsupported_image', 'The image is not a JPEG, PNG, WebP, GIF, AVIF, SVG, BMP or ICO file.');

/** Classifies an error of sharp, jimp or PDFium. They report the cause only in `message`. */
export function toImageDecodeError(error: Error): ImageDecodeError {
  if (error instanceof ImageDecodeError) return error;
  if (/pixel limit|maximum resolution/.test(error.message))
    return new ImageDecodeError('image_too_large', 'The image exceeds LINKCARD_MAX_PICTURE_PIXELS.');
  if (/unsupported image format|compression format/.test(error.message)) return createUnsupportedFormatError();
  const detail = error.message.split('\n', 1)[0]!.slice(0, MAX_DETAIL_LENGTH);
  return new ImageDecodeError('corrupt_image', `The image is corrupt (${detail}).`);
}
