import { Injectable, type OnModuleInit } from '@nestjs/common';
import { sql } from 'kysely';
import { BatchRepository } from '../card-store/batch.repository.ts';
import { LastAccessTracker } from '../card-store/last-access-tracker.ts';
import { CardDeletionService } from '../cards/card-deletion.service.ts';
import { Database } from '../database/database.ts';
import { BucketStore } from '../images/bucket-store.ts';
import { DAY_MS, WebSettings } from '../settings.ts';
import { PeriodicTasks } from '../timing/periodic-tasks.ts';

const MAX_INTERVAL_MS = 3_600_000;
const BATCH_TTL_MS = 7 * DAY_MS;
const RATE_WINDOW_TTL_MS = 300_000;
const ORPHAN_INTERVAL_MS = 30_000;
const MAX_ROWS_PER_RUN = 1000;

/** Deletes expired rows. Each task deletes those older than `cutoff`, and returns true if more may remain. */
@Injectable()
export class RetentionService implements OnModuleInit {
  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
    private readonly deletion: CardDeletionService,
    private readonly batches: BatchRepository,
    private readonly bucket: BucketStore,
    private readonly lastAccess: LastAccessTracker,
    private readonly periodicTasks: PeriodicTasks,
  ) {}

  onModuleInit(): void {
    const { retentionMs, failedRetentionMs } = this.settings;
    const schedule = (ttlMs: number, name: string, task: (cutoff: number) => Promise<boolean | void>) =>
      this.periodicTasks.schedule(Math.min(MAX_INTERVAL_MS, ttlMs / 4), name, () => task(Date.now() - ttlMs));

    schedule(failedRetentionMs, 'delete failed cards', (cutoff) => this.deleteFailedCards(cutoff));
    schedule(BATCH_TTL_MS, 'delete expired batches', (cutoff) => this.batches.deleteOneOlderThan(cutoff));
    schedule(RATE_WINDOW_TTL_MS, 'delete expired rate windows', (cutoff) => this.deleteRateWindows(cutoff));
    if (this.bucket.enabled) {
      this.periodicTasks.schedule(ORPHAN_INTERVAL_MS, 'delete orphaned objects', () =>
        this.bucket.deleteOrphans(MAX_ROWS_PER_RUN),
      );
    }
    if (!retentionMs) return;
    const unreadTtlMs = retentionMs + 2 * this.lastAccess.maxLagMs;
    schedule(unreadTtlMs, 'delete unread cards', (cutoff) => this.deleteUnreadCards(cutoff));
    schedule(unreadTtlMs, 'delete superseded images', (cutoff) => this.deleteSupersededImages(cutoff));
  }

  private selectFinishedCards() {
    return this.database.sql
      .selectFrom('renditions')
      .select('id')
      .where('job_state', 'is', null)
      .limit(MAX_ROWS_PER_RUN);
  }

  private async deleteFailedCards(cutoff: number): Promise<boolean> {
    const query = this.selectFinishedCards().where('status', '=', 'failed').where('updated_at', '<', cutoff);
    const ids = (await this.database.scan(query)).map(({ id }) => id);
    await this.deletion.deleteCards(ids, (card) => card.status === 'failed' && card.updated_at < cutoff);
    return ids.length === MAX_ROWS_PER_RUN;
  }

  /** A read of any of a card's images keeps the card. An icon is shared by a whole site, so its reads do not count. */
  private async deleteUnreadCards(cutoff: number): Promise<boolean> {
    const query = this.selectFinishedCards()
      .where('read_at', '<', cutoff)
      .where((eb) => {
        const readImages = eb
          .selectFrom('card_images')
          .innerJoin('images', 'images.hash', 'card_images.hash')
          .select('card_id')
          .whereRef('card_id', '=', 'renditions.id')
          .whereRef('images.hash', 'is distinct from', 'renditions.icon_hash')
          .where('images.read_at', '>=', cutoff);
        return eb.not(eb.exists(readImages));
      });
    const ids = (await this.database.scan(query)).map(({ id }) => id);
    await this.deletion.deleteCards(ids, (card) => card.job_state === null && card.read_at < cutoff);
    return ids.length === MAX_ROWS_PER_RUN;
  }

  private async deleteSupersededImages(cutoff: number): Promise<boolean> {
    const query = this.database.sql
      .selectFrom('images')
      .innerJoin('card_images', 'card_images.hash', 'images.hash')
      .innerJoin('renditions', 'renditions.id', 'card_images.card_id')
      .select(['card_id', 'images.hash'])
      .where('images.read_at', '<', cutoff)
      .whereRef('images.hash', 'is distinct from', 'renditions.icon_hash')
      .whereRef('images.hash', 'is distinct from', 'renditions.image_hash')
      .where(sql<boolean>`coalesce(renditions.preview, '') not like '%' || images.hash || '%'`);
    const links = await this.database.scan(query.limit(MAX_ROWS_PER_RUN));
    await this.deletion.deleteSupersededImages(links);
    return links.length === MAX_ROWS_PER_RUN;
  }

  private async deleteRateWindows(cutoff: number): Promise<void> {
    await this.database.write(this.database.sql.deleteFrom('rate_windows').where('ends_at', '<', cutoff));
  }
}
