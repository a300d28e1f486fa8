/** Above the size of a card's raster. */
const MMAP_THRESHOLD_BYTES = 8 * 2 ** 20;

/**
 * Frees `data` immediately, with every other view of its ArrayBuffer, unless `isBorrowed`. V8 starts a full garbage
 * collection for each 30 MiB or so of buffers that await one, which costs as much CPU time as several cards.
 */
export function release({ data, isBorrowed }: { data: Uint8Array; isBorrowed?: boolean }): void {
  if (!isBorrowed) (data.buffer as ArrayBuffer).transfer(0);
}

/** For bytes from a stream or a message. Skips a view of a larger ArrayBuffer, whose other bytes may be in use. */
export function releaseIfUnshared(data: Uint8Array): void {
  if (data.length > 0 && data.length === data.buffer.byteLength) release({ data });
}

/**
 * glibc raises its mmap threshold to the size of a freed mapping, and its trim threshold to twice that: see mallopt(3).
 * At the size of one raster, it would trim the heap after most cards, and the next would fault its pages in again.
 */
export function raiseMallocThresholds(): void {
  release({ data: Buffer.allocUnsafeSlow(MMAP_THRESHOLD_BYTES) });
}
