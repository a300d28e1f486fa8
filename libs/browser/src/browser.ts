import {
  type BrowseJob,
  type BrowserError,
  CardError,
  getViewport,
  removeTrackingParameters,
  type Lane,
} from '#contracts';
import { createFetcher, type Fetcher, type FetchResult } from '#fetching';
import { Connector, getHost } from '#http-client';
import { metrics, redactUrl, withSpan } from '#telemetry';
import { ChromiumPool } from './chromium/chromium-pool.ts';
import { findExecutable } from './chromium/find-executable.ts';
import { JobLimiter } from './job-limiter.ts';
import { PageSession, type RenderedPage } from './page/page-session.ts';
import type { BrowserSettings } from './settings.ts';

/** A card's content before it is rendered. */
export type PageContent = Pick<
  FetchResult,
  | 'preview'
  | 'sourceImage'
  | 'icon'
  | 'pictureFailed'
  | 'imageError'
  | 'pageDetails'
  | 'isIconPending'
  | 'sourceOrigins'
  | 'timings'
> & {
  browserError?: BrowserError;
};

/** The page, the options, and the content that the page's HTML gave. */
export type BrowseRequest = Pick<
  BrowseJob,
  | 'url'
  | 'requestUrl'
  | 'client'
  | 'blockedHosts'
  | 'language'
  | 'javascript'
  | 'renderOptions'
  | 'isFile'
  | 'page'
  | 'isInspection'
> &
  PageContent;

export interface BrowseOptions {
  lane?: Lane;
  /** As in `FetchRequest`. */
  canBePartial?: boolean;
  /** Ends the wait for a permit. It does not stop a page that has started. */
  signal?: AbortSignal;
  onStart?: () => void;
}

/** Loads pages in Chromium, and passes the rendered DOM through the fetcher's extraction and image download. */
export class Browser {
  readonly limiter: JobLimiter;
  readonly #settings: BrowserSettings;
  readonly #pool: ChromiumPool;
  readonly #connector: Connector;
  readonly #fetcher: Fetcher;

  constructor(settings: BrowserSettings) {
    this.#settings = settings;
    this.limiter = new JobLimiter(settings.concurrency, settings.fetch.hostConcurrency);
    this.#pool = new ChromiumPool(settings);
    this.#connector = new Connector(settings.fetch);
    this.#fetcher = createFetcher(settings.fetch);
  }

  /** Says how to install Chromium, if it is missing. */
  getInstallHint(): string | undefined {
    const executable = findExecutable(this.#settings);
    return executable instanceof CardError ? executable.message : undefined;
  }

  /** Rejects with a `CardError`. `toBrowserError` decides whether the card can do without the browser. */
  async browse(
    request: BrowseRequest,
    { lane = 'live', canBePartial, signal, onStart }: BrowseOptions = {},
  ): Promise<PageContent> {
    let startedAt = 0;
    const page = await this.limiter.run(getHost(new URL(request.preview.url)), lane, signal, () => {
      startedAt = performance.now();
      onStart?.();
      return withSpan('browser page', { 'url.full': redactUrl(request.url) }, () => this.#loadPage(request));
    });
    const browserMs = Math.round(performance.now() - startedAt);
    metrics.stageDuration.record(browserMs / 1000, { stage: 'browser' });

    const { url, client, blockedHosts, language, renderOptions, isFile } = request;
    // Chromium's viewer page for a file says less than the file's own preview, and a stored page stays as it is.
    const {
      preview,
      sourceImage,
      icon,
      pictureFailed,
      imageError,
      pageDetails,
      isIconPending,
      sourceOrigins,
      timings,
    } =
      isFile || request.page
        ? request
        : await this.#fetcher.fetch({
            url,
            client,
            blockedHosts,
            language,
            layout: renderOptions.layout,
            canBePartial,
            isInspection: request.isInspection,
            document: page,
          });
    return {
      preview,
      sourceImage: page.screenshot ?? sourceImage,
      icon,
      isIconPending,
      sourceOrigins,
      pageDetails: pageDetails && { ...pageDetails, redirects: request.pageDetails?.redirects ?? [] },
      pictureFailed: pictureFailed && !page.screenshot,
      imageError: page.screenshot ? undefined : imageError,
      timings: { ...request.timings, ...timings, pageMs: (request.timings.pageMs ?? 0) + browserMs },
    };
  }

  async close(): Promise<void> {
    await Promise.all([this.#pool.close(), this.#fetcher.close()]);
    this.#connector.close();
  }

  #loadPage({
    url,
    requestUrl,
    blockedHosts,
    language,
    javascript,
    renderOptions,
    preview,
  }: BrowseRequest): Promise<RenderedPage> {
    const request = {
      url: removeTrackingParameters(requestUrl ?? url),
      blockedHosts,
      language,
      staticTitle: preview.title,
      isScriptEnabled: javascript !== 'never',
      screenshot:
        renderOptions.layout === 'screenshot' ? { ...renderOptions, ...getViewport(renderOptions) } : undefined,
    };
    return this.#pool.run((chromium) => new PageSession(chromium, this.#connector, this.#settings, request).load());
  }
}
