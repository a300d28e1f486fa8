import type { CardErrorData, CardOptions, Preview } from '#contracts';
import { ProblemException } from '../http/problem.exception.ts';

/** An image in linkcard's store. `url` is absolute. */
export interface ImageCopy {
  url: string;
  format: string;
  width: number;
  height: number;
  bytes: Uint8Array;
}

/** A ready card's preview, with the page's image and icon replaced by their stored copies. */
export interface LinkPreview extends Omit<Preview, 'image' | 'icon'> {
  image: (ImageCopy & { dominantColor: string | null }) | null;
  icon: ImageCopy | null;
  screenshot: ImageCopy | null;
}

export interface PreviewRequest {
  url: string;
  /** Overrides of the defaults: layout `picture`, 600 pixels wide. */
  options?: Partial<CardOptions>;
  withScreenshot?: boolean;
  timeoutMs: number;
  /** The client caches a success for long, so it gets an error in place of a preview that may still improve. */
  requireComplete?: boolean;
  /** An older card is refreshed first. */
  maxAgeMs?: number;
  /** Stops waiting once the card needs more retries than this. */
  maxRetries?: number;
}

export interface ResponseBody {
  type: string;
  body: string | Uint8Array;
}

export const toJsonBody = (value: object): ResponseBody => ({
  type: 'application/json; charset=utf-8',
  body: JSON.stringify(value),
});

/** The card failed. `code` is the card's error code. */
export class CardFailedException extends ProblemException {
  constructor({ code, message }: CardErrorData) {
    super(code, message);
    // A client error, so that clients do not retry a dead link.
    this.status = 422;
  }
}

/** Drops null fields, for the protocols that omit unknown values. */
export function omitNulls<T extends object>(fields: T) {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined));
}
