import { isUtf8 } from 'node:buffer';
import { constants, crc32, deflateRawSync } from 'node:zlib';
import type { GzippedPage } from '#sample-sites';

const SLASH = String.raw`(?:\\*/|\\u002f|&#x2f;|&#47;)`;
const ABSOLUTE_URL_START = new RegExp(
  String.raw`(?:https?:)?${SLASH}{2}(?!schema\.org|www\.w3\.org|ogp\.me)[\w-]+(?:\.[\w-]+)+(?::\d+)?`,
  'gi',
);
const IMAGE_TAG = /<meta\b[^>]*\b(?:og|twitter):image[^>]*>/gi;
const REQUESTED_TAG =
  /<link\b[^>]*(?:rel=["']?[^"'>]*icon|\+oembed)[^>]*>|<base\b[^>]*>|<meta\b[^>]*http-equiv=["']?refresh[^>]*>/gi;
const GZIP_HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3]);
const FLUSH = { finishFlush: constants.Z_FULL_FLUSH };

/** Points every absolute URL at `origin`, and removes the tags that make a previewer request another file. */
export function disarmLinks(html: string, origin: string): string {
  return html.replace(REQUESTED_TAG, '').replace(ABSOLUTE_URL_START, `${origin}/outside`);
}

/** A page whose image and icon tags are replaced in each response. The rest of it is compressed once. */
export class PageTemplate {
  readonly #contentType: string;
  readonly #before: Buffer;
  readonly #after: Buffer;
  readonly #deflatedBefore: Buffer;
  readonly #deflatedAfter: Buffer;

  constructor(page: Buffer, origin: string) {
    this.#contentType = isUtf8(page) ? 'text/html; charset=utf-8' : 'text/html';
    const html = disarmLinks(page.toString('latin1'), origin);
    const imageIndex = html.search(IMAGE_TAG);
    const index = imageIndex >= 0 ? imageIndex : Math.max(0, html.search(/<title\b|<\/head|<body/i));
    this.#before = Buffer.from(html.slice(0, index), 'latin1');
    this.#after = Buffer.from(html.slice(index).replace(IMAGE_TAG, ''), 'latin1');
    this.#deflatedBefore = deflateRawSync(this.#before, FLUSH);
    this.#deflatedAfter = deflateRawSync(this.#after);
  }

  /** One gzip member, whose deflate blocks are joined at full flushes. */
  render(imageUrl: string): GzippedPage {
    const tags = Buffer.from(
      `<meta property="og:image" content="${imageUrl.replaceAll('&', '&amp;')}"><link rel="icon" type="image/png" href="/icon">`,
    );
    const parts = [this.#before, tags, this.#after];
    const trailer = Buffer.alloc(8);
    trailer.writeUInt32LE(parts.reduce((checksum, part) => crc32(part, checksum), 0));
    trailer.writeUInt32LE(this.#before.length + tags.length + this.#after.length, 4);
    const chunks = [GZIP_HEADER, this.#deflatedBefore, deflateRawSync(tags, FLUSH), this.#deflatedAfter, trailer];
    return { contentType: this.#contentType, chunks };
  }
}
