import { isUtf8 } from 'node:buffer';
import { unescape } from 'node:querystring';
import { extractPage, type PageMetadata, createFilePreview } from '#extraction';
import { detectContentType, HTML_TYPE } from './content-type.ts';
import type { Download } from './download.ts';
import { readImage, toImageError } from './image-file.ts';
import { getImageLimits } from './image-search.ts';
import type { PageResult } from './page-result.ts';
import { downloadPdf } from './pdf-file.ts';
import { readHtml } from './read-html.ts';
import { createBlockedError, createHttpError, isBlockedResponse, CHALLENGE_STATUSES } from './http-errors.ts';
import type { RedirectChain } from './redirect-chain.ts';

const MAX_DISPOSITION_LENGTH = 4096;

/** Reads an HTML page or an image, or just enough of another file to identify it. */
export async function readResponse(
  chain: RedirectChain,
  download: Download,
  onHead: (metadata: PageMetadata) => void,
): Promise<PageResult> {
  if (isBlockedResponse(download)) throw createBlockedError(download.url);
  if (!download.ok) return { metadata: await readChallenge(chain, download) };
  const start: Buffer[] = [];
  const contentType = await detectContentType(download, start);
  if (HTML_TYPE.test(contentType)) return { metadata: await readHtml(chain, download, { start, contentType, onHead }) };

  const metadata = await getFileMetadata(download, contentType);
  if (metadata.preview.type === 'pdf')
    return { metadata, isFile: true, pdf: await downloadPdf(chain, download, start) };
  if (metadata.preview.type !== 'image' || chain.context.request.layout === 'none') return { metadata, isFile: true };
  return {
    metadata,
    isFile: true,
    sourceImage: await readImage(download, getImageLimits(chain.context.settings), start).catch(toImageError),
  };
}

/** Returns the metadata of a bot challenge, and throws `http_error` for any other error page. */
async function readChallenge(chain: RedirectChain, download: Download): Promise<PageMetadata> {
  const contentType = download.headers['content-type'] ?? '';
  if (!CHALLENGE_STATUSES.has(download.status) || !HTML_TYPE.test(contentType)) throw createHttpError(download);
  const restore = chain.deadline.shorten(chain.context.settings.bodyMs);
  const metadata = await readHtml(chain, download, { start: [], contentType }).catch(toImageError);
  restore();
  if ('code' in metadata || !metadata.blocked) throw createHttpError(download);
  return { ...metadata, forwardUrl: null };
}

async function getFileMetadata({ url, headers }: Download, contentType: string): Promise<PageMetadata> {
  const disposition = headers['content-disposition']?.slice(0, MAX_DISPOSITION_LENGTH);
  const fileName = disposition && (await parseFileName(disposition));
  const preview = createFilePreview(url.href, contentType, {
    bytes: Number(headers['content-length']) || undefined,
    fileName,
  });
  return { ...extractPage(new Uint8Array(), { url: url.href }), preview, isSparse: false };
}

/** Servers often send the name as raw or percent-encoded UTF-8, contrary to RFC 6266. Node decodes headers as Latin-1. */
async function parseFileName(disposition: string): Promise<string | undefined> {
  const { parse } = await import('content-disposition');
  const bytes = Buffer.from(disposition, 'latin1');
  const { filename } = parse(isUtf8(bytes) ? bytes.toString() : disposition).parameters;
  return filename && /^[ -~]+$/.test(filename) ? unescape(filename) : filename;
}
