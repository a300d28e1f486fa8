import { Injectable } from '@nestjs/common';
import { sql as raw } from 'kysely';
import type { Batch } from '#contracts';
import { createRowInserter } from '../database/cached-queries.ts';
import { Database, type Transaction } from '../database/database.ts';
import type { BatchItemRow, BatchRow } from '../database/tables.ts';

@Injectable()
export class BatchRepository {
  private readonly upsertItems;

  constructor(private readonly database: Database) {
    this.upsertItems = createRowInserter(database.sql, 'batch_items', {
      keyColumns: ['batch_id', 'position'],
      updatedColumns: ['card_id', 'error_code', 'error_message', 'url_key', 'sort_key', 'template'],
    });
  }

  create(batch: BatchRow, items: BatchItemRow[]): Promise<void> {
    return this.database.transact((transaction) => {
      transaction.write(this.database.sql.insertInto('batches').values(batch));
      this.upsertItems(transaction, items);
      return Promise.resolve();
    });
  }

  findUnexpanded(client?: string): Promise<BatchRow[]> {
    const batches = this.database.sql.selectFrom('batches').selectAll().where('options', 'is not', null);
    return this.database.read(
      batches.$if(!!client, (query) => query.where('client', '=', client!)).orderBy('created_at'),
    );
  }

  /** The `sort_key` of each of the next `limit` items without a card, without repetitions. */
  async findNextSortKeys(batchId: string, limit: number, urlKey?: string): Promise<number[]> {
    const query = this.selectUnexpandedItems(batchId).select('sort_key').distinct().orderBy('sort_key').limit(limit);
    const rows = await (urlKey ? this.database.scan(query.where('url_key', '=', urlKey)) : this.database.read(query));
    return rows.map(({ sort_key }) => sort_key!);
  }

  /** Locks the items in a range of ascending `sortKeys`, except those that another transaction has expanded. */
  lockItems(transaction: Transaction, batchId: string, sortKeys: number[]): Promise<BatchItemRow[]> {
    const items = this.selectUnexpandedItems(batchId).selectAll().orderBy('sort_key').orderBy('position');
    return transaction.lock(items.where((eb) => eb.between('sort_key', sortKeys[0] ?? 0, sortKeys.at(-1) ?? 0)));
  }

  /** Stores each item's card or error. After the last item it clears the batch's `options`. */
  saveExpandedItems(transaction: Transaction, batchId: string, items: BatchItemRow[]): void {
    this.upsertItems(
      transaction,
      items.map((item) => ({ ...item, url_key: null, sort_key: null, template: null })),
    );
    const remaining = this.selectUnexpandedItems(batchId).select('position');
    const batch = this.database.sql.updateTable('batches').where('id', '=', batchId);
    transaction.write(batch.where((eb) => eb.not(eb.exists(remaining))).set({ options: null }));
  }

  async find(id: string): Promise<BatchRow | undefined> {
    return (await this.database.read(this.database.sql.selectFrom('batches').selectAll().where('id', '=', id)))[0];
  }

  async getProgress({ id, total }: BatchRow): Promise<Batch> {
    // A rerender belongs to another card's refresh, and must not reopen a finished batch.
    const state = raw<string>`case when batch_items.sort_key is not null then 'pending'
      when job_state is not null and (job_reason <> 'rerender' or status <> 'ready') then 'pending' else status end`;
    const rows = await this.database.scan(
      this.database.sql
        .selectFrom('batch_items')
        .leftJoin('renditions', 'renditions.id', 'card_id')
        .select([state.as('state'), raw<number>`count(*)`.as('count')])
        .where('batch_id', '=', id)
        .groupBy(raw`1`),
    );
    const count = (expected: string) => rows.find((row) => row.state === expected)?.count ?? 0;
    const [pending, ready, failed] = [count('pending'), count('ready'), count('failed')];
    const rejected = total - pending - ready - failed;
    return { id, status: pending > 0 ? 'running' : 'done', total, pending, ready, failed, rejected };
  }

  findItems(id: string, offset: number, limit: number): Promise<BatchItemRow[]> {
    const items = this.database.sql.selectFrom('batch_items').selectAll().where('batch_id', '=', id);
    return this.database.scan(items.where('position', '>=', offset).orderBy('position').limit(limit));
  }

  async delete(id: string): Promise<void> {
    const { sql } = this.database;
    await this.database.transactDeletion((transaction) => {
      transaction.write(sql.deleteFrom('batch_items').where('batch_id', '=', id));
      transaction.write(sql.deleteFrom('batches').where('id', '=', id));
      return Promise.resolve();
    });
    await this.database.truncateLog();
  }

  /** Returns false when no batch is older than `before`. */
  async deleteOneOlderThan(before: number): Promise<boolean> {
    const expanded = this.database.sql.selectFrom('batches').select('id').where('options', 'is', null);
    const [batch] = await this.database.scan(expanded.where('created_at', '<', before).limit(1));
    if (batch) await this.delete(batch.id);
    return batch !== undefined;
  }

  private selectUnexpandedItems(batchId: string) {
    return this.database.sql
      .selectFrom('batch_items')
      .where('batch_id', '=', batchId)
      .where('sort_key', 'is not', null);
  }
}
