import { CardError, createPreviewImage, type ImageError, type Preview } from '#contracts';
import type { PageMetadata } from '#extraction';
import type { Deadline } from '#http-client';
import { ImageDecodeError } from '#rendering';
import { JobDeferredError } from './job-deferred.error.ts';
import { type ImageFile, type ImageLimits, type ImageOutcome, isImageFile, readDataUrl } from './image-file.ts';
import { canBeBlank, isTruncated } from './image-header.ts';
import { downloadPageImage } from './page-image.ts';
import { RedirectChain } from './redirect-chain.ts';
import type { FetchSettings } from './settings.ts';
import { getHostAndPort, type FetchContext } from './fetch-context.ts';

const MIN_SIDE = 16;
/** No layout displays an image whose long or short side is smaller. */
const MIN_DISPLAY_SIZE = { long: 64, short: 32 };

type Candidate = NonNullable<Preview['image']>;

export interface ImageSelection {
  image: Candidate | null;
  sourceImage: Buffer | null;
  /** The URLs that the image's URL redirected to. */
  redirects?: string[];
  /** Why the first failed candidate failed, if none could be used. */
  imageError?: ImageError;
}

export interface ImageAttempt {
  outcome: ImageOutcome;
  /** Why a downloaded file is used only if no later candidate is better. */
  defect?: 'too_small' | 'corrupt' | 'blank';
}

export function getImageLimits({ maxImageBytes, decoderLimits }: FetchSettings): ImageLimits {
  return { maxBytes: maxImageBytes, maxPixels: decoderLimits.maxPixels, minSide: MIN_SIDE };
}

/** Selects the first usable image candidate of a page. All candidates share one deadline. */
export class ImageSearch {
  /** Epoch milliseconds. */
  startedAt: number | undefined;
  /** By URL, for each candidate that `select` examined. */
  readonly attempts = new Map<string, ImageAttempt>();
  readonly #context: FetchContext;
  readonly #deadline: Deadline;
  readonly #loads = new Map<string, Promise<ImageOutcome | Error>>();
  readonly #redirects = new Map<string, string[]>();

  constructor(context: FetchContext) {
    this.#context = context;
    this.#deadline = context.createDeadline(context.settings.imageTimeoutMs);
  }

  /** Starts a download before `select` needs it. Never rejects. */
  load(url: string): Promise<ImageOutcome | Error> {
    this.startedAt ??= Date.now();
    if (!this.#loads.has(url)) this.#loads.set(url, this.#download(url));
    return this.#loads.get(url)!;
  }

  async select(all: PageMetadata['images']): Promise<ImageSelection> {
    const { maxImageCandidates, imageTimeoutMs } = this.#context.settings;
    const candidates = all.filter(({ isFallback }, index) => index < maxImageCandidates || isFallback);
    // Hedging: a slow candidate keeps its full timeout, and the next one is downloaded concurrently.
    let ahead = 0;
    const hedge = setInterval(
      () => {
        const next = candidates[++ahead];
        if (next) void this.load(next.url);
      },
      imageTimeoutMs / (maxImageCandidates + 1),
    );
    let imageError: ImageError | undefined;
    let fallback: ImageSelection | undefined;
    try {
      for (const [index, candidate] of candidates.entries()) {
        ahead = Math.max(ahead, index);
        const outcome = await this.load(candidate.url);
        if (outcome instanceof Error) throw outcome;
        const attempt: ImageAttempt = { outcome };
        this.attempts.set(candidate.url, attempt);
        if (!isImageFile(outcome)) {
          imageError ??= outcome ?? undefined;
          continue;
        }
        const { width, height, bytes } = outcome;
        const { url, alt } = candidate;
        // A `data:` URL is never returned to callers.
        const image = url.startsWith('data:') ? null : createPreviewImage({ url, width, height, alt });
        const choice = { image, sourceImage: bytes, redirects: this.#redirects.get(url) };
        // The renderer detects a blank image too, so a sole candidate needs no decoder process.
        if (candidates.length === 1 && !this.#context.request.isInspection) return choice;
        const defect = isTiny(outcome) ? 'too_small' : isTruncated(bytes) ? 'corrupt' : await this.#inspect(bytes);
        if (!defect) return choice;
        attempt.defect = defect === 'too_small' || defect === 'corrupt' ? defect : 'blank';
        if (defect !== 'empty') fallback ??= choice;
      }
      return fallback ?? { image: null, sourceImage: null, imageError };
    } finally {
      clearInterval(hedge);
      this.#deadline.abort();
    }
  }

  /** Null unless decoding shows that the file is blank or corrupt. */
  async #inspect(bytes: Buffer) {
    if (!canBeBlank(bytes)) return null;
    const { inspector, request } = this.#context;
    try {
      return await inspector.detectBlank(new URL(request.url).host, bytes);
    } catch (error) {
      if (!(error instanceof ImageDecodeError)) throw error;
      return error.code === 'corrupt_image' ? 'corrupt' : null;
    }
  }

  async #download(url: string): Promise<ImageOutcome | Error> {
    const { settings, scheduler } = this.#context;
    if (url.startsWith('data:')) return readDataUrl(url, getImageLimits(settings));
    const redirectUrls: string[] = [];
    this.#redirects.set(url, redirectUrls);
    const chain = new RedirectChain(this.#context, this.#deadline, { redirectUrls });
    try {
      return await downloadPageImage(chain, url, getImageLimits(settings));
    } catch (error) {
      if (this.#context.abortReason) return this.#context.abortReason;
      if (error instanceof CardError) return error.code === 'overloaded' ? error : error.toJSON();
      // Defer the job if the host is only busy. If it is unresponsive, the image fails.
      const isHostSilent =
        error instanceof JobDeferredError && !scheduler.breaker.hasRespondedRecently(getHostAndPort(chain.url!));
      return isHostSilent ? { code: 'timeout', message: `${chain.url!.host} is not responding.` } : (error as Error);
    }
  }
}

function isTiny({ width, height, vector }: ImageFile): boolean {
  if (vector || width === null || height === null) return false;
  return Math.max(width, height) < MIN_DISPLAY_SIZE.long || Math.min(width, height) < MIN_DISPLAY_SIZE.short;
}
