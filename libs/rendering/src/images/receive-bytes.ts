import type { Readable } from 'node:stream';
import { releaseIfUnshared } from '../memory.ts';

/** Reads the next `byteCount` bytes, after which the sender waits for a reply. Never settles if `pipe` ends first. */
export function receiveBytes(pipe: Readable, byteCount: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafeSlow(byteCount);
  let offset = 0;
  return new Promise((resolve) => {
    const append = (chunk: Buffer) => {
      offset += chunk.copy(bytes, offset);
      releaseIfUnshared(chunk);
      if (offset < byteCount) return;
      pipe.pause().off('data', append);
      resolve(bytes);
    };
    pipe.on('data', append).resume();
  });
}
