import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { isCurrentImage } from '../card-store/card.serializer.ts';
import { createNotification, PageRepository } from '../card-store/page.repository.ts';
import { ChangeFeed } from '../database/change-feed.ts';
import { Database, DatabaseError, type Notification, type Transaction } from '../database/database.ts';
import type { CardRow, Tables } from '../database/tables.ts';
import { BucketStore } from '../images/bucket-store.ts';
import { ImageRepository } from '../images/image.repository.ts';
import { LiveLaneMonitor } from '../jobs/live-lane.monitor.ts';

/** The chunk size adapts to this duration, which bounds how long a live card's commit waits. */
const TARGET_TRANSACTION_MS = 15;
/** Beside live cards, each transaction is followed by a delay of this many times its duration. */
const LIVE_DELAY_FACTOR = 2;
const MIN_CHUNK_SIZE = 32;
const MAX_CHUNK_SIZE = 256;

/** Adds deletions to `transaction`, and returns the deleted cards and the hashes of the unlinked images. */
type DeleteRows = (cards: CardRow[], transaction: Transaction) => Promise<Notification>;

@Injectable()
export class CardDeletionService {
  constructor(
    private readonly database: Database,
    private readonly pages: PageRepository,
    private readonly images: ImageRepository,
    private readonly bucket: BucketStore,
    private readonly changes: ChangeFeed,
    private readonly liveLane: LiveLaneMonitor,
  ) {}

  /**
   * Deletes any number of cards, their URLs in batches, and the pages and images that no other card uses.
   * @param shouldDelete is evaluated under the lock, since a card may have changed after it was selected
   * @returns the number of deleted cards
   */
  deleteCards(ids: string[], shouldDelete: (card: CardRow) => boolean = () => true): Promise<number> {
    const { sql } = this.database;
    return this.deleteInChunks(ids, async (lockedCards, transaction) => {
      const cards = lockedCards.filter(shouldDelete);
      if (cards.length === 0) return createNotification([]);
      const cardIds = this.database.selectValues(cards.map(({ id }) => id));
      const links = await transaction.read(
        sql.selectFrom('card_images').select('hash').where('card_id', 'in', cardIds),
      );
      // Not by cascade: the trigger that counts links reads the card's client.
      transaction.write(sql.deleteFrom('card_images').where('card_id', 'in', cardIds));
      transaction.write(sql.deleteFrom('renditions').where('id', 'in', cardIds));
      transaction.write(sql.deleteFrom('deliveries').where('card_id', 'in', cardIds));
      transaction.write(
        sql
          .updateTable('batch_items')
          .set({ url: JSON.stringify('') })
          .where('card_id', 'in', cardIds),
      );
      this.pages.removeUnusedPages(transaction, cards);
      return createNotification(cards, [...new Set(links.map(({ hash }) => hash))]);
    });
  }

  /** Deletes those of `links` that are not a card's current image or icon, and the images that have no link left. */
  async deleteSupersededImages(links: Tables['card_images'][]): Promise<void> {
    const linksByCard = Map.groupBy(links, (link) => link.card_id);
    await this.deleteInChunks([...linksByCard.keys()], (cards, transaction) => {
      const superseded = cards.flatMap((card) =>
        linksByCard.get(card.id)!.filter(({ hash }) => !isCurrentImage(card, hash)),
      );
      for (const { card_id, hash } of superseded) {
        transaction.write(
          this.database.sql.deleteFrom('card_images').where('card_id', '=', card_id).where('hash', '=', hash),
        );
      }
      return Promise.resolve(createNotification([], [...new Set(superseded.map(({ hash }) => hash))]));
    });
  }

  private async deleteInChunks(ids: string[], deleteRows: DeleteRows): Promise<number> {
    let [deletedCount, unlinkedCount, chunkSize] = [0, 0, MIN_CHUNK_SIZE];
    for (let offset = 0; offset < ids.length;) {
      const chunk = ids.slice(offset, offset + chunkSize);
      const startedAt = performance.now();
      try {
        const { cards, images } = await this.deleteChunk(chunk, deleteRows);
        deletedCount += cards.length;
        unlinkedCount += images.length;
      } catch (error) {
        // A full disk's reserve may be too small for this many images.
        if (!(error instanceof DatabaseError && error.isDiskFull) || chunk.length === 1) {
          void this.database.truncateLog();
          throw error;
        }
        chunkSize = 1;
        continue;
      }
      offset += chunk.length;
      const durationMs = performance.now() - startedAt;
      const scale = Math.min(2, TARGET_TRANSACTION_MS / durationMs);
      chunkSize = Math.min(MAX_CHUNK_SIZE, Math.max(MIN_CHUNK_SIZE, Math.round(chunk.length * scale)));
      const delayMs = durationMs * (this.liveLane.isActive ? LIVE_DELAY_FACTOR : 1);
      // A checkpoint after each chunk avoids a large automatic one, which would block writes.
      if (offset < ids.length) await Promise.all([this.database.checkpointLog(), sleep(delayMs)]);
      else await this.database.truncateLog();
    }
    // If the bucket is unavailable, RetentionService deletes the objects later.
    if (unlinkedCount > 0) await this.bucket.deleteOrphans(unlinkedCount).catch(() => {});
    return deletedCount;
  }

  private async deleteChunk(ids: string[], deleteRows: DeleteRows): Promise<Notification> {
    const notification = await this.database.transactDeletion(async (transaction) => {
      const notification = await deleteRows(await this.pages.lockCards(transaction, ids), transaction);
      await this.images.deleteUnlinked(transaction, notification.images);
      transaction.notify(notification);
      return notification;
    });
    this.changes.emit('change', notification, []);
    return notification;
  }
}
