import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { MIB } from '#config';
import type { RenderJob } from '#contracts';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import type { PageRow } from '../database/tables.ts';
import { WebSettings } from '../settings.ts';
import type { ReadyResult } from './card-content.ts';

type Sources = Pick<
  RenderJob,
  'preview' | 'sourceImage' | 'icon' | 'pictureFailed' | 'imageError' | 'isIconPending' | 'sourceOrigins'
>;

const TTL_MS = 600_000;

/** The downloads of recently fetched pages. With them, another card of a page goes straight to the renderer. */
@Injectable()
export class SourceCache {
  // The bytes are views, which keep the whole message in memory.
  private readonly cache = new LRUCache<string, Sources>({
    maxSize: 16 * MIB,
    sizeCalculation: ({ sourceImage, icon }) => 2000 + ((sourceImage ?? icon)?.buffer.byteLength ?? 0),
  });

  constructor(
    private readonly settings: WebSettings,
    private readonly blocklist: BlocklistService,
  ) {}

  get(page: PageRow): Sources | undefined {
    return this.cache.get(this.getKey(page));
  }

  add(page: PageRow, result: ReadyResult): void {
    const { sources, preview, pictureFailed, imageError, isIconPending, sourceOrigins, browserError } = result;
    const key = this.getKey(page);
    // The background job that adds a late icon returns no sources.
    if (result.icon && this.cache.peek(key)?.isIconPending) this.cache.delete(key);
    // A result with a `browserError` may not have replaced the page.
    if (!sources || (browserError && page.preview !== JSON.stringify(preview))) return;
    const ttl = pictureFailed ? this.settings.failedTtlMs : TTL_MS;
    this.cache.set(key, { ...sources, preview, pictureFailed, imageError, isIconPending, sourceOrigins }, { ttl });
  }

  /** The version restarts at 1 after a deletion, and another blocklist may permit other images. */
  private getKey({ url_key, variant, version, fetched_at }: PageRow): string {
    return `${url_key} ${variant} ${version} ${fetched_at} ${this.blocklist.changedAt}`;
  }
}
