import type { Download } from './download.ts';
import { isJpeg, readImageHeader } from './image-header.ts';

export const HTML_TYPE = /^(text\/html|application\/xhtml\+xml)\b/i;
const XML_TYPE = /^(text|application)\/xml\b/i;
const VALID_TYPE = /^[\w.+-]+\/[\w.+-]/;
/** Types that say nothing about the content. */
const GENERIC_TYPE = /^(unknown\/|\w+\/(x-)?(octet-stream|unknown|binary|(force-)?download)\b)/i;
const STARTS_AS_HTML = /^\s*<(!doctype html|!--|html|head|meta|title|script|body)/i;
const FIRST_ELEMENT = /<(?:!doctype\s+)?([a-z][\w:.-]*)/i;
const SNIFF_BYTES = { html: 0, xml: 512, generic: 64 };

/** The declared content type, corrected by the first bytes of the body. The chunks that it reads go into `start`. */
export async function detectContentType(download: Download, start: Buffer[]): Promise<string> {
  const declared = download.headers['content-type'] ?? '';
  const kind = classify(declared);
  if (!kind) return declared;
  await download.readInto(start, SNIFF_BYTES[kind]);
  const bytes = start.length === 1 ? start[0]! : Buffer.concat(start);
  const text = bytes.toString('utf8', 0, 1024).trimStart();
  if (text.startsWith('%PDF-')) return 'application/pdf';
  // A script that serves an image often keeps its default type, text/html.
  if (kind === 'html') return !text.startsWith('<') && isImage(bytes) ? 'image/*' : declared;

  const charset = /charset=.*/i.exec(declared)?.[0];
  const withCharset = (type: string) => (charset ? `${type}; ${charset}` : type);
  const isHtmlRoot = text.startsWith('<') && FIRST_ELEMENT.exec(text)?.[1]?.toLowerCase() === 'html';
  if (kind === 'xml' && isHtmlRoot) return withCharset('application/xhtml+xml');
  if (kind === 'generic' && (isHtmlRoot || STARTS_AS_HTML.test(text))) return withCharset('text/html');
  return isImage(bytes) ? 'image/*' : declared;
}

function classify(contentType: string): keyof typeof SNIFF_BYTES | undefined {
  if (HTML_TYPE.test(contentType)) return 'html';
  if (XML_TYPE.test(contentType)) return 'xml';
  return !VALID_TYPE.test(contentType) || GENERIC_TYPE.test(contentType) ? 'generic' : undefined;
}

function isImage(start: Buffer): boolean {
  return isJpeg(start) || readImageHeader(start) !== undefined;
}
