import { LRUCache } from 'lru-cache';
import { CardError } from '#contracts';
import { log } from '#telemetry';
import { JobDeferredError } from './job-deferred.error.ts';
import { findHostHeaders } from './host-headers.ts';
import { downloadPageImage } from './page-image.ts';
import { isImageFile } from './image-file.ts';
import { RedirectChain } from './redirect-chain.ts';
import type { FetchContext } from './fetch-context.ts';

const LIMITS = { maxBytes: 512 * 1024, maxPixels: 2048 * 2048, minSide: 8 };
const CANDIDATES = 3;
const HIT_TTL_MS = 3_600_000;
const MISS_TTL_MS = 5 * 60_000;

export interface Icon {
  url: string;
  bytes: Uint8Array;
  redirects: string[];
}

/** Null if the site has no usable icon, and undefined if the download was interrupted. */
export type IconOutcome = Icon | null | undefined;

/** `links` end with the site's /favicon.ico, which is always a candidate. */
export function selectIconCandidates(links: string[]): string[] {
  return [...links.slice(0, -1).slice(0, CANDIDATES - 1), ...links.slice(-1)];
}

/** Caches icons by their candidate URLs, which a site's pages share. */
export class IconCache {
  readonly #cache = new LRUCache<string, { icon: Icon | null }>({
    maxSize: 8 * 2 ** 20,
    sizeCalculation: ({ icon }, key) =>
      512 + key.length + (icon?.redirects.join().length ?? 0) + (icon?.bytes.length ?? 0),
  });
  readonly #loading = new Map<string, Promise<IconOutcome>>();

  /** Never rejects. */
  async find(links: string[], context: FetchContext): Promise<IconOutcome> {
    const candidates = selectIconCandidates(links);
    const { url, client } = context.request;
    // An icon that was downloaded with a client's headers or session cookies is not shared with other clients.
    const owner = findHostHeaders(context.settings.hostHeaders, new URL(url), client) ? client : '';
    const key = [owner, ...candidates].join(' ');
    const cached = this.#cache.get(key);
    if (cached) return cached.icon;
    // A shared download ends with the fetch that started it, and one of the waiting fetches then starts another.
    for (let shared; (shared = this.#loading.get(key));) {
      const icon = await shared;
      if (icon !== undefined || context.abortReason) return icon;
    }
    const loading = this.#load(key, candidates, context);
    this.#loading.set(key, loading);
    return loading;
  }

  async #load(key: string, candidates: string[], context: FetchContext): Promise<IconOutcome> {
    try {
      const icon = await this.#downloadFirstUsable(candidates, context);
      this.#cache.set(key, { icon }, { ttl: icon ? HIT_TTL_MS : MISS_TTL_MS });
      return icon;
    } catch (err) {
      if (!context.abortReason && !(err instanceof JobDeferredError)) log.error({ err }, 'an icon could not be read');
      return undefined;
    } finally {
      this.#loading.delete(key);
    }
  }

  async #downloadFirstUsable(candidates: string[], context: FetchContext): Promise<Icon | null> {
    const deadline = context.createDeadline(context.settings.imageTimeoutMs);
    for (const url of candidates) {
      try {
        const redirects: string[] = [];
        const chain = new RedirectChain(context, deadline, { redirectUrls: redirects });
        const file = await downloadPageImage(chain, url, LIMITS);
        // Copied, because a small Buffer would retain its whole pool.
        if (isImageFile(file)) return { url, bytes: new Uint8Array(file.bytes), redirects };
      } catch (error) {
        if (context.abortReason || !(error instanceof CardError)) throw error;
      }
    }
    return null;
  }
}
