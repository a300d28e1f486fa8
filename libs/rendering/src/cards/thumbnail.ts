import type { EncodedImage, Format } from '#contracts';
import { encodeJpeg } from '../codecs/jpeg.ts';
import { encodeImage, toEncodedImage } from '../encode.ts';
import { selectBackground, isTransparent } from '../images/background.ts';
import type { ImageBounds } from '../images/decoder-protocol.ts';
import { decode, type ImageSource, fitInside, fitOutside } from '../images/image-source.ts';
import { findCrop } from '../images/smart-crop.ts';
import { release } from '../memory.ts';
import { fromRaster, type Raster, type Region, type Size } from '../raster.ts';

/** The `picture` layout: the whole image, never enlarged, or with `cover` a crop of exactly that size. */
export async function renderThumbnail(
  source: ImageSource,
  bounds: ImageBounds,
  format: Format,
  background: string,
): Promise<EncodedImage> {
  const isCover = bounds.fit === 'cover';
  const raster = await decode(source, isCover ? fitOutside(source, bounds) : fitInside(bounds));
  if (format === 'jpeg' && !isCover && !isTransparent(raster))
    return toEncodedImage(await encodeJpeg(raster).finally(() => release(raster)), format, raster);
  const pipeline = fromRaster(raster);
  // Cropped before it is enlarged, so that a long, thin image needs little memory.
  if (isCover) pipeline.extract(selectCropRegion(raster, bounds)).resize(bounds.width, bounds.height, { fit: 'fill' });
  if (format === 'jpeg' && isTransparent(raster))
    pipeline.flatten({ background: selectBackground(raster, background) });
  return encodeImage(pipeline, format).finally(() => release(raster));
}

function selectCropRegion(raster: Raster, target: Size): Region {
  const scale = Math.min(raster.width / target.width, raster.height / target.height);
  const size = {
    width: Math.max(1, Math.round(target.width * scale)),
    height: Math.max(1, Math.round(target.height * scale)),
  };
  const { left, top } = findCrop(raster, size);
  return { left, top, ...size };
}
