import { createUnsupportedFormatError } from './image-decode.error.ts';

const SIGNATURES = Object.entries({
  jpeg: /^ffd8ff/,
  png: /^89504e470d0a1a0a/,
  gif: /^474946383[79]61/,
  webp: /^52494646.{8}57454250/,
  avif: /^.{8}66747970/,
  bmp: /^424d/,
  ico: /^00000[12]00/,
  svg: /^(efbbbf)?(20|09|0a|0d)*3c/,
}) as [ImageFormat, RegExp][];

export type ImageFormat = 'jpeg' | 'png' | 'gif' | 'webp' | 'avif' | 'bmp' | 'ico' | 'svg';

/** Uses the signature only, so that no decoder receives a file of another format. */
export function detectFormat(bytes: Buffer): ImageFormat {
  const start = bytes.toString('hex', 0, 256);
  const format = SIGNATURES.find(([, signature]) => signature.test(start))?.[0];
  if (!format) throw createUnsupportedFormatError();
  return format;
}
