import sharp from 'sharp';
import { seededRandom } from './random.ts';

export interface Pixels {
  data: Buffer;
  width: number;
  height: number;
}

const PALETTES = [
  { sky: ['#27477f', '#e98f6b', '#ffd9a0'], sun: '#fff4d6', far: '#b9798a', near: '#161c38' },
  { sky: ['#2b7bbd', '#9fd3e6', '#f4f1dc'], sun: '#ffffff', far: '#7fb2bd', near: '#0f3a33' },
  { sky: ['#7a3b3f', '#ee9a4d', '#ffe3a8'], sun: '#fffbe8', far: '#d98a55', near: '#3a1a17' },
] as const;
export const SCENE_COUNT = PALETTES.length;
const RIDGES = 6;

type Random = () => number;

/** Heights from about -1 to 1, by midpoint displacement. */
function createSkyline(random: Random): number[] {
  let heights = [random() - 0.5, random() - 0.5, random() - 0.5, random() - 0.5];
  for (let amplitude = 1; heights.length < 300; amplitude *= 0.54) {
    heights = heights.flatMap((height, index, all) =>
      index === 0 ? height : [(height + all[index - 1]!) / 2 + (random() - 0.5) * amplitude, height],
    );
  }
  return heights;
}

function createPinePath(x: number, y: number, size: number): string {
  const tier = (step: number) =>
    `M${x} ${y - size * (1 - step * 0.22)}l${size * (0.1 + step * 0.04)} ${size * 0.4}h${-size * (0.2 + step * 0.08)}z`;
  return [0, 1, 2, 3].map(tier).join('');
}

function createLandscapeSvg(scene: number, height: number): string {
  const { sky, sun, far, near } = PALETTES[scene]!;
  const random = seededRandom(scene + 7);
  const ridges = Array.from({ length: RIDGES }, (_, layer) => {
    const depth = layer / (RIDGES - 1);
    const points = createSkyline(random).map((rise, index, all) => ({
      x: (index * 1200) / (all.length - 1),
      y: height * (0.42 + depth * 0.44 + rise * (0.2 - depth * 0.1)),
    }));
    const trees = points.filter(() => layer > 2 && random() < 0.4);
    const outline = `M0 ${height}${points.map(({ x, y }) => `L${x} ${y}`).join('')}V${height}z`;
    const shape = outline + trees.map(({ x, y }) => createPinePath(x, y, (10 + random() * 16) * (layer - 2))).join('');
    return `<path d="${shape}" fill="${far}"/><path d="${shape}" fill="${near}" fill-opacity="${0.08 + depth * 0.92}"/>`;
  });
  const center = `cx="${380 + scene * 210}" cy="${height * 0.3}"`;
  return `<linearGradient id="sky" x2="0" y2="0.55">
      ${sky.map((color, index) => `<stop offset="${index / 2}" stop-color="${color}"/>`).join('')}
    </linearGradient>
    <radialGradient id="glow"><stop stop-color="${sun}" stop-opacity="0.8"/><stop offset="1" stop-color="${sun}" stop-opacity="0"/></radialGradient>
    <rect width="1200" height="${height}" fill="url(#sky)"/>
    <circle ${center} r="260" fill="url(#glow)"/><circle ${center} r="46" fill="${sun}"/>${ridges.join('')}`;
}

/** Grain at three scales, stronger toward the ground, so that the image compresses like a photo. */
function addGrain({ data, width, height }: Pixels, random: Random): void {
  const noise = Float32Array.from({ length: 1 << 16 }, () => random() - 0.5);
  const getNoise = (x: number, y: number) => noise[(y * 1237 + x) & 0xffff]!;
  const channels = new Uint8ClampedArray(data.buffer, data.byteOffset, data.length);
  for (let y = 0, offset = 0; y < height; y++) {
    const strength = 5 + (17 * y) / height;
    for (let x = 0; x < width; x++) {
      const grain =
        strength * (getNoise(x, y) + 0.7 * getNoise(x >> 1, (y >> 1) + 99) + 0.3 * getNoise(x >> 2, (y >> 2) + 7));
      for (const end = offset + 3; offset < end; offset++) channels[offset]! += grain;
    }
  }
}

/** A mountain landscape, as RGB. */
export async function paintScene(scene: number, width: number, height: number): Promise<Pixels> {
  const viewHeight = (height * 1200) / width;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 1200 ${viewHeight}">${createLandscapeSvg(scene, viewHeight)}</svg>`;
  const pixels = { data: await sharp(Buffer.from(svg)).removeAlpha().raw().toBuffer(), width, height };
  addGrain(pixels, seededRandom(scene));
  return pixels;
}

export function paintIcon(scene: number): Promise<Buffer> {
  const { sky, sun, near } = PALETTES[scene]!;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64"><rect width="64" height="64" rx="14" fill="${sky[0]}"/>
    <circle cx="44" cy="20" r="8" fill="${sun}"/><path d="M8 52 26 20l18 32z" fill="${sky[1]}"/><path d="m30 52 13-19 13 19z" fill="${near}"/></svg>`;
  return sharp(Buffer.from(svg)).png().toBuffer();
}
