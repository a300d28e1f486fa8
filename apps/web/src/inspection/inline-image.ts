import type { EncodedImage, InlineImage } from '#contracts';

export function toInlineImage({ format, width, height, bytes }: EncodedImage): InlineImage {
  return { format, width, height, base64: Buffer.from(bytes).toString('base64') };
}
