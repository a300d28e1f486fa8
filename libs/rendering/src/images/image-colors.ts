import { formatHexColor } from '../color.ts';
import type { Raster } from '../raster.ts';

export interface ImageColors {
  dominantColor: string;
  blurhash: string;
}

/** Samples per side. */
const GRID = 24;
const COMPONENTS = { x: 4, y: 3 };
const BASE83 = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz#$%*+,-.:;=?@[]^_{|}~';
const LINEAR = Float64Array.from({ length: 256 }, (_, value) =>
  value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4,
);
const COSINES = Array.from({ length: COMPONENTS.x }, (_, frequency) =>
  Float64Array.from({ length: GRID }, (_, index) => Math.cos((Math.PI * frequency * (index + 0.5)) / GRID)),
);

export function getImageColors(raster: Raster): ImageColors {
  const samples = sampleGrid(raster);
  return { dominantColor: findDominantColor(samples), blurhash: encodeBlurhash(samples) };
}

/** GRID × GRID pixels as RGBA. The colors are flattened onto white. */
function sampleGrid({ data, width, height, channels }: Raster): Uint8Array {
  const samples = new Uint8Array(GRID * GRID * 4);
  for (let row = 0, target = 0; row < GRID; row++) {
    const rowStart = Math.floor(((row + 0.5) / GRID) * height) * width;
    for (let column = 0; column < GRID; column++) {
      const offset = (rowStart + Math.floor(((column + 0.5) / GRID) * width)) * channels;
      const alpha = channels === 4 ? data[offset + 3]! : 255;
      for (let channel = 0; channel < 3; channel++)
        samples[target++] = 255 - ((255 - data[offset + channel]!) * alpha) / 255;
      samples[target++] = alpha;
    }
  }
  return samples;
}

/** The mean of the largest of 512 histogram bins, with each sample weighted by its alpha. */
function findDominantColor(samples: Uint8Array): string {
  const getBin = (offset: number) =>
    ((samples[offset]! >> 5) << 6) | ((samples[offset + 1]! >> 5) << 3) | (samples[offset + 2]! >> 5);
  const weights = new Uint32Array(512);
  let largestBin = getBin(0);
  for (let offset = 0; offset < samples.length; offset += 4) {
    const bin = getBin(offset);
    if ((weights[bin]! += samples[offset + 3]!) > weights[largestBin]!) largestBin = bin;
  }
  let [red, green, blue, count] = [0, 0, 0, 0];
  for (let offset = 0; offset < samples.length; offset += 4) {
    if (getBin(offset) !== largestBin) continue;
    red += samples[offset]!;
    green += samples[offset + 1]!;
    blue += samples[offset + 2]!;
    count++;
  }
  return formatHexColor([red / count, green / count, blue / count]);
}

/** The `blurhash` package needs a far larger grid, since it samples cosines at pixel edges, and is too slow for that. */
function encodeBlurhash(samples: Uint8Array): string {
  const [average, ...details] = computeCosineTransform(samples);
  const toSrgb = (value: number) =>
    Math.round(255 * (value <= 0.0031308 ? 12.92 * value : 1.055 * value ** (1 / 2.4) - 0.055));
  const clamp = (value: number, max: number) => Math.max(0, Math.min(max, Math.floor(value)));
  const scale = clamp(Math.max(...details.map((rgb) => Math.max(...rgb.map(Math.abs)))) * 166 - 0.5, 82);
  const quantize = (value: number) =>
    clamp(Math.sign(value) * Math.sqrt((Math.abs(value) * 166) / (scale + 1)) * 9 + 9.5, 18);
  const pack = (digits: number[], base: number) => digits.reduce((value, digit) => value * base + digit);
  return (
    toBase83(COMPONENTS.x - 1 + 9 * (COMPONENTS.y - 1), 1) +
    toBase83(scale, 1) +
    toBase83(pack(average!.map(toSrgb), 256), 4) +
    details.map((rgb) => toBase83(pack(rgb.map(quantize), 19), 2)).join('')
  );
}

/** The linear RGB of each component, row by row. */
function computeCosineTransform(samples: Uint8Array): number[][] {
  const components = Array.from({ length: COMPONENTS.x * COMPONENTS.y }, () => [0, 0, 0]);
  for (let x = 0; x < COMPONENTS.x; x++) {
    const cosines = COSINES[x]!;
    for (let row = 0; row < GRID; row++) {
      for (let channel = 0; channel < 3; channel++) {
        let sum = 0;
        for (let column = 0; column < GRID; column++)
          sum += cosines[column]! * LINEAR[samples[(row * GRID + column) * 4 + channel]!]!;
        for (let y = 0; y < COMPONENTS.y; y++)
          components[y * COMPONENTS.x + x]![channel]! += ((x + y ? 2 : 1) * sum * COSINES[y]![row]!) / GRID ** 2;
      }
    }
  }
  return components;
}

function toBase83(value: number, length: number): string {
  return length === 0 ? '' : toBase83(Math.floor(value / 83), length - 1) + BASE83[value % 83]!;
}
