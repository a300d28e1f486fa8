import { Injectable } from '@nestjs/common';
import {
  type Card,
  type CardErrorCode,
  FILE_EXTENSIONS,
  type Format,
  parseStoredPreview,
  type Timings,
} from '#contracts';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import { WebSettings } from '../settings.ts';
import type { CardRow, StoredImage } from '../database/tables.ts';
import { parseJson } from '../database/json.ts';
import { getRenderOptions, NO_URL } from './card-key.ts';
import { type BlockedParts, findBlockedParts, maskCard } from './mask-card.ts';

export function getCardImage(card: CardRow): StoredImage | null {
  return parseJson(card.image);
}

/** Whether `hash` is the card's image, its icon, or the stored copy of its page's `data:` image. */
export function isCurrentImage(card: CardRow, hash: string): boolean {
  return hash === card.image_hash || hash === card.icon_hash || Boolean(card.preview?.includes(hash));
}

interface CacheEntry {
  blockedHosts: ReadonlySet<string>;
  json?: string;
  blockedParts?: BlockedParts;
}

/** Converts a row to the API's `Card`. */
@Injectable()
export class CardSerializer {
  // The cache returns the same row until the card changes.
  private readonly cache = new WeakMap<CardRow, CacheEntry>();

  constructor(
    private readonly settings: WebSettings,
    private readonly blocklist: BlocklistService,
  ) {}

  /** Without the parts that came from a blocked host. */
  serialize(row: CardRow): Card {
    const card = this.serializeUnmasked(row);
    return this.blocklist.isEmpty
      ? card
      : maskCard(card, findBlockedParts(card, parseJson(row.source_origins), this.blocklist));
  }

  getBlockedParts(row: CardRow): BlockedParts {
    if (this.blocklist.isEmpty) return {};
    return (this.getCacheEntry(row).blockedParts ??= findBlockedParts(
      this.serializeUnmasked(row),
      parseJson(row.source_origins),
      this.blocklist,
    ));
  }

  serializeUnmasked(card: CardRow): Card {
    const preview = card.preview === null || card.url === NO_URL ? null : parseStoredPreview(card.preview);
    if (preview?.icon && card.icon_hash) preview.icon.storedUrl = this.buildImageUrl(card.icon_hash, 'png');
    if (preview?.image?.url.startsWith('/')) preview.image.url = this.buildUrl(preview.image.url);
    const image = card.status === 'ready' ? getCardImage(card) : null;
    const error = card.error_code ? { code: card.error_code as CardErrorCode, message: card.error_message! } : null;
    const { theme, format, template } = getRenderOptions(card);
    return {
      id: card.id,
      url: card.url === NO_URL ? null : card.url,
      status: card.status,
      refreshing: card.status === 'ready' && card.job_state !== null,
      layout: card.layout,
      theme,
      format,
      language: card.language,
      template: template?.name ?? null,
      preview,
      image: image && { url: this.buildImageUrl(image.hash, image.format), width: image.width, height: image.height },
      pictureFailed: card.picture_failed === 1,
      imageError: parseJson(card.image_error),
      browserError: parseJson(card.browser_error),
      redirects: parseJson<string[]>(card.redirects) ?? [],
      retry: parseJson(card.retry),
      error: card.status === 'failed' ? error : null,
      refreshError: card.status === 'ready' ? error : null,
      timings: JSON.parse(card.timings) as Timings,
      traceId: card.traceparent?.split('-')[1] ?? null,
      updatedAt: new Date(card.updated_at).toISOString(),
    };
  }

  toJson(card: CardRow): string {
    return (this.getCacheEntry(card).json ??= JSON.stringify(this.serialize(card)));
  }

  buildUrl(path: string): string {
    return this.settings.publicUrl + path;
  }

  private getCacheEntry(row: CardRow): CacheEntry {
    const { blockedHosts } = this.blocklist;
    let entry = this.cache.get(row);
    if (entry?.blockedHosts !== blockedHosts) this.cache.set(row, (entry = { blockedHosts }));
    return entry;
  }

  private buildImageUrl(hash: string, format: Format): string {
    return this.buildUrl(`/v1/images/${hash}.${FILE_EXTENSIONS[format]}`);
  }
}
