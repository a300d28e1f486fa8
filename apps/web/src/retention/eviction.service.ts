import { Injectable, type OnModuleInit } from '@nestjs/common';
import { sql as raw } from 'kysely';
import { metrics } from '#telemetry';
import { LastAccessTracker } from '../card-store/last-access-tracker.ts';
import { StoreUsageService } from '../card-store/store-usage.service.ts';
import { CardDeletionService } from '../cards/card-deletion.service.ts';
import { Database } from '../database/database.ts';
import { WebSettings } from '../settings.ts';
import { PeriodicTasks } from '../timing/periodic-tasks.ts';

/** An estimate of the rows and index entries of one card and its page. */
export const ROW_BYTES_PER_CARD = 4096;
/** Eviction continues down to this fraction of the limit, so that it does not run for every new card. */
const LOW_WATERMARK = 0.95;
const CHECK_INTERVAL_MS = 250;
const MAX_CANDIDATES = 1000;

interface Candidate {
  id: string;
  read_at: number;
  /** The last time that the card or one of its images was read or written. */
  usedAt: number;
  bytes: number;
}

/** Deletes the least recently used cards while the store is above LINKCARD_MAX_STORE_BYTES. */
@Injectable()
export class EvictionService implements OnModuleInit {
  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
    private readonly usage: StoreUsageService,
    private readonly deletion: CardDeletionService,
    private readonly lastAccess: LastAccessTracker,
    private readonly periodicTasks: PeriodicTasks,
  ) {}

  onModuleInit(): void {
    const { maxStoreBytes } = this.settings;
    if (maxStoreBytes) this.periodicTasks.schedule(CHECK_INTERVAL_MS, 'evict cards', () => this.evict(maxStoreBytes));
  }

  /** Returns true if the store may still be above `maxBytes`. */
  private async evict(maxBytes: number): Promise<boolean> {
    const [oldest] = await this.database.read(this.selectOldestCards().limit(1));
    this.lastAccess.setEvictionAge(oldest ? Date.now() - oldest.read_at : 0);
    if (!oldest || (await this.readStoreBytes()) <= maxBytes) return false;

    // On a full disk this fails, and eviction must still run.
    await this.lastAccess.flush().catch(() => {});
    const candidates = await this.findCandidates();
    // Read after the candidates. Otherwise, two replicas could each evict the same excess.
    let excessBytes = (await this.readStoreBytes()) - maxBytes * LOW_WATERMARK;
    const selected = new Map<string, number>();
    for (const { id, read_at, bytes } of candidates) {
      if (excessBytes <= 0) break;
      selected.set(id, read_at);
      excessBytes -= bytes;
    }
    const evictedCount = await this.deletion.deleteCards(
      [...selected.keys()],
      (card) => card.job_state === null && card.read_at === selected.get(card.id),
    );
    metrics.evictedCards.add(evictedCount, {});
    return true;
  }

  private async readStoreBytes(): Promise<number> {
    const { store } = await this.usage.read();
    return store.bytes + store.cards * ROW_BYTES_PER_CARD;
  }

  private selectOldestCards() {
    const cards = this.database.sql.selectFrom('renditions').select(['id', 'read_at']);
    return cards.where('job_state', 'is', null).orderBy('read_at');
  }

  /** The least recently used cards, in that order. An icon is shared by a whole site, so its reads do not count. */
  private async findCandidates(): Promise<Candidate[]> {
    const aggregateImages = (expression: string) => raw<number>`(
      select cast(coalesce(${raw.raw(expression)}, 0) as bigint) from card_images join images using (hash)
      where card_id = renditions.id and hash is distinct from renditions.icon_hash)`;
    const rows = await this.database.scan(
      this.selectOldestCards()
        .select(aggregateImages('max(images.read_at)').as('imageReadAt'))
        .select(aggregateImages('sum(size)').as('imageBytes'))
        .limit(MAX_CANDIDATES),
    );
    const candidates = rows.map(({ id, read_at, imageReadAt, imageBytes }) => ({
      id,
      read_at,
      usedAt: Math.max(read_at, imageReadAt),
      bytes: imageBytes + ROW_BYTES_PER_CARD,
    }));
    // No card beyond the query's limit was used before `cutoff`. Cards used later move back in the index.
    const cutoff = rows.length < MAX_CANDIDATES ? Infinity : rows.at(-1)!.read_at;
    const usedLater = candidates.filter(({ usedAt }) => usedAt > cutoff);
    await this.lastAccess.setCardReadTimes(usedLater.map(({ id, usedAt }) => [id, usedAt]));
    return candidates.filter(({ usedAt }) => usedAt <= cutoff).sort((a, b) => a.usedAt - b.usedAt);
  }
}
