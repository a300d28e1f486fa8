import { randomBytes } from 'node:crypto';
import { appendFileSync, statSync, truncateSync } from 'node:fs';

const CHUNK_BYTES = 256 * 1024;

/** A file that holds disk space until the disk is full and the space is needed. */
export class DiskReserve {
  /** Random, because a compressing file system allocates nothing for zeros. */
  private readonly chunk = randomBytes(CHUNK_BYTES);
  private size: number;

  constructor(private readonly path: string) {
    appendFileSync(path, '', { mode: 0o600 });
    this.size = statSync(path).size;
  }

  /** Throws the file system's error if the file cannot reach `minSize`, and keeps what it got. */
  growTo(minSize: number): void {
    for (; this.size < minSize; this.size += CHUNK_BYTES) appendFileSync(this.path, this.chunk);
  }

  release(byteCount = Infinity): void {
    this.size = Math.max(0, this.size - byteCount);
    truncateSync(this.path, this.size);
  }
}
