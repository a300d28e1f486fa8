import { declaresSameOriginImage, hasFallbackPhoto } from './fields/images.ts';
import { extractMetadata, declaresCardFields, declaresAuthorAndDate, type PageMetadata } from './page-metadata.ts';
import { Page } from './page.ts';
import { Charset } from './scan/charset.ts';
import { Scanner } from './scan/scanner.ts';
import { Tokenizer } from './scan/tokenizer.ts';
import { TimeSlicer } from './time-slicer.ts';

export interface PageSource {
  /** The URL after redirects. */
  url: string;
  /** The `Content-Type` header. */
  contentType?: string | undefined;
  /** Adds `explanation` to the result of `end`. */
  explain?: boolean | undefined;
}

const STEP_BYTES = 16 * 1024;
/** Small enough that the densest markup fits into one short slice. */
const EXPENSIVE_STEP_BYTES = 4 * 1024;
/** How far into the body the author and the date are searched once `declaresCardFields` is true. */
const BYLINE_SEARCH_BYTES = 512 * 1024;
/** How far into the body a fallback for the declared images is searched. A same-origin image rarely needs one. */
const PHOTO_SEARCH_BYTES = { sameOrigin: 32 * 1024, crossOrigin: 128 * 1024 };

/**
 * A streaming, single-pass extractor. Completion is checked at the end of the head and at fixed offsets, so chunk
 * boundaries do not affect the result.
 */
export class Extractor {
  readonly #url: string;
  readonly #explain: boolean | undefined;
  readonly #charset: Charset;
  readonly #scanner: Scanner;
  readonly #tokenizer: Tokenizer;
  readonly #slicer = new TimeSlicer();
  #bytes = 0;
  #bodyBytes = 0;
  #nextCheckAt = 0;
  #isSufficient = false;
  #isComplete = false;
  /** The `declarationSize` at the last check. */
  #checkedSize = 0;
  readonly #declared = { cardFields: false, authorAndDate: false, sameOriginImage: false };

  constructor({ url, contentType, explain }: PageSource) {
    this.#explain = explain;
    this.#url = url;
    this.#charset = new Charset(contentType);
    this.#scanner = new Scanner(this.#charset, () => this.#checkComplete());
    this.#tokenizer = new Tokenizer(this.#scanner, /^[^;]*xml/i.test(contentType ?? ''));
  }

  get headEnded(): boolean {
    return this.#scanner.candidates.head !== undefined;
  }

  /** True once further bytes are not worth waiting for: they can only add a fallback for a same-origin image. */
  get isSufficient(): boolean {
    return this.#isSufficient;
  }

  /** True once further bytes are ignored. */
  get isComplete(): boolean {
    return this.#isComplete;
  }

  write(bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length && !this.#isComplete;) {
      const step = bytes.subarray(start, start + STEP_BYTES - (this.#bytes % STEP_BYTES));
      start += step.length;
      this.#bytes += step.length;
      this.#tokenizer.write(this.#charset.read(step));
      if (this.#isComplete || !this.headEnded || this.#bytes % STEP_BYTES !== 0) continue;
      this.#bodyBytes += STEP_BYTES;
      if (this.#bodyBytes >= this.#nextCheckAt) this.#checkComplete();
    }
  }

  /** Like `write`, but in slices of time, between which other work runs. */
  async writeAsync(bytes: Uint8Array): Promise<void> {
    for (let start = 0; start < bytes.length && !this.#isComplete;) {
      const step = bytes.subarray(start, (start += this.#slicer.isExpensive ? EXPENSIVE_STEP_BYTES : STEP_BYTES));
      await this.#slicer.run(() => this.write(step));
    }
  }

  /** Makes `writeAsync` drop its remaining bytes. */
  cancelWrites(): void {
    this.#slicer.cancel();
  }

  /** The metadata so far. `blocked`, `forwardUrl` and `needsJavaScript` depend on text length and may still change. */
  peek(): PageMetadata {
    return extractMetadata(this.#createPage());
  }

  end(): PageMetadata {
    return extractMetadata(this.endPage(), this.#explain);
  }

  endPage(): Page {
    if (!this.#isComplete) {
      this.#tokenizer.write(this.#charset.flush());
      this.#tokenizer.end();
    }
    this.#scanner.end();
    return this.#createPage();
  }

  #checkComplete(): void {
    const page = this.#createPage();
    this.#updateDeclared(page);
    const { cardFields, authorAndDate, sameOriginImage } = this.#declared;
    if (cardFields && (authorAndDate || this.#bodyBytes >= BYLINE_SEARCH_BYTES)) {
      this.#isComplete =
        this.#bodyBytes >= PHOTO_SEARCH_BYTES[sameOriginImage ? 'sameOrigin' : 'crossOrigin'] || hasFallbackPhoto(page);
      this.#isSufficient = this.#isComplete || sameOriginImage;
    }
    if (this.#isComplete) this.#tokenizer.stop();
    // Doubling makes the number of checks logarithmic.
    this.#nextCheckAt = 2 * this.#bodyBytes;
  }

  /** The rules run again only after new tags, and only for what was not declared yet. */
  #updateDeclared(page: Page): void {
    const size = page.candidates.declarationSize;
    if (size === this.#checkedSize) return;
    this.#checkedSize = size;
    const declared = this.#declared;
    declared.cardFields ||= declaresCardFields(page);
    if (!declared.cardFields) return;
    declared.authorAndDate ||= declaresAuthorAndDate(page);
    declared.sameOriginImage ||= declaresSameOriginImage(page);
  }

  #createPage(): Page {
    const { candidates } = this.#scanner;
    const language = candidates.language ?? candidates.metas.get('content-language')?.[0];
    return new Page(this.#url, candidates, this.#charset.getDecoder(language));
  }
}

export function createExtractor(source: PageSource): Extractor {
  return new Extractor(source);
}

export function extractPage(bytes: Uint8Array, source: PageSource): PageMetadata {
  const extractor = createExtractor(source);
  extractor.write(bytes);
  return extractor.end();
}
