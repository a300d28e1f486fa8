import type { ImageError, Preview } from '#contracts';
import type { JobQueue } from './job-queue.ts';

export type BatchResult =
  | {
      preview: Preview | null;
      /** The main image, then one for each `--rendition`. */
      images: ({ bytes: Uint8Array; width: number; height: number } | null)[];
      pictureFailed: boolean;
      imageError?: ImageError | null;
      browserError?: { code: string; message: string } | null;
    }
  | { error: { code: string; message: string } };

/** Calls `saveResult` once for each URL of `jobs`. It ends early only by rejecting. */
export type CardSource = (
  jobs: JobQueue,
  saveResult: (url: string, result: BatchResult) => Promise<void>,
  signal: AbortSignal,
) => Promise<void>;

export const createCounts = () => ({ made: 0, unchanged: 0, kept: 0, failed: 0, badRows: 0 });
export type BatchCounts = ReturnType<typeof createCounts>;
