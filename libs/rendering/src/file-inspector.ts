import { type BlankKind, detectBlank } from './images/blank.ts';
import { DecoderPool } from './images/decoder-pool.ts';
import type { DecoderLimits, PdfContent } from './images/decoder-protocol.ts';
import { detectFormat } from './images/formats.ts';

const BLANK_CHECK_BOUNDS = { width: 256, height: 256 };

/**
 * Reads untrusted files for the fetcher, in decoder processes that start on demand. It loads no native library.
 * Its methods reject with an `ImageDecodeError`.
 */
export class FileInspector {
  private readonly pool: DecoderPool;

  constructor(limits: DecoderLimits) {
    this.pool = new DecoderPool(limits);
  }

  readPdf(host: string, bytes: Uint8Array, shouldRenderPage: boolean): Promise<PdfContent> {
    return this.pool.decode(host, { kind: 'pdf', bytes, shouldRenderPage });
  }

  async detectBlank(host: string, bytes: Buffer): Promise<BlankKind | null> {
    const format = detectFormat(bytes);
    return detectBlank(await this.pool.decode(host, { kind: 'image', bytes, format, bounds: BLANK_CHECK_BOUNDS }));
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}
