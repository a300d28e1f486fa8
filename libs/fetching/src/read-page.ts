import { CardError, removeTrackingParameters } from '#contracts';
import { createExtractor, mergeOembed, type PageMetadata, findProviderOembedUrl } from '#extraction';
import type { PageResult } from './page-result.ts';
import { writeUntilDeadline } from './read-html.ts';
import { readResponse } from './read-response.ts';
import type { Download } from './download.ts';
import { findHostHeaders } from './host-headers.ts';
import { createBlockedError } from './http-errors.ts';
import { RedirectChain } from './redirect-chain.ts';
import type { FetchContext } from './fetch-context.ts';

const ACCEPT_PAGES = 'text/html,application/xhtml+xml,*/*;q=0.8';
/** The statuses with which a server rejects a query whose signature does not match. */
const BAD_SIGNATURE_STATUSES = new Set([400, 401, 403]);
const MAX_OEMBED_BYTES = 256 * 1024;
/** The fraction of `pageMs` that oEmbed may take if the page already has a title. */
const OPTIONAL_OEMBED_SHARE = 1 / 4;

/** Follows redirects, refreshes and frames to the page, and fills in missing metadata from oEmbed. */
export function readPage(context: FetchContext, onHead: (metadata: PageMetadata) => void): Promise<PageResult> {
  context.pageDeadline = context.createDeadline(context.settings.pageMs);
  const chain = new RedirectChain(context, context.pageDeadline, { redirectUrls: context.redirects });
  const { url, document } = context.request;
  const firstHop = getFirstHopOptions(context);
  const sentAhead = document ? undefined : chain.sendAhead(url, ACCEPT_PAGES, firstHop);
  const read = () => readChain(chain, firstHop, onHead);
  return sentAhead ? sentAhead.then(read) : read();
}

type FirstHopOptions = ReturnType<typeof getFirstHopOptions>;

/** Tracking parameters identify a person, so they are sent only to a server that rejects the URL without them. */
function getFirstHopOptions({ request, settings }: FetchContext) {
  const fullTarget = request.requestUrl && /^https?:\/\/[^/]+([^#]+)/.exec(request.requestUrl)?.[1];
  const secretHeaders = findHostHeaders(settings.hostHeaders, new URL(request.url), request.client);
  return { target: fullTarget && removeTrackingParameters(fullTarget), fullTarget, secretHeaders };
}

async function readChain(
  chain: RedirectChain,
  firstHop: FirstHopOptions,
  onHead: (metadata: PageMetadata) => void,
): Promise<PageResult> {
  const { context } = chain;
  let response: PageResult;
  try {
    response = await followForwards(chain, firstHop, onHead).finally(() => (context.pageDeadline = undefined));
  } catch (error) {
    const isRejected = error instanceof CardError && (error.code === 'blocked' || error.code === 'http_error');
    const metadata = isRejected && (await fetchOembed(chain, null));
    if (!metadata) throw error;
    return { metadata };
  }
  const { metadata } = response;
  if (metadata.blocked) {
    const oembedMetadata = await fetchOembed(chain, null, metadata.oembedUrl);
    if (!oembedMetadata) throw createBlockedError(chain.url!);
    return { metadata: oembedMetadata };
  }
  if (!metadata.isSparse && !(metadata.oembedUrl && lacksPlayer(metadata))) return response;
  return { metadata: (await fetchOembed(chain, metadata, metadata.oembedUrl)) ?? metadata };
}

function lacksPlayer({ preview }: PageMetadata): boolean {
  return !preview.embed && preview.type !== 'article';
}

async function followForwards(
  chain: RedirectChain,
  { target, fullTarget, secretHeaders }: FirstHopOptions,
  onHead: (metadata: PageMetadata) => void,
): Promise<PageResult> {
  const { context } = chain;
  const { url, document } = context.request;
  let status = 0;
  const read = (download: Download) => {
    context.pageUrl = download.url;
    status = download.status;
    return readResponse(chain, download, onHead);
  };
  const requestFirst = async () => {
    try {
      return await chain.get(url, ACCEPT_PAGES, read, { target, secretHeaders });
    } catch (error) {
      if (target === fullTarget || !BAD_SIGNATURE_STATUSES.has(status)) throw error;
      chain.restart();
      return chain.get(url, ACCEPT_PAGES, read, { target: fullTarget, secretHeaders });
    }
  };
  for (let response = await (document ? readDocument(chain, document) : requestFirst()); ;) {
    // The browser has no credentials, and would replace the page with its sign-in form.
    if (secretHeaders) response.metadata.needsJavaScript = false;
    const { forwardUrl, preview } = response.metadata;
    if (!forwardUrl || forwardUrl === preview.url) return response;
    chain.countRedirect();
    response = await chain.get(forwardUrl, ACCEPT_PAGES, read);
  }
}

/** Extracts a rendered DOM, yielding between chunks so that a large one does not block the event loop. */
async function readDocument(chain: RedirectChain, { url, html }: { url: string; html: string }): Promise<PageResult> {
  await chain.visit(url);
  chain.context.pageUrl = chain.url;
  const extractor = createExtractor({
    url,
    contentType: 'text/html; charset=utf-8',
    explain: chain.context.request.isInspection,
  });
  chain.deadline.resume();
  await writeUntilDeadline(extractor, Buffer.from(html), chain.deadline).finally(() => chain.deadline.pause());
  return { metadata: extractor.end() };
}

/** Null if there is no endpoint or no usable response. `metadata` is null if the page request was rejected. */
async function fetchOembed(page: RedirectChain, metadata: PageMetadata | null, discovered?: string | null) {
  const { context, deadline } = page;
  // After a redirect to an interstitial, only the first URL identifies the content.
  const pageUrl = metadata?.preview.url ?? context.request.url;
  let endpoint = discovered;
  for (const url of new Set([pageUrl, getAlternateUrl(page, pageUrl)])) endpoint ??= await findProviderOembedUrl(url);
  if (!endpoint) return null;
  const oembedDeadline = metadata?.preview.title
    ? context.createDeadline(context.settings.pageMs * OPTIONAL_OEMBED_SHARE)
    : deadline;
  try {
    const text = await new RedirectChain(context, oembedDeadline).get(endpoint, 'application/json', async (download) =>
      download.ok ? download.readText(MAX_OEMBED_BYTES) : 'null',
    );
    return mergeOembed(metadata, pageUrl, JSON.parse(text), context.request.isInspection);
  } catch (error) {
    if (!context.abortReason && (error instanceof CardError || error instanceof SyntaxError)) return null;
    throw error;
  }
}

function getAlternateUrl({ context, url }: RedirectChain, pageUrl: string): string {
  return pageUrl === context.request.url ? url!.href : context.request.url;
}
