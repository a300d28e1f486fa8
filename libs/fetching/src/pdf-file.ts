import type { ImageError } from '#contracts';
import { mergePdfInfo } from '#extraction';
import { ImageDecodeError } from '#rendering';
import type { Download } from './download.ts';
import type { FetchContext } from './fetch-context.ts';
import { toImageError } from './image-file.ts';
import type { PageResult } from './page-result.ts';
import type { RedirectChain } from './redirect-chain.ts';

/** Readers accept the signature anywhere in this many bytes. */
const SIGNATURE_SEARCH_BYTES = 1024;

/** Downloads a PDF within the byte and time limits of an image. `chunks` were read already. */
export async function downloadPdf(
  { context, deadline }: RedirectChain,
  download: Download,
  chunks: Buffer[],
): Promise<Buffer | ImageError> {
  const { maxImageBytes, imageTimeoutMs } = context.settings;
  const restoreDeadline = deadline.shorten(imageTimeoutMs);
  try {
    const isDeclaredTooLarge = Number(download.headers['content-length']) > maxImageBytes;
    if (isDeclaredTooLarge || !(await download.readInto(chunks, maxImageBytes)))
      return { code: 'image_too_large', message: `The PDF exceeds LINKCARD_MAX_PICTURE_BYTES (${maxImageBytes}).` };
  } catch (error) {
    return toImageError(error);
  } finally {
    restoreDeadline();
  }
  const bytes = Buffer.concat(chunks);
  if (!bytes.subarray(0, SIGNATURE_SEARCH_BYTES).includes('%PDF-'))
    return { code: 'corrupt_image', message: 'The response is not a PDF.' };
  download.retain();
  return bytes;
}

/** Adds the title, author and first page of `page.pdf`. Call it after the download has released its connection. */
export async function parsePdf(
  context: FetchContext,
  { pdf, ...page }: PageResult,
  shouldRenderPage: boolean,
): Promise<PageResult> {
  if (!pdf) return page;
  if ('code' in pdf) return { ...page, sourceImage: pdf };
  try {
    const { firstPage, ...info } = await context.inspector.readPdf(context.pageUrl!.host, pdf, shouldRenderPage);
    return {
      ...page,
      metadata: { ...page.metadata, preview: mergePdfInfo(page.metadata.preview, info) },
      sourceImage: firstPage ? { bytes: Buffer.from(firstPage), width: null, height: null, vector: false } : undefined,
    };
  } catch (error) {
    if (!(error instanceof ImageDecodeError)) throw error;
    // The Info dictionary may be readable although the first page exceeds a limit.
    const canRetry = shouldRenderPage && error.code === 'decode_limit';
    return { ...(canRetry ? await parsePdf(context, { ...page, pdf }, false) : page), sourceImage: error.toJSON() };
  }
}
