import { Injectable } from '@nestjs/common';
import { type ExpressionBuilder, sql } from 'kysely';
import type { AdminCardListQuery } from '#contracts';
import { Database } from '../database/database.ts';
import { getHostKey } from '../database/host-key.ts';
import type { CardRow, Tables } from '../database/tables.ts';

export type ListFilter = Pick<AdminCardListQuery, 'client' | 'status' | 'error' | 'host'>;
export type ListPosition = Pick<CardRow, 'created_at' | 'id'>;

/** A range of values of an index's first column. Within one value, each of these indexes is in creation order. */
interface IndexRange {
  column: 'client' | 'host_key' | 'final_host_key';
  from: string;
  /** Exclusive. Without it, the range is the one value `from`. */
  to?: string;
}

const HOST_COLUMNS = ['host_key', 'final_host_key'] as const;
/** A range with more distinct values is sorted by the database, instead of being read one value at a time. */
const MAX_MERGED_VALUES = 16;
const RECENT_WINDOW_FACTOR = 10;

/** Lists cards in creation order, by index seeks. */
@Injectable()
export class CardListRepository {
  constructor(private readonly database: Database) {}

  /** The `limit` newest cards that match `filter` and are older than `position`. */
  async findNewest(filter: ListFilter, position: ListPosition | undefined, limit: number): Promise<CardRow[]> {
    const ranges = await this.findRanges(filter);
    if (ranges.length === 1 && !ranges[0]!.to) {
      return this.database.scan(this.selectNewest(ranges[0]!, filter, position, limit).selectAll());
    }
    const recent = ranges.some(({ to }) => to) ? await this.findRecentOfHost(filter, position, limit) : [];
    const keys = recent.length >= limit ? recent : await this.mergeRanges(ranges, filter, position, limit);
    const ids = keys.slice(0, limit).map(({ id }) => id);
    if (ids.length === 0) return [];
    const rows = await this.database.scan(
      this.database.sql.selectFrom('renditions').selectAll().where('id', 'in', this.database.selectValues(ids)),
    );
    // A short result would end the list early, so a concurrent deletion repeats the read.
    return rows.length < ids.length ? this.findNewest(filter, position, limit) : rows.sort(compareNewestFirst);
  }

  /** Yields the ids of a host's cards that exist now. The caller must delete each chunk before it takes the next. */
  async *iterateIdsOfHost(host: string, client: string | undefined, chunkSize: number): AsyncGenerator<string[]> {
    const startedAt = this.database.getTime();
    for (const range of getHostRanges(host)) {
      const query = this.selectRange(range, { client }).select('id').where('created_at', '<=', startedAt);
      for (let rows; (rows = await this.database.scan(query.limit(chunkSize))).length > 0;)
        yield rows.map(({ id }) => id);
    }
  }

  /** The number of cards that `iterateIdsOfHost` would yield. */
  async countOfHost(host: string, client: string | undefined): Promise<number> {
    const query = this.database.sql
      .selectFrom('renditions')
      .select(sql<number>`count(*)`.as('count'))
      .where((eb) => isOfHost(eb, host))
      .$if(client !== undefined, (all) => all.where('client', '=', client!));
    return (await this.database.scan(query))[0]!.count;
  }

  /** For a domain with many subdomains and many cards, filtering the newest cards is faster than sorting its own. */
  private async findRecentOfHost({ host, ...filter }: ListFilter, position: ListPosition | undefined, limit: number) {
    const { from: prefix } = getHostRanges(host!)[0]!;
    const keys = await this.mergeRanges(await this.findRanges(filter), filter, position, RECENT_WINDOW_FACTOR * limit);
    return keys.filter((key) => HOST_COLUMNS.some((column) => key[column]?.startsWith(prefix)));
  }

  /** The keys of the `limit` newest cards in all of `ranges`. */
  private async mergeRanges(
    ranges: IndexRange[],
    filter: ListFilter,
    position: ListPosition | undefined,
    limit: number,
  ) {
    const readKeys = (range: IndexRange) =>
      this.database.scan(
        this.selectNewest(range, filter, position, limit)
          .select(['created_at', 'id'])
          .$if(range.column === 'client', (query) => query.select(HOST_COLUMNS)),
      );
    const keys = new Map((await Promise.all(ranges.map(readKeys))).flat().map((key) => [key.id, key]));
    return [...keys.values()].sort(compareNewestFirst).slice(0, limit);
  }

  private selectNewest(range: IndexRange, filter: ListFilter, position: ListPosition | undefined, limit: number) {
    let query = this.selectRange(range, filter);
    if (position) query = query.where(sql<boolean>`(created_at, id) < (${position.created_at}, ${position.id})`);
    return query.orderBy('created_at', 'desc').orderBy('id', 'desc').limit(limit);
  }

  private async findRanges({ client, host }: ListFilter): Promise<IndexRange[]> {
    if (host) return (await Promise.all(getHostRanges(host).map((range) => this.splitRange(range)))).flat();
    if (client) return [{ column: 'client', from: client }];
    const clients = await this.findDistinctValues({ column: 'client', from: '' }, Infinity);
    return clients.map((from) => ({ column: 'client', from }));
  }

  private async splitRange(range: IndexRange): Promise<IndexRange[]> {
    const values = await this.findDistinctValues(range, MAX_MERGED_VALUES + 1);
    return values.length > MAX_MERGED_VALUES ? [range] : values.map((from) => ({ column: range.column, from }));
  }

  /** A loose index scan, which neither database does by itself: one index seek for each value. */
  private async findDistinctValues({ column, from, to }: IndexRange, limit: number): Promise<string[]> {
    const values: string[] = [];
    while (values.length < limit) {
      const query = this.database.sql
        .selectFrom('renditions')
        .select(`${column} as value`)
        .where(column, values.length === 0 ? '>=' : '>', values.at(-1) ?? from)
        .$if(!!to, (query) => query.where(column, '<', to!));
      const [row] = await this.database.read(query.orderBy(column).limit(1));
      if (!row) break;
      values.push(row.value!);
    }
    return values;
  }

  private selectRange({ column, from, to }: IndexRange, { client, status, error }: ListFilter) {
    let query = this.database.sql.selectFrom('renditions');
    query = to ? query.where(column, '>=', from).where(column, '<', to) : query.where(column, '=', from);
    // With an equality, SQLite could choose the index on `client` over the one on the host.
    if (client && column !== 'client') query = query.where(({ eb }) => eb.between('client', client, client));
    if (status) query = query.where('status', '=', status);
    if (error) query = query.where('status', '=', 'failed').where('error_code', '=', error);
    // A literal, since neither database picks a partial index for a parameter.
    if (status && status !== 'ready') query = query.where('status', '<>', sql.lit('ready' as const));
    return query;
  }
}

/** Matches the cards whose URL or final URL is on `host` or a subdomain. */
export function isOfHost(eb: ExpressionBuilder<Tables, 'renditions'>, host: string) {
  return eb.or(getHostRanges(host).map(({ column, from, to }) => eb(column, '>=', from).and(column, '<', to!)));
}

function getHostRanges(host: string): IndexRange[] {
  const from = getHostKey(host.includes(':') ? `[${host}]` : host);
  return HOST_COLUMNS.map((column) => ({ column, from, to: `${from.slice(0, -1)}/` }));
}

function compareNewestFirst(a: ListPosition, b: ListPosition): number {
  return b.created_at - a.created_at || (a.id < b.id ? 1 : -1);
}
