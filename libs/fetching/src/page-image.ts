import type { Download } from './download.ts';
import { findHostHeaders } from './host-headers.ts';
import { ACCEPT_IMAGES, type ImageLimits, type ImageOutcome, readImage } from './image-file.ts';
import type { RedirectChain } from './redirect-chain.ts';

/** Downloads an image that the page names, with the page's origin as `Referer`. */
export async function downloadPageImage(chain: RedirectChain, url: string, limits: ImageLimits): Promise<ImageOutcome> {
  const { pageUrl, request, settings } = chain.context;
  const imageUrl = new URL(url);
  const isSameOrigin = imageUrl.origin === pageUrl?.origin;
  // Another site must not be able to embed a private image, either directly or through a redirect.
  const canAuthenticate = isSameOrigin && imageUrl.origin === new URL(request.url).origin;
  const secretHeaders = canAuthenticate ? findHostHeaders(settings.hostHeaders, imageUrl, request.client) : undefined;
  const read = (download: Download) => readImage(download, limits);
  const readUnlessForbidden = async (download: Download) =>
    download.status === 403 && !isSameOrigin ? null : read(download);
  // Hotlink protection either requires the page as the referrer, or rejects every referrer but its own site.
  return (
    (await chain.get(url, ACCEPT_IMAGES, readUnlessForbidden, { referrer: pageUrl, secretHeaders })) ??
    chain.get(url, ACCEPT_IMAGES, read)
  );
}
