import { CardError } from '#contracts';
import { createExtractor, type Extractor, type PageMetadata } from '#extraction';
import type { Deadline } from '#http-client';
import type { Download } from './download.ts';
import type { RedirectChain } from './redirect-chain.ts';

const HEAD_REPORT_DELAY_MS = 5;
/** How long the body is read once it can only add a fallback photo. */
const PHOTO_WAIT_MS = 50;

/**
 * Feeds a page to the extractor until it is complete, or `maxHtmlBytes` or the deadline is reached. `onHead` receives
 * the metadata so far if the head has ended and the body is still loading.
 */
export async function readHtml(
  chain: RedirectChain,
  download: Download,
  { start, contentType, onHead }: { start: Buffer[]; contentType?: string; onHead?: (metadata: PageMetadata) => void },
): Promise<PageMetadata> {
  const { maxHtmlBytes, bodyMs } = chain.context.settings;
  const extractor = createExtractor({
    url: download.url.href,
    contentType,
    explain: chain.context.request.isInspection,
  });
  let restoreDeadline: (() => void) | undefined;
  let restorePhotoWait: (() => void) | undefined;
  const reportHead = () => {
    try {
      const metadata = extractor.peek();
      if (chain.context.request.canBePartial && metadata.preview.title && !metadata.forwardUrl)
        restoreDeadline = chain.deadline.shorten(bodyMs);
      onHead?.(metadata);
    } catch (error) {
      // An error thrown from this timer would crash the process.
      chain.deadline.abort(error as Error);
    }
  };
  let headTimer: NodeJS.Timeout | undefined;
  try {
    for (
      let remainingBytes = maxHtmlBytes, chunk;
      remainingBytes > 0 && (chunk = start.shift() ?? (await download.read()));
    ) {
      await writeUntilDeadline(extractor, chunk.subarray(0, remainingBytes), chain.deadline);
      // The read rejects with the error of the deadline.
      if (chain.deadline.reason && !extractor.isComplete) await download.read();
      remainingBytes -= chunk.length;
      if (extractor.isComplete) break;
      if (extractor.isSufficient) restorePhotoWait ??= chain.deadline.shorten(PHOTO_WAIT_MS);
      // Most pages end within this delay, which saves a second extraction and frees the connection for the image.
      if (extractor.headEnded) headTimer ??= setTimeout(reportHead, HEAD_REPORT_DELAY_MS);
    }
    return extractor.end();
  } catch (error) {
    if (!(error instanceof CardError) || chain.context.abortReason) throw error;
    const headWasRead = extractor.headEnded || error.code === 'timeout';
    const metadata = extractor.end();
    if (!headWasRead || !(metadata.preview.title || metadata.forwardUrl)) throw error;
    chain.context.isPartial = restoreDeadline !== undefined && !extractor.isSufficient && error.code === 'timeout';
    return metadata;
  } finally {
    clearTimeout(headTimer);
    restorePhotoWait?.();
    restoreDeadline?.();
  }
}

/** An expensive page yields to cheaper ones, so it may still be waiting when `deadline` ends. The rest is then dropped. */
export async function writeUntilDeadline(extractor: Extractor, bytes: Uint8Array, deadline: Deadline): Promise<void> {
  try {
    await deadline.race(extractor.writeAsync(bytes));
  } catch (error) {
    if (error !== deadline.reason) throw error;
    extractor.cancelWrites();
  }
}
