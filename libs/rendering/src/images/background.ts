import { getContrastRatio, formatHexColor, type Rgb } from '../color.ts';
import type { Raster, Region } from '../raster.ts';

const SAMPLES = 48;
const MAX_INVISIBLE_ALPHA = 4;
const LIGHT = '#f1f3f6';
const DARK = '#1c2029';

function samplePixel({ data, width, height, channels }: Raster, x: number, y: number) {
  const offset = (Math.round(y * (height - 1)) * width + Math.round(x * (width - 1))) * channels;
  return {
    rgb: [data[offset]!, data[offset + 1]!, data[offset + 2]!] as Rgb,
    alpha: channels === 4 ? data[offset + 3]! : 255,
  };
}

const STEPS = Array.from({ length: SAMPLES }, (_, index) => index / (SAMPLES - 1));
const getDistance = (a: Rgb, b: Rgb) => Math.abs(a[0] - b[0]) + Math.abs(a[1] - b[1]) + Math.abs(a[2] - b[2]);
const sampleAll = (raster: Raster) => STEPS.flatMap((y) => STEPS.map((x) => samplePixel(raster, x, y)));

/** Many screenshots have an alpha channel that is opaque everywhere. */
export function isTransparent(raster: Raster): boolean {
  return raster.channels === 4 && sampleAll(raster).some(({ alpha }) => alpha < 250);
}

/** The bounding box of an RGBA raster's visible pixels, or the whole raster if it has none. */
export function findVisibleRegion({ data, width, height }: Raster): Region {
  let [left, top, right, bottom] = [width, height, -1, -1];
  for (let y = 0; y < height; y++) {
    const isVisible = (x: number) => data[(y * width + x) * 4 + 3]! > MAX_INVISIBLE_ALPHA;
    let first = 0;
    while (first < width && !isVisible(first)) first++;
    if (first === width) continue;
    let last = width - 1;
    while (!isVisible(last)) last--;
    [left, top, right, bottom] = [Math.min(left, first), Math.min(top, y), Math.max(right, last), y];
  }
  if (bottom < 0) return { left: 0, top: 0, width, height };
  return { left, top, width: right - left + 1, height: bottom - top + 1 };
}

/** `preferred`, unless its opposite (light or dark) has enough contrast with many more of the opaque pixels. */
export function selectBackground(raster: Raster, preferred: string): string {
  const colors = sampleAll(raster).flatMap(({ rgb, alpha }) => (alpha > 64 ? formatHexColor(rgb) : []));
  const countLowContrast = (background: string) =>
    colors.filter((foreground) => getContrastRatio(foreground, background) < 1.6).length;
  const opposite = getContrastRatio(preferred, LIGHT) > getContrastRatio(preferred, DARK) ? LIGHT : DARK;
  return countLowContrast(preferred) > countLowContrast(opposite) + colors.length / 4 ? opposite : preferred;
}

/** The uniform color of the left and right edges, as in a logo or a poster. Null for a photo. */
export function getMarginColor(raster: Raster): string | null {
  const margin = STEPS.flatMap((y) => [samplePixel(raster, 0, y).rgb, samplePixel(raster, 1, y).rgb]);
  const median = margin.toSorted((a, b) => a[0] + a[1] + a[2] - b[0] - b[1] - b[2])[SAMPLES]!;
  const matching = margin.filter((color) => getDistance(color, median) <= 12);
  return matching.length >= 0.9 * margin.length ? formatHexColor(median) : null;
}

/** Whether the side edges are smooth gradients that can be extended without streaks. A photo has too much noise. */
export function hasSmoothMargins(raster: Raster): boolean {
  const getVerticalDelta = (x: number, y: number, by: number) =>
    getDistance(samplePixel(raster, x, y).rgb, samplePixel(raster, x, Math.min(1, y + by)).rgb);
  return [0, 1].every(
    (side) =>
      STEPS.every((y) => getVerticalDelta(side, y, 1 / SAMPLES) <= 18) &&
      STEPS.filter((y) => getVerticalDelta(side, y, 2 / raster.height) > 4).length < SAMPLES / 6,
  );
}
