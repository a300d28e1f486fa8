import type { Raster, Size } from '../raster.ts';

/** Samples per side. This costs 2% of sharp's `attention` strategy. */
const GRID = 56;
/** Detail is the difference between pixels this far apart, summed over the three channels. */
const GRADIENT_DISTANCE = 4;
const HARD_EDGE = 90;
const FULL_EDGE = 240;
/** Added to every score, so that faint texture does not move the crop. */
const BASE_SCORE = 6;

export interface Crop {
  left: number;
  top: number;
  /** Hard edges, such as those of text, lie outside the crop. */
  cutsDetail: boolean;
}

/**
 * Finds the offset of `window`, along the axis with excess pixels, that contains the most detail and skin tones.
 * `scale` is the factor by which the crop will be resized.
 */
export function findCrop(raster: Raster, window: Size, scale = 1): Crop {
  const excess = { x: raster.width - window.width, y: raster.height - window.height };
  const vertical = excess.y >= excess.x;
  const length = vertical ? raster.height : raster.width;
  const maxOffset = Math.max(excess.x, excess.y);
  const { saliency, edges } = buildSaliencyProfile(raster, vertical, Math.round(GRADIENT_DISTANCE / scale));
  const span = Math.round(((length - maxOffset) / length) * GRID);

  // Prefer the center. In a portrait, stay near the top, where the head is.
  const isPortrait = vertical && raster.height > raster.width;
  const defaultPosition = isPortrait ? 0.1 : vertical ? 0.35 : 0.5;
  const lastStart = (GRID - span) * (isPortrait ? 0.25 : 1);
  let best = { start: 0, score: -Infinity };
  for (let start = 0; start <= lastStart; start++) {
    const drift = Math.abs(start - defaultPosition * (GRID - span)) / GRID;
    const score = (BASE_SCORE + scoreWindow(saliency, start, span)) * (1 - 0.75 * drift);
    if (score > best.score) best = { start, score };
  }

  const offset = span === GRID ? maxOffset >> 1 : Math.round((best.start / (GRID - span)) * maxOffset);
  const lostEdges = edges.reduce(
    (sum, count, index) => (index < best.start || index >= best.start + span ? sum + count : sum),
    0,
  );
  return { left: vertical ? excess.x >> 1 : offset, top: vertical ? offset : excess.y >> 1, cutsDetail: lostEdges > 1 };
}

/** Samples near a cut have less weight, which leaves a margin around the subject. */
function scoreWindow(saliency: number[], start: number, span: number): number {
  const end = start + span - 1;
  let sum = 0;
  let weights = 0;
  for (let index = start; index <= end; index++) {
    const toCut = Math.min(start === 0 ? span : index - start, end === GRID - 1 ? span : end - index);
    const weight = Math.min(1, 0.2 + (4 * toCut) / span);
    sum += saliency[index]! * weight;
    weights += weight;
  }
  return (sum / weights) * span;
}

/** The saliency and the count of hard edges for each row of the grid, or each column unless `vertical`. */
function buildSaliencyProfile({ data, width, height, channels }: Raster, vertical: boolean, distance: number) {
  const detail = new Array<number>(GRID).fill(0);
  const skin = new Array<number>(GRID).fill(0);
  const edges = new Array<number>(GRID).fill(0);
  const neighborOffset = (distance * width + distance) * channels;
  for (let row = 0; row < GRID; row++) {
    const y = Math.floor(((row + 0.5) / GRID) * (height - distance));
    for (let column = 0; column < GRID; column++) {
      const index = (y * width + Math.floor(((column + 0.5) / GRID) * (width - distance))) * channels;
      const red = data[index]!;
      const green = data[index + 1]!;
      const blue = data[index + 2]!;
      const step =
        Math.abs(red - data[index + neighborOffset]!) +
        Math.abs(green - data[index + neighborOffset + 1]!) +
        Math.abs(blue - data[index + neighborOffset + 2]!);
      const line = vertical ? row : column;
      // Squared, so that a small area in focus outweighs a large blurred one.
      detail[line]! += Math.min(step / FULL_EDGE, 1) ** 2;
      if (step > HARD_EDGE) edges[line]!++;
      if (isSkin(red, green, blue)) skin[line]!++;
    }
  }
  // A large skin-colored area is more likely sand, wood or wheat.
  const skinWeight = skin.reduce((sum, count) => sum + count) < 0.12 * GRID ** 2 ? 0.5 : 0;
  return { saliency: detail.map((value, line) => value + skinWeight * skin[line]!), edges };
}

/** Skin of any shade has about the same hue, and medium saturation. */
function isSkin(red: number, green: number, blue: number): boolean {
  return red > 60 && green > 0.55 * red && green < 0.86 * red && blue > 0.62 * green && blue < 0.97 * green;
}
