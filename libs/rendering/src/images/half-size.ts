import { randomUUID } from 'node:crypto';
import { unlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ResizeOptions } from 'sharp';
import type { Size } from '../raster.ts';

/** sharp shrinks a JPEG on load from a factor of 3, which misses a 2400-pixel image for a 1200-pixel banner. */
export function shouldDecodeAtHalfSize(source: Size, { width, height, fit }: ResizeOptions): boolean {
  const shrinks = [source.width / width!, source.height / height!];
  const shrink = fit === 'inside' ? Math.max(...shrinks) : Math.min(...shrinks);
  return shrink >= 2 && shrink < 3;
}

/** Calls `read` with a file name that has the `[shrink=2]` load option. sharp has no such option for a buffer. */
export async function withHalfSizeFile<T>(jpeg: Uint8Array, read: (name: string) => Promise<T>): Promise<T> {
  const path = join(tmpdir(), `linkcard-${randomUUID()}.jpg`);
  try {
    await writeFile(path, jpeg, { flag: 'wx', mode: 0o600 });
    return await read(`${path}[shrink=2]`);
  } finally {
    await unlink(path);
  }
}
