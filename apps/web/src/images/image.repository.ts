import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { MIB } from '#config';
import type { EncodedImage } from '#contracts';
import { createRowInserter } from '../database/cached-queries.ts';
import { ChangeFeed } from '../database/change-feed.ts';
import { Database, type Transaction } from '../database/database.ts';
import { ReadCache } from '../database/read-cache.ts';
import type { CardRow, ImageRow } from '../database/tables.ts';
import { BucketStore } from './bucket-store.ts';

export type Image = Pick<EncodedImage, 'hash' | 'format' | 'bytes'>;

export interface ImageLink {
  card: CardRow;
  image: EncodedImage;
}

const CACHE_BYTES = 24 * MIB;

/** Stores images by content hash, once each however many cards reference them. */
@Injectable()
export class ImageRepository {
  // A message's image is a view, and keeps the whole message in memory.
  private readonly cache = new ReadCache<Image>(CACHE_BYTES, ({ bytes }) => 500 + bytes.buffer.byteLength);
  /** Another replica's deletion notification can arrive before the response to the commit that saved the image. */
  private readonly recentlyDeleted = new LRUCache<string, true>({ max: 1000 });
  private readonly objectKeys = new WeakMap<Image, string>();
  private readonly upsertImages;
  private readonly insertLinks;

  constructor(
    private readonly database: Database,
    private readonly bucket: BucketStore,
    changes: ChangeFeed,
  ) {
    this.upsertImages = createRowInserter(database.sql, 'images', {
      keyColumns: ['hash'],
      updatedColumns: ['read_at'],
    });
    this.insertLinks = createRowInserter(database.sql, 'card_images', { keyColumns: ['card_id', 'hash'] });
    changes.on('listening', (listening) => this.cache.reset(listening));
    changes.on('change', ({ images }) => {
      for (const hash of images) {
        this.cache.evict(hash);
        this.recentlyDeleted.set(hash, true);
      }
    });
  }

  async find(hash: string): Promise<Image | undefined> {
    return this.cache.get(hash) ?? this.cache.load(hash, () => this.read(hash));
  }

  async findCardIds(hash: string, limit: number): Promise<string[]> {
    const links = this.database.sql.selectFrom('card_images').select('card_id').where('hash', '=', hash);
    return (await this.database.read(links.limit(limit))).map(({ card_id }) => card_id);
  }

  /** Uploads to the bucket, if there is one, before `save`. Images that are not uploaded are stored in the database. */
  async uploadToBucket(images: Image[]): Promise<void> {
    if (!this.bucket.enabled) return;
    const upload = async (image: Image) => {
      const existing = await this.database.read(this.selectByHash(image.hash).select('hash'));
      const objectKey = existing.length === 0 && (await this.bucket.upload(image));
      if (objectKey) this.objectKeys.set(image, objectKey);
    };
    await Promise.all(images.map(upload));
  }

  save(transaction: Transaction, links: ImageLink[]): void {
    if (links.length === 0) return;
    const { sql } = this.database;
    const images = new Map(links.map(({ image }) => [image.hash, image]));
    const hashes = [...images.keys()].sort();
    // Updating an existing image locks it, so that it cannot be deleted before the link is inserted.
    this.upsertImages(
      transaction,
      hashes.map((hash) => this.toRow(images.get(hash)!)),
    );
    this.insertLinks(
      transaction,
      links.map(({ card, image }) => ({ card_id: card.id, hash: image.hash })),
    );
    if (!this.bucket.enabled) return;
    const adopted = sql
      .selectFrom('images')
      .select('object_key')
      .where('hash', 'in', hashes)
      .$castTo<{ key: string }>();
    transaction.write(sql.deleteFrom('stray_objects').where('object_key', 'in', adopted));
  }

  /** A new image is usually read at once. */
  addToCache(links: ImageLink[]): void {
    for (const { image } of links) if (!this.recentlyDeleted.has(image.hash)) this.cache.set(image.hash, image);
  }

  /** Deletes the images in `hashes` that no card references after the transaction's earlier writes. */
  async deleteUnlinked(transaction: Transaction, hashes: string[]): Promise<void> {
    if (hashes.length === 0) return;
    const { sql } = this.database;
    const candidates = sql.selectFrom('images').where('hash', 'in', hashes);
    await transaction.lock(candidates.select('hash').orderBy('hash'));
    const unlinked = candidates.where((eb) =>
      eb.not(
        eb.exists(eb.selectFrom('card_images').select('card_id').whereRef('card_images.hash', '=', 'images.hash')),
      ),
    );
    const objects = unlinked.select((eb) => ['object_key', eb.lit(0).as('due_at')]).where('object_key', 'is not', null);
    transaction.write(sql.insertInto('stray_objects').columns(['object_key', 'due_at']).expression(objects));
    transaction.write(sql.deleteFrom('images').where('hash', 'in', unlinked.select('hash')));
  }

  private selectByHash(hash: string) {
    return this.database.sql.selectFrom('images').where('hash', '=', hash);
  }

  private toRow(image: Image): ImageRow {
    const { hash, format, bytes } = image;
    const object_key = this.objectKeys.get(image) ?? null;
    return { hash, format, size: bytes.length, read_at: Date.now(), object_key, bytes: object_key ? null : bytes };
  }

  private async read(hash: string): Promise<Image | undefined> {
    const [row] = await this.database.read(this.selectByHash(hash).select(['format', 'object_key', 'bytes']));
    return row && { hash, format: row.format, bytes: row.bytes ?? (await this.bucket.download(row.object_key!)) };
  }
}
