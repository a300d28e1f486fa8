import { Injectable, type OnModuleInit } from '@nestjs/common';
import { sql as raw } from 'kysely';
import type { Status } from '#contracts';
import { observeGauge } from '#telemetry';
import { Database } from '../database/database.ts';

/** The client name under which `store_usage` counts each image once, however many cards share it. */
const ALL_CLIENTS = '';

const selectSum = <Column extends string>(column: Column) =>
  raw<number>`cast(sum(${raw.ref(column)}) as bigint)`.as(column);

/** The store's size, from counters that triggers maintain. Reading it takes constant time. */
@Injectable()
export class StoreUsageService implements OnModuleInit {
  constructor(private readonly database: Database) {}

  onModuleInit(): void {
    for (const [gauge, field] of [
      ['linkcard_store_cards', 'cards'],
      ['linkcard_store_bytes', 'bytes'],
    ] as const) {
      observeGauge(gauge, async (report) => {
        const usage = await this.read().catch(() => undefined);
        for (const row of usage?.storeByClient ?? []) report(row[field], { client: row.client });
      });
    }
  }

  async read(): Promise<Pick<Status, 'store' | 'storeByClient'>> {
    const query = this.database.sql
      .selectFrom('store_usage')
      .select(['client', selectSum('cards'), selectSum('images'), selectSum('bytes')]);
    const rows = await this.database.read(query.groupBy('client').orderBy('client'));
    const { images = 0, bytes = 0 } = rows.find(({ client }) => client === ALL_CLIENTS) ?? {};
    const storeByClient = rows.filter(({ cards }) => cards > 0);
    return { store: { cards: rows.reduce((total, { cards }) => total + cards, 0), images, bytes }, storeByClient };
  }
}
