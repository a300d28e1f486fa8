import { createPreviewImage, type PageSnapshot, type Preview, type Timings, toSourceOrigins } from '#contracts';
import type { PageMetadata } from '#extraction';
import { getActiveTraceparent, withSpan, metrics, redactUrl, withTraceparent } from '#telemetry';
import { explainPage } from './explain-page.ts';
import type { IconCache, IconOutcome } from './icon-cache.ts';
import { type ImageOutcome, isImageFile } from './image-file.ts';
import { type ImageSelection, ImageSearch } from './image-search.ts';
import { createPageDetails, toPageMetadata } from './page-snapshot.ts';
import { parsePdf } from './pdf-file.ts';
import type { PageResult } from './page-result.ts';
import { readPage } from './read-page.ts';
import type { FetchResult, FetchHooks } from './request.ts';
import type { FetchContext } from './fetch-context.ts';

const NO_IMAGE: ImageSelection = { image: null, sourceImage: null };

export const recordStageDuration: NonNullable<FetchHooks['onStageEnd']> = (stage, durationMs) =>
  metrics.stageDuration.record(durationMs / 1000, { stage });

/** Fetches one card's page, and concurrently its image and icon as soon as the head declares them. */
export class CardFetch {
  /** May resolve after `run` returns, and then only fills the icon cache. */
  icon: Promise<IconOutcome> | undefined;
  readonly #context: FetchContext;
  readonly #icons: IconCache;
  readonly #hooks: FetchHooks;
  readonly #traceparent = getActiveTraceparent();
  #iconLinks: string | undefined;
  #iconDueAt = 0;
  #search: ImageSearch | undefined;
  #choice: Promise<ImageSelection> | undefined;
  readonly #candidates = Promise.withResolvers<PageMetadata['images']>();

  constructor(context: FetchContext, icons: IconCache, hooks: FetchHooks) {
    this.#hooks = hooks;
    this.#context = context;
    this.#icons = icons;
  }

  async run(): Promise<FetchResult> {
    const timings: Timings = {};
    const { page: snapshot } = this.#context.request;
    const page = snapshot ? await this.#restorePage(snapshot, timings) : await this.#fetchPage(timings);
    const { metadata, sourceImage: linked, isFile = false } = page;
    const pageDetails = snapshot ? undefined : createPageDetails(page, this.#context);
    const pageKind = { needsJavaScript: metadata.needsJavaScript, isFile, pageDetails };
    if (!snapshot) this.#hooks.onPreview?.({ ...pageKind, preview: metadata.preview, timings: { ...timings } });
    if (this.#context.request.layout === 'none') {
      return { preview: metadata.preview, sourceImage: null, icon: null, pictureFailed: false, timings, ...pageKind };
    }
    this.#prefetch(metadata);
    const { image, sourceImage, imageError, redirects } = linked
      ? selectLinkedImage(metadata.preview, linked)
      : await this.#waitForImage(timings);
    const icon = await this.#waitForIcon();
    const preview = {
      ...metadata.preview,
      image: this.#context.request.layout === 'screenshot' ? metadata.preview.image : image,
      icon: icon ? { url: icon.url, storedUrl: null } : metadata.preview.icon,
    };
    return {
      preview,
      sourceImage,
      icon: icon?.bytes ?? null,
      isIconPending: icon === undefined,
      sourceOrigins: toSourceOrigins(redirects, icon?.redirects),
      pictureFailed: imageError !== undefined,
      imageError,
      timings,
      ...pageKind,
      ...(pageDetails &&
        this.#context.request.isInspection && {
          pageDetails: { ...pageDetails, explanation: explainPage(page, preview, this.#search?.attempts, sourceImage) },
        }),
    };
  }

  async #restorePage(snapshot: PageSnapshot, timings: Timings): Promise<PageResult> {
    const { preview, details } = snapshot;
    if (details.hasInlineImage && this.#needsImage) {
      const page = await this.#fetchPage(timings);
      return { ...page, metadata: { ...page.metadata, preview } };
    }
    this.#context.pageUrl = new URL(preview.url);
    this.#candidates.resolve(details.images);
    return { metadata: toPageMetadata(snapshot) };
  }

  get #needsImage(): boolean {
    const { layout } = this.#context.request;
    return layout !== 'none' && layout !== 'screenshot';
  }

  async #fetchPage(timings: Timings): Promise<PageResult> {
    const startedAt = performance.now();
    let response: PageResult | undefined;
    try {
      response = await withSpan('page', { 'url.full': redactUrl(this.#context.request.url) }, () =>
        readPage(this.#context, (metadata) => metadata.blocked || metadata.forwardUrl || this.#prefetch(metadata)),
      );
      return await parsePdf(this.#context, response, this.#needsImage);
    } finally {
      timings.pageMs = Math.round(performance.now() - startedAt);
      (this.#hooks.onStageEnd ?? recordStageDuration)('page', timings.pageMs);
      this.#candidates.resolve(response?.metadata.images ?? []);
    }
  }

  #prefetch({ images: [best], icons }: PageMetadata): void {
    if (this.#context.request.layout === 'none') return;
    if (best && !this.#search && this.#needsImage) {
      const search = (this.#search = new ImageSearch(this.#context));
      this.#choice = this.#withSiblingSpan('picture', async () => {
        void search.load(best.url);
        return search.select(await this.#candidates.promise);
      });
      // Nothing awaits the selection if the page fails.
      this.#choice.catch(() => {});
    }
    if (this.#iconLinks === icons.join()) return;
    this.#iconLinks = icons.join();
    const { request, settings } = this.#context;
    const waitMs = request.canBePartial ? settings.iconWaitMs : settings.maxWaitMs + settings.imageTimeoutMs;
    this.#iconDueAt = performance.now() + waitMs;
    this.icon = this.#withSiblingSpan('icon', () => this.#icons.find(icons, this.#context));
  }

  /** Starts a sibling of the page's span, even when called inside that span. */
  #withSiblingSpan<T>(name: string, work: () => Promise<T>): Promise<T> {
    return withTraceparent(this.#traceparent, () => withSpan(name, {}, work));
  }

  async #waitForImage(timings: Timings): Promise<ImageSelection> {
    if (!this.#choice) return NO_IMAGE;
    const choice = await this.#choice;
    timings.imageMs = Date.now() - this.#search!.startedAt!;
    (this.#hooks.onStageEnd ?? recordStageDuration)('picture', timings.imageMs);
    return choice;
  }

  async #waitForIcon(): Promise<IconOutcome> {
    const deadline = this.#context.createDeadline(this.#iconDueAt - performance.now());
    deadline.resume();
    return deadline
      .race(this.icon!)
      .catch(() => undefined)
      .finally(() => deadline.pause());
  }
}

function selectLinkedImage({ url, type }: Preview, outcome: NonNullable<ImageOutcome>): ImageSelection {
  if (!isImageFile(outcome)) return { ...NO_IMAGE, imageError: outcome };
  const { width, height, bytes } = outcome;
  // A PDF's first page has no URL of its own.
  return { image: type === 'pdf' ? null : createPreviewImage({ url, width, height }), sourceImage: bytes };
}
