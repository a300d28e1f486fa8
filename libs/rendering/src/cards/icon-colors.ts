import { LRUCache } from 'lru-cache';
import sharp from 'sharp';
import type { EncodedImage } from '#contracts';
import { formatHexColor, getChroma, MIN_CHROMA, type Rgb } from '../color.ts';
import { type Raster, toRaster } from '../raster.ts';

/** The fraction of an icon's opaque pixels that must share a color. */
const MIN_COLOR_SHARE = 0.04;
/** A pixel whose channels are all at least this is not visible on a white or tinted background. */
const MIN_WHITE_CHANNEL = 224;

export interface IconColors {
  /** Null for a monochrome icon. */
  mainColor: string | null;
  /** The icon was designed for a dark background. */
  isWhite: boolean;
}

const cache = new LRUCache<string, IconColors>({ max: 4096 });

export async function getIconColors({ hash, bytes }: EncodedImage): Promise<IconColors> {
  const colors = cache.get(hash) ?? findColors(await toRaster(sharp(bytes)));
  cache.set(hash, colors);
  return colors;
}

/** The main color is the mean of the most common chromatic one, with 4 levels for each channel. */
function findColors({ data, channels }: Raster): IconColors {
  const buckets = new Map<number, { count: number; sum: [number, number, number] }>();
  let [opaqueCount, nonWhiteCount] = [0, 0];
  for (let offset = 0; offset < data.length; offset += channels) {
    if (channels === 4 && data[offset + 3]! < 128) continue;
    opaqueCount++;
    const color: Rgb = [data[offset]!, data[offset + 1]!, data[offset + 2]!];
    if (Math.min(...color) < MIN_WHITE_CHANNEL) nonWhiteCount++;
    if (getChroma(color) < MIN_CHROMA) continue;
    const key = ((color[0] >> 6) << 4) | ((color[1] >> 6) << 2) | (color[2] >> 6);
    const bucket = buckets.get(key) ?? { count: 0, sum: [0, 0, 0] };
    buckets.set(key, bucket);
    bucket.count++;
    for (const index of [0, 1, 2] as const) bucket.sum[index] += color[index];
  }
  const minCount = MIN_COLOR_SHARE * opaqueCount;
  const isTransparent = opaqueCount < 0.9 * (data.length / channels);
  const isWhite = isTransparent && nonWhiteCount < minCount;
  const [main] = [...buckets.values()].sort((a, b) => b.count - a.count);
  if (!main || main.count < minCount) return { mainColor: null, isWhite };
  const { sum, count } = main;
  return { mainColor: formatHexColor([sum[0] / count, sum[1] / count, sum[2] / count]), isWhite };
}
