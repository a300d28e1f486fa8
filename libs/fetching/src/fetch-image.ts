import { CardError } from '#contracts';
import type { FetchContext } from './fetch-context.ts';
import { ACCEPT_IMAGES, isImageFile, readImage } from './image-file.ts';
import { getImageLimits } from './image-search.ts';
import { RedirectChain } from './redirect-chain.ts';

/** Downloads the image at the request's own URL, of any dimensions within the limits. */
export function fetchImage(context: FetchContext): Promise<Uint8Array> {
  const { settings, request } = context;
  const chain = new RedirectChain(context, context.createDeadline(settings.imageTimeoutMs), {
    redirectUrls: context.redirects,
  });
  return chain.get(request.requestUrl ?? request.url, ACCEPT_IMAGES, async (download) => {
    if (!download.ok) throw new CardError('http_error', `The server responded with status ${download.status}.`);
    const outcome = await readImage(download, { ...getImageLimits(settings), minSide: 1 });
    if (isImageFile(outcome)) return outcome.bytes;
    throw new CardError('invalid_response', outcome?.message ?? 'The image has no area.');
  });
}
