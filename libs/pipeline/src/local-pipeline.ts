import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { LaneSemaphore } from '#async';
import type { Browser, BrowseRequest, PageContent } from '#browser';
import type { Environment } from '#config';
import {
  type BrowserError,
  CardError,
  type ImageError,
  type EncodedImage,
  type TemplateJob,
  type FetchJob,
  type Format,
  type Preview,
  type RenderOptions,
  type Timings,
  needsBrowser,
  renderOptionsSchema,
  toBrowserError,
} from '#contracts';
import { createFetcher, type Fetcher, type FetchRequest, type FetchResult, readFetchSettings } from '#fetching';
import { createRenderer, readRenderSettings, type Renderer, type RenderSettings } from '#rendering';
import { readTemplateSettings, TemplateRenderer } from '#templates';
import { toCardContent } from './card-content.ts';
import { getRetryDelayMs, readMaxRetries } from './retry-policy.ts';
import { fetchTemplateImages, renderTemplateCard } from './template-steps.ts';

export interface MadeCard {
  /** The normalized URL. */
  url: string;
  preview: Preview;
  /** Null for the `none` layout, and for the `picture` layout of a page without an image. */
  image: { bytes: Uint8Array; format: Format; width: number; height: number } | null;
  /** The page declares an image that could not be loaded, so the card has none. */
  pictureFailed: boolean;
  /** The cause of `pictureFailed`. */
  imageError?: ImageError | null;
  /** Why a page that needed the browser did not get it. */
  browserError?: BrowserError;
  timings: Timings;
}

/** A card that was rendered from a template. `url` and `preview` are null unless a URL was given. */
export interface TemplateCard extends Omit<MadeCard, 'url' | 'preview' | 'image'> {
  url: string | null;
  preview: Preview | null;
  image: NonNullable<MadeCard['image']>;
  /** Unsupported CSS and elements, which were ignored. */
  warnings: string[];
}

/** Identifies a page. `url` is already normalized. With `isBackground`, a fetch can reject with `JobDeferredError`. */
export type PageRequest = Pick<
  FetchJob,
  'url' | 'requestUrl' | 'language' | 'javascript' | 'isBackground' | 'hasTimedOut'
>;

/** The client name of the CLI and the library in `LINKCARD_HOST_HEADERS`. */
const LOCAL_CLIENT = 'local';

/** Fetches and renders in this process, with no broker and no store. */
export class LocalPipeline {
  readonly #fetcher: Fetcher;
  readonly #renderSettings: RenderSettings;
  readonly #renderSemaphore: LaneSemaphore;
  readonly #templateRenderer: TemplateRenderer;
  readonly #maxRetries: number;
  readonly #closed = new AbortController();
  readonly #env: Environment;
  #renderer: Renderer | undefined;
  #browser: Promise<Browser> | undefined;

  /** `defaultRetries` applies when LINKCARD_RETRIES is unset. */
  constructor(env: Environment, defaultRetries?: number) {
    this.#env = env;
    this.#renderSettings = readRenderSettings(env);
    this.#renderSemaphore = new LaneSemaphore(this.#renderSettings.concurrency);
    setMaxListeners(0, this.#closed.signal);
    this.#maxRetries = readMaxRetries(env, defaultRetries);
    this.#templateRenderer = new TemplateRenderer(readTemplateSettings(env));
    this.#fetcher = createFetcher(readFetchSettings(env));
  }

  /** The number of cards that hold their source image in memory and wait to be rendered. */
  get renderBacklog(): number {
    return this.#renderSemaphore.getWaitingCount('live');
  }

  /** Fetches the page once, and returns one card for each of `renditions`. */
  async createCards(page: PageRequest, renditions: RenderOptions[], onPreview?: () => void): Promise<MadeCard[]> {
    const startedAt = performance.now();
    const layouts = renditions.map(({ layout }) => layout).filter((layout) => layout !== 'none');
    // A screenshot needs no source image, so any other layout decides what is downloaded.
    const layout = layouts.find((layout) => layout !== 'screenshot') ?? layouts[0] ?? 'none';
    const fetching = this.#fetchWithRetry({ ...page, layout }, onPreview);
    // Called now, so that its native libraries load while the site responds.
    if (layout !== 'none') this.#getRenderer().preload();
    const fromHtml = await fetching;

    let sharedContent: Promise<PageContent> | undefined;
    const getContent = (renderOptions: RenderOptions): PageContent | Promise<PageContent> => {
      const request = { ...page, ...fromHtml, renderOptions };
      if (!needsBrowser(request, fromHtml)) return fromHtml;
      if (renderOptions.layout === 'screenshot') return this.#browse(request);
      const sharedLayout = layout === 'screenshot' ? 'none' : layout;
      return (sharedContent ??= this.#browse({
        ...request,
        renderOptions: { ...renderOptions, layout: sharedLayout },
      }));
    };

    const createCard = async (renderOptions: RenderOptions): Promise<MadeCard> => {
      const fetched = await getContent(renderOptions);
      const renderStartedAt = performance.now();
      const rendered = renderOptions.layout === 'none' ? null : await this.#render(fetched, renderOptions);
      const { image, icon: _icon, ...content } = toCardContent(fetched, rendered);
      const renderTiming = rendered && { renderMs: getElapsedMs(renderStartedAt) };
      return {
        url: page.url,
        ...content,
        image: image && omitHash(image),
        timings: { ...fetched.timings, ...renderTiming, totalMs: getElapsedMs(startedAt) },
      };
    };
    return Promise.all(renditions.map(createCard));
  }

  async createTemplateCard(
    { url, ...pageOptions }: Omit<PageRequest, 'url'> & { url: string | null },
    template: TemplateJob,
    format: Format,
  ): Promise<TemplateCard> {
    const startedAt = performance.now();
    const { language } = pageOptions;
    const page = url === null ? null : await this.#loadTemplatePage({ url, ...pageOptions });
    const fetchImage = (url: string, requestUrl: string) =>
      this.#fetcher.fetchImage({ url, requestUrl, language, layout: 'picture' });
    for (;;) {
      const request = { template, format, language, page };
      const result = await renderTemplateCard(this.#templateRenderer, () => this.#getRenderer(), request);
      if ('image' in result) {
        const { image, icon: _icon, renderMs, ...details } = result;
        const timings = { ...page?.timings, renderMs, totalMs: getElapsedMs(startedAt) };
        return { url, preview: page?.preview ?? null, image: omitHash(image), ...details, timings };
      }
      const remoteImages = await fetchTemplateImages(result.imageUrls, fetchImage, page?.sourceImage?.length);
      template = { ...template, remoteImages };
    }
  }

  async close(): Promise<void> {
    this.#closed.abort();
    const browser = await this.#browser?.catch(() => undefined);
    await Promise.all([
      browser?.close(),
      this.#fetcher.close(),
      this.#renderer?.close(),
      this.#templateRenderer.close(),
    ]);
  }

  #getRenderer(): Renderer {
    return (this.#renderer ??= createRenderer(this.#renderSettings));
  }

  async #fetchWithRetry(request: FetchRequest, onPreview?: () => void): Promise<FetchResult> {
    for (let retryCount = 0; ; retryCount++) {
      try {
        return await this.#fetcher.fetch({ ...request, client: LOCAL_CLIENT }, { onPreview });
      } catch (error) {
        if (!(error instanceof CardError)) throw error;
        const delayMs = getRetryDelayMs(error.retryAfterMs, retryCount, this.#maxRetries, Math.random());
        if (delayMs === null) throw error;
        await sleep(delayMs, undefined, { signal: this.#closed.signal }).catch(() => Promise.reject(error));
      }
    }
  }

  async #loadTemplatePage(page: PageRequest): Promise<PageContent> {
    const renderOptions = renderOptionsSchema.parse({});
    const request = { ...page, ...(await this.#fetchWithRetry({ ...page, layout: 'large' })), renderOptions };
    return needsBrowser(request, request) ? this.#browse(request) : request;
  }

  async #browse(request: BrowseRequest): Promise<PageContent> {
    this.#browser ??= import('#browser').then(
      ({ Browser, readBrowserSettings }) => new Browser(readBrowserSettings(this.#env)),
    );
    try {
      return await (await this.#browser).browse(request, { signal: this.#closed.signal });
    } catch (error) {
      const browserError = error instanceof CardError && toBrowserError(error, request.renderOptions);
      if (!browserError) throw error;
      return { ...request, browserError };
    }
  }

  #render(fetched: PageContent, renderOptions: RenderOptions) {
    const semaphore = this.#renderSemaphore;
    return semaphore.run(() =>
      this.#getRenderer().render({ ...fetched, renderOptions }, (decoding) => semaphore.releaseWhile('live', decoding)),
    );
  }
}

const omitHash = ({ bytes, format, width, height }: EncodedImage) => ({ bytes, format, width, height });
const getElapsedMs = (startedAt: number) => Math.round(performance.now() - startedAt);
