import { Injectable, type OnModuleInit } from '@nestjs/common';
import { sql } from 'kysely';
import { splitIntoChunks } from '#async';
import { Database } from '../database/database.ts';
import type { CardRow } from '../database/tables.ts';
import { WebSettings } from '../settings.ts';
import { PeriodicTasks } from '../timing/periodic-tasks.ts';

const MAX_LAG_MS = 3_600_000;
/** The lag of `read_at`, as a fraction of the age at which a card may be deleted. */
const LAG_FRACTION = 0.1;
const FLUSH_INTERVAL_MS = 5000;
const ROWS_PER_UPDATE = 200;

type Table = 'renditions' | 'images';
type KeyColumn = 'id' | 'hash';
type ReadTime = [key: string, time: number];

/** Maintains `read_at`, also without a retention period or size limit, so that one can be set later. */
@Injectable()
export class LastAccessTracker implements OnModuleInit {
  /** How far `read_at` may lag behind the last read. The lag avoids a write for most reads. */
  readonly maxLagMs: number;
  private lagMs: number;
  private readonly cardReadTimes = new Map<string, number>();
  private readonly imageReadTimes = new Map<string, number>();

  constructor(
    settings: WebSettings,
    private readonly database: Database,
    private readonly periodicTasks: PeriodicTasks,
  ) {
    this.maxLagMs = Math.ceil(Math.min(MAX_LAG_MS, (settings.retentionMs ?? Infinity) * LAG_FRACTION));
    this.lagMs = settings.maxStoreBytes ? 0 : this.maxLagMs;
  }

  onModuleInit(): void {
    this.periodicTasks.schedule(Math.min(FLUSH_INTERVAL_MS, this.maxLagMs), 'store access times', () => this.flush());
  }

  /** Lowers the lag, so that `read_at` still orders the cards when the next one to be evicted is `ageMs` old. */
  setEvictionAge(ageMs: number): void {
    this.lagMs = Math.floor(Math.min(this.maxLagMs, Math.max(0, ageMs) * LAG_FRACTION));
  }

  recordCardAccess(card: CardRow): void {
    const now = Date.now();
    if (card.read_at < now - this.lagMs) this.cardReadTimes.set(card.id, now);
  }

  recordImageAccess(hash: string): void {
    this.imageReadTimes.set(hash, Date.now());
  }

  async flush(): Promise<void> {
    await this.flushTo('renditions', 'id', this.cardReadTimes);
    await this.flushTo('images', 'hash', this.imageReadTimes);
  }

  /** Stores read times for which no lag is acceptable. It also succeeds on a full disk, since eviction depends on it. */
  async setCardReadTimes(readTimes: ReadTime[]): Promise<void> {
    for (const chunk of splitIntoChunks(readTimes, ROWS_PER_UPDATE)) {
      const update = this.buildUpdate('renditions', 'id', chunk, 0);
      await this.database.transactDeletion((transaction) => Promise.resolve(transaction.write(update)));
    }
  }

  private async flushTo(table: Table, column: KeyColumn, pending: Map<string, number>): Promise<void> {
    for (const chunk of splitIntoChunks([...pending], ROWS_PER_UPDATE)) {
      await this.database.write(this.buildUpdate(table, column, chunk, this.lagMs));
      for (const [key, time] of chunk) if (pending.get(key) === time) pending.delete(key);
    }
  }

  private buildUpdate(table: Table, column: KeyColumn, readTimes: ReadTime[], lagMs: number) {
    const rows = sql.join(readTimes.map(([key, time]) => sql`(${key}, cast(${time} as bigint))`));
    return sql`with reads (key, time) as (values ${rows})
      update ${sql.table(table)} set read_at = reads.time from reads
      where ${sql.ref(column)} = reads.key and read_at + ${lagMs} < reads.time`.compile(this.database.sql);
  }
}
