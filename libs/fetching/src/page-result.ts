import type { ImageError } from '#contracts';
import type { PageMetadata } from '#extraction';
import type { ImageOutcome } from './image-file.ts';

export interface PageResult {
  metadata: PageMetadata;
  /** Set for a direct link to an image. */
  sourceImage?: ImageOutcome;
  /** A downloaded PDF, until `parsePdf` replaces it. */
  pdf?: Buffer | ImageError;
  isFile?: boolean;
}
