import sharp from 'sharp';
import type { Pixels } from './scenes.ts';

// A barcode is a row of cells: a magenta guard, a gray cell, one cell for each bit, and another guard. The left half of a
// bit's cell is light or dark, and its right half gray. Cells are aligned to JPEG blocks.
export const BARCODE_BITS = 24;
const CELLS = BARCODE_BITS + 3;
export const CELLS_ACROSS = 75;
const FIRST_COLUMN = 24;
const FIRST_ROW = 6;
const ROW_STEP = 13;
const GRAY = 128;
const CONTRAST = 84;
const GUARD = Buffer.from([255, 0, 255]);

/** The y coordinate of each barcode. It repeats vertically, so that every crop contains one. */
export function getBarcodeTops({ width, height }: Pick<Pixels, 'width' | 'height'>): number[] {
  const cell = width / CELLS_ACROSS;
  const count = Math.floor((height / cell - FIRST_ROW - 1) / ROW_STEP) + 1;
  return Array.from({ length: count }, (_, index) => (FIRST_ROW + index * ROW_STEP) * cell);
}

export function addBarcode(pixels: Pixels, id: number): Pixels {
  const cell = pixels.width / CELLS_ACROSS;
  const cellBytes = cell * 3;
  const line = Buffer.alloc(CELLS * cellBytes, GRAY);
  line.fill(GUARD, 0, cellBytes).fill(GUARD, line.length - cellBytes);
  for (let bit = 0; bit < BARCODE_BITS; bit++) {
    const start = (bit + 2) * cellBytes;
    line.fill(GRAY + ((id >> bit) & 1 ? CONTRAST : -CONTRAST), start, start + cellBytes / 2);
  }
  const data = Buffer.from(pixels.data);
  for (const top of getBarcodeTops(pixels)) {
    for (let y = top; y < top + cell; y++) line.copy(data, y * pixels.width * 3 + FIRST_COLUMN * cellBytes);
  }
  return { ...pixels, data };
}

/** The x centers of the first and last guard in `row`. */
function findGuards(row: Buffer): [number, number] | undefined {
  const centers: number[] = [];
  for (let x = 0, start = -1; x * 3 <= row.length; x++) {
    const isGuard = row[x * 3]! > 180 && row[x * 3 + 1]! < 80 && row[x * 3 + 2]! > 180;
    if (isGuard && start < 0) start = x;
    if (!isGuard && start >= 0) centers.push((start + x) / 2);
    if (!isGuard) start = -1;
  }
  return centers.length > 1 ? [centers[0]!, centers.at(-1)!] : undefined;
}

function readRow(row: Buffer): number | undefined {
  const guards = findGuards(row);
  if (!guards) return undefined;
  const cell = (guards[1] - guards[0]) / (CELLS - 1);
  let id = 0;
  for (let bit = 0; bit < BARCODE_BITS; bit++) {
    const x = Math.floor(guards[0] + (bit + 1.75) * cell);
    const shade = (row[(x - 1) * 3 + 1]! + row[x * 3 + 1]! + row[(x + 1) * 3 + 1]!) / 3 - GRAY;
    if (Math.abs(shade) < CONTRAST / 4) return undefined;
    if (shade > 0) id |= 1 << bit;
  }
  return id;
}

/** Whether `image` contains the barcode of `id`, after any crop, encoding and scaling to 40% or more. */
export async function hasExpectedBarcode(image: Uint8Array, id: number): Promise<boolean> {
  const { data, info } = await sharp(image).removeAlpha().raw().toBuffer({ resolveWithObject: true });
  const rowBytes = info.width * 3;
  for (let y = 0; y < info.height; y += 3) {
    if (readRow(data.subarray(y * rowBytes, (y + 1) * rowBytes)) === id) return true;
  }
  return false;
}
