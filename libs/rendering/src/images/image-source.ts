import sharp, { type Metadata, type ResizeOptions, type Sharp } from 'sharp';
import { decodeJpeg } from '../codecs/jpeg.ts';
import { fromRaster, type Raster, type Size, toRaster } from '../raster.ts';
import { halveRaster } from './halve-raster.ts';
import { withHalfSizeFile, shouldDecodeAtHalfSize } from './half-size.ts';
import { toImageDecodeError } from './image-decode.error.ts';
import type { ImageHeader } from './jpeg-header.ts';

const MAX_COVER_PIXELS = 2400 * 4800;
/** Up to this size, a full decode and `halveRaster` cost less than libvips's decode at half size. */
const MAX_HALVED_PIXELS = 1_500_000;

/** An auto-oriented image whose decode time is known to be short. */
export interface ImageSource extends Size {
  /** The bytes, if the file is a JPEG. `open` then accepts the path of a copy. */
  jpeg?: Uint8Array;
  /** `jpeg` has three channels, and needs no rotation and no color conversion. */
  isPlainJpeg?: boolean;
  /** The pixels, if the file is decoded already. */
  raster?: Raster;
  /** The file's hash, or a random value for a large file. */
  hash?: string;
  xmp?: Buffer;
  open(failOn?: 'warning' | 'error', copyPath?: string): Sharp;
  /** Receives each raster that `decode` returns. */
  onDecode?: (raster: Raster) => void;
}

/** Warnings that some cameras and editors cause, and that affect no pixel. Any other means a corrupt file. */
const HARMLESS_WARNING = /\b\d{1,2} extraneous bytes before marker|Invalid SOS parameters/;

export function readHeader(bytes: Uint8Array, maxPixels: number): Promise<Metadata> {
  return wrapDecodeError(sharp(bytes, { limitInputPixels: maxPixels, failOn: 'error' }).metadata());
}

export function createFileSource(bytes: Uint8Array, metadata: ImageHeader, maxPixels: number): ImageSource {
  // Most profiles are sRGB, and converting sRGB to sRGB costs more than the decode.
  const ignoreIcc = metadata.icc?.includes('sRGB IEC61966') && metadata.space === 'srgb';
  const { width, height } = metadata.autoOrient;
  const isJpeg = metadata.format === 'jpeg';
  const isSrgb = metadata.icc ? ignoreIcc : metadata.space === 'srgb';
  return {
    width,
    height,
    jpeg: isJpeg ? bytes : undefined,
    // Only `open` rejects a file above maxPixels.
    isPlainJpeg: isJpeg && isSrgb && (metadata.orientation ?? 1) === 1 && width * height <= maxPixels,
    xmp: metadata.xmp,
    open: (failOn = 'warning', copyPath) =>
      sharp(copyPath ?? bytes, {
        failOn,
        autoOrient: true,
        limitInputPixels: maxPixels,
        ignoreIcc: ignoreIcc ?? false,
      }),
  };
}

export function createRasterSource(raster: Raster): ImageSource {
  return { width: raster.width, height: raster.height, raster, open: () => fromRaster(raster) };
}

export async function decode(source: ImageSource, resize: ResizeOptions): Promise<Raster> {
  const raster = await selectDecoder(source, resize)(source, resize);
  source.onDecode?.(raster);
  return raster;
}

function selectDecoder(source: ImageSource, resize: ResizeOptions) {
  const isSameSize = resize.withoutEnlargement
    ? source.width <= resize.width! && source.height <= resize.height!
    : source.width === resize.width && source.height === resize.height;
  if (source.raster && isSameSize) return borrowRaster;
  if (source.isPlainJpeg && isSameSize) return decodePlainJpeg;
  if (source.isPlainJpeg && shouldHalveRaster(source, resize)) return decodeAndHalve;
  return source.jpeg && shouldDecodeAtHalfSize(source, resize) ? decodeHalfSize : decodeFullSize;
}

function borrowRaster({ raster }: ImageSource): Promise<Raster> {
  return Promise.resolve({ ...raster!, isBorrowed: true });
}

function decodePlainJpeg(source: ImageSource, resize: ResizeOptions): Promise<Raster> {
  // The other decoder distinguishes a harmless warning from a corrupt file.
  return decodeJpeg(source.jpeg!, source).catch(() => decodeFullSize(source, resize));
}

function shouldHalveRaster({ width, height }: Size, resize: ResizeOptions): boolean {
  const scales = [resize.width! / width, resize.height! / height];
  const isHalf = resize.fit === 'inside' ? Math.min(...scales) === 0.5 : scales.every((scale) => scale === 0.5);
  return isHalf && width % 2 === 0 && height % 2 === 0 && width * height <= MAX_HALVED_PIXELS;
}

function decodeAndHalve(source: ImageSource, resize: ResizeOptions): Promise<Raster> {
  return decodeJpeg(source.jpeg!, source).then(halveRaster, () => decodeFullSize(source, resize));
}

function decodeHalfSize(source: ImageSource, resize: ResizeOptions): Promise<Raster> {
  const readCopy = (path: string) => toRaster(source.open('warning', path).resize({ kernel: 'cubic', ...resize }));
  // The full-size decode distinguishes a corrupt file from a full temporary directory.
  return withHalfSizeFile(source.jpeg!, readCopy).catch(() => decodeFullSize(source, resize));
}

function decodeFullSize(source: ImageSource, resize: ResizeOptions): Promise<Raster> {
  // The linear kernel costs 10% less, with no visible difference from a factor of 2.
  const kernel = source.width >= 2 * (resize.width ?? Infinity) ? 'linear' : 'cubic';
  const attempt = (failOn: 'warning' | 'error') => toRaster(source.open(failOn).resize({ kernel, ...resize }));
  const retryIfHarmless = (error: Error) =>
    HARMLESS_WARNING.test(error.message) ? attempt('error') : Promise.reject(error);
  return wrapDecodeError(attempt('warning').catch(retryIfHarmless));
}

/** Shrinks to fit, and never enlarges. */
export function fitInside({ width, height }: Size): ResizeOptions {
  return { width, height, fit: 'inside', withoutEnlargement: true };
}

/** Scales the whole image to the smallest size that covers `bounds`, within MAX_COVER_PIXELS. */
export function fitOutside({ width, height }: Size, bounds: Size, canEnlarge = false): ResizeOptions {
  const coverScale = Math.max(bounds.width / width, bounds.height / height);
  const scale = Math.min(coverScale, canEnlarge ? Infinity : 1, Math.sqrt(MAX_COVER_PIXELS / (width * height)));
  const scaleSide = (side: number) => Math.max(1, Math.round(side * scale));
  return { width: scaleSide(width), height: scaleSide(height), fit: 'fill' };
}

export function wrapDecodeError<T>(decoding: Promise<T>): Promise<T> {
  return decoding.catch((error: Error) => Promise.reject(toImageDecodeError(error)));
}
