import {
  findVisibleRegion,
  selectBackground,
  hasSmoothMargins,
  isTransparent,
  getMarginColor,
} from '../images/background.ts';
import { createRasterSource, decode, type ImageSource, fitInside } from '../images/image-source.ts';
import { findCrop } from '../images/smart-crop.ts';
import { release } from '../memory.ts';
import { fromRaster, paste, type Raster, type Region, type Size, toRaster } from '../raster.ts';
import { MAX_BANNER_UPSCALE, MAX_PHOTO_UPSCALE, MAX_UPSCALE } from './frame.ts';

/** A crop keeps at least this fraction of an image. Otherwise the image is shown whole. */
const MIN_CROP_RATIO = { landscape: 0.36, portrait: 0.66 };

/** From this scale up to a half, an image is halved and cropped a little more, which needs no resampling. */
const MIN_HALVED_SCALE = 0.47;
const BLUR_FACTOR = 20;

/**
 * Fills `region` with a crop of a photo, or with the whole of a logo, a poster or a small image.
 * Resolves to false if the result depends on `surface`.
 */
export async function placeImage(canvas: Raster, region: Region, file: ImageSource, surface: string): Promise<boolean> {
  const scales = [region.width / file.width, region.height / file.height];
  const [minScale, maxScale] = [Math.min(...scales), Math.max(...scales)];
  const maxArtworkUpscale = region.width === canvas.width ? MAX_BANNER_UPSCALE : MAX_UPSCALE;
  const canCover =
    maxScale <= MAX_PHOTO_UPSCALE &&
    minScale / maxScale >= MIN_CROP_RATIO[file.height > file.width ? 'portrait' : 'landscape'];
  const coverScale = maxScale >= MIN_HALVED_SCALE ? Math.max(0.5, maxScale) : maxScale;
  const coverSize = {
    width: Math.max(region.width, Math.round(file.width * coverScale)),
    height: Math.max(region.height, Math.round(file.height * coverScale)),
  };
  // Resizing costs more than decoding, so only the crop is resized, unless the decoder can halve the image.
  const isResizeDeferred = canCover && maxScale > 0.5;
  const coverResize = isResizeDeferred ? fitInside(file) : ({ ...coverSize, fit: 'fill' } as const);
  const raster = await decode(file, canCover ? coverResize : fitInside(region));
  const source = isResizeDeferred ? createRasterSource(raster) : file;
  const pasteUncropped = async (background: string, stretchMargins = false) => {
    const whole = await decode(source, fitInside(region));
    paste(canvas, region, await centerOnBackground(whole, region, background, stretchMargins));
    release(whole);
    release(raster);
    return !stretchMargins;
  };

  if (isTransparent(raster)) {
    await pasteTransparent(canvas, region, raster, raster.width / file.width, surface);
    return false;
  }
  const margin = getMarginColor(raster);
  if (!canCover || (maxScale > maxArtworkUpscale && (margin || hasSmoothMargins(raster)))) {
    if (margin) return pasteUncropped(margin);
    await pasteOnBlurredCopy(canvas, region, source, Math.min(minScale, MAX_PHOTO_UPSCALE));
    return true;
  }

  const scale = isResizeDeferred ? maxScale : 1;
  const window = { width: Math.round(region.width / scale), height: Math.round(region.height / scale) };
  const { left, top, cutsDetail } = findCrop(raster, window, scale);
  if (margin && (cutsDetail || maxScale > 1.2)) return pasteUncropped(margin);
  const isTallerThanRegion = coverSize.height > region.height && file.height >= region.height;
  if (cutsDetail && isTallerThanRegion && hasSmoothMargins(raster)) return pasteUncropped(surface, true);
  await pasteCrop(canvas, region, raster, { left, top, ...window });
  return true;
}

/** Centers the visible part of `raster`, which is the source at `rasterScale`, and frees it. */
async function pasteTransparent(canvas: Raster, region: Region, raster: Raster, rasterScale: number, surface: string) {
  const [visible, bounds] = [findVisibleRegion(raster), addPadding(region, 0.14)];
  const maxScale = MAX_UPSCALE / Math.max(1, rasterScale);
  const scale = Math.min(maxScale, bounds.width / visible.width, bounds.height / visible.height);
  const [width, height] = [Math.ceil(visible.width * scale), Math.ceil(visible.height * scale)];
  const background = selectBackground(raster, surface);
  const flattened = fromRaster(raster).extract(visible).flatten({ background });
  const resized = await toRaster(flattened.resize(width, height, { fit: 'fill' }));
  paste(canvas, region, await centerOnBackground(resized, region, background, false));
  release(raster);
}

/** Resizes `crop` to `region`, and frees `raster`. */
async function pasteCrop(canvas: Raster, region: Region, raster: Raster, crop: Region): Promise<void> {
  if (crop.width === region.width && crop.height === region.height) return paste(canvas, region, raster, crop);
  const pipeline = fromRaster(raster).extract(crop);
  paste(canvas, region, await toRaster(pipeline.resize(region.width, region.height, { fit: 'fill', kernel: 'cubic' })));
  release(raster);
}

/** Shows a document's first page as a sheet on `surface`. A portrait page keeps its top and runs off the bottom. */
export async function placeDocument(
  canvas: Raster,
  region: Region,
  source: ImageSource,
  surface: string,
): Promise<void> {
  const bounds = addPadding(region);
  const isPortrait = source.height > source.width;
  const page = await decode(source, fitInside(isPortrait ? { ...bounds, height: source.height } : bounds));
  const top = Math.max((region.height - bounds.height) / 2, (region.height - page.height) >> 1);
  const [left, height] = [(region.width - page.width) >> 1, Math.min(page.height, region.height - top)];
  const sheet = fromRaster(page)
    .extract({ left: 0, top: 0, width: page.width, height })
    .extend({
      left,
      top,
      right: region.width - page.width - left,
      bottom: region.height - top - height,
      background: surface,
    });
  paste(canvas, region, await toRaster(sheet));
}

/** Scales the whole image to fit `canvas`, on `background`. */
export async function placeWhole(canvas: Raster, source: ImageSource, background: string): Promise<void> {
  const region = { left: 0, top: 0, width: canvas.width, height: canvas.height };
  const whole = await decode(source, { width: canvas.width, height: canvas.height, fit: 'inside' });
  paste(canvas, region, await centerOnBackground(whole, region, background, false));
}

/** Shows the whole image at `scale`, and fills the rest of `region` with a blurred, darkened copy. */
async function pasteOnBlurredCopy(canvas: Raster, region: Region, source: ImageSource, scale: number): Promise<void> {
  const [width, height] = [Math.round(source.width * scale), Math.round(source.height * scale)];
  const image = await decode(source, { width, height, fit: 'fill' });
  const tinySize = { width: Math.ceil(region.width / BLUR_FACTOR), height: Math.ceil(region.height / BLUR_FACTOR) };
  const tiny = await toRaster(fromRaster(image).removeAlpha().resize(tinySize).blur(2).linear(0.72, 0));
  const backdrop = fromRaster(tiny).resize(region.width, region.height, { fit: 'fill', kernel: 'cubic' });
  const overlay = {
    input: Buffer.from(image.data.buffer, image.data.byteOffset, image.data.length),
    raw: { width, height, channels: image.channels },
  };
  paste(canvas, region, await toRaster(backdrop.composite([overlay])));
}

function addPadding({ width, height }: Size, share = 0.09): Size {
  const padding = 2 * Math.round(share * Math.min(width, height));
  return { width: width - padding, height: height - padding };
}

/** Centers `sourceImage` on a `background` of `size`. */
function centerOnBackground(
  sourceImage: Raster,
  size: Size,
  background: string,
  stretchMargins: boolean,
): Promise<Raster> {
  const [across, down] = [size.width - sourceImage.width, size.height - sourceImage.height];
  const [left, top] = [across >> 1, down >> 1];
  const extendWith = stretchMargins ? 'copy' : 'background';
  return toRaster(
    fromRaster(sourceImage)
      .flatten({ background })
      .extend({ left, top, right: across - left, bottom: down - top, background, extendWith }),
  );
}
