import type { ImageError } from '#contracts';
import type { Raster, Size } from '../raster.ts';
import type { ImageFormat } from './formats.ts';

export interface DecoderLimits {
  maxPixels: number;
  decodeMs: number;
  decodeBytes: number;
}

/** The largest size at which an image is needed. With `cover`, it must fill that size instead of fitting inside it. */
export interface ImageBounds extends Size {
  fit?: 'inside' | 'cover';
}

export interface PdfContent {
  title: string;
  author: string;
  /** A JPEG. Null if it was not requested, or if the page cannot be loaded. */
  firstPage: Uint8Array | null;
}

export type DecodeJob =
  | { kind: 'image'; bytes: Uint8Array; format: ImageFormat; bounds: ImageBounds }
  | { kind: 'pdf'; bytes: Uint8Array; shouldRenderPage: boolean };

export type DecodeOutput<Job extends DecodeJob = DecodeJob> = { image: Raster; pdf: PdfContent }[Job['kind']];

/** Files and pixels travel through a pipe at this descriptor, since the IPC channel copies a message several times. */
export const BYTE_PIPE_FD = 4;

/** The job's `bytes` follow in the byte pipe. */
export type DecoderRequest<Job = DecodeJob> = Job extends DecodeJob
  ? Omit<Job, 'bytes'> & { byteCount: number }
  : never;

export type DecoderReply =
  | { kind: 'started' }
  // The raster's `data` follows in the byte pipe.
  | { kind: 'image'; layout: Omit<Raster, 'data'> }
  | { kind: 'pdf'; content: PdfContent }
  | { kind: 'failed'; error: ImageError };
