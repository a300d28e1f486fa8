import { Injectable } from '@nestjs/common';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import { createListQuery } from '../database/cached-queries.ts';
import { ChangeFeed } from '../database/change-feed.ts';
import { Database } from '../database/database.ts';
import { ReadCache } from '../database/read-cache.ts';
import type { CardRow } from '../database/tables.ts';
import { Batcher } from '../timing/batcher.ts';
import { type CardKey, formatCardKey } from './card-key.ts';

const BATCH_SIZE = 256;
const CACHE_BYTES = 8 * 1024 * 1024;

/** Reads cards, through a cache of the finished ones. `PageRepository` writes them. */
@Injectable()
export class CardRepository {
  private readonly cache = new ReadCache<CardRow>(
    CACHE_BYTES,
    (card) => 1200 + 2 * (card.url.length + (card.preview?.length ?? 0) + card.render_options.length),
    (card) => card.job_state === null,
  );
  private readonly queries;
  private readonly idReads = new Batcher(BATCH_SIZE, (ids: string[]) => this.readGroups('id', ids));
  private readonly urlReads = new Batcher(BATCH_SIZE, (urlKeys: string[]) => this.readGroups('url_key', urlKeys));

  constructor(
    private readonly database: Database,
    changes: ChangeFeed,
    private readonly blocklist: BlocklistService,
  ) {
    const selectBy = (column: 'id' | 'url_key') =>
      createListQuery(database, (values) =>
        database.sql.selectFrom('renditions').selectAll().where(column, 'in', values),
      );
    this.queries = { id: selectBy('id'), url_key: selectBy('url_key') };
    changes.on('listening', (listening) => this.cache.reset(listening));
    // Prepended, so that the other listeners read the new row.
    changes.prependListener('change', ({ cards }) => {
      for (const { id, key } of cards) {
        this.cache.evict(id);
        this.cache.evict(key);
      }
    });
  }

  async findById(id: string): Promise<CardRow | undefined> {
    return this.cache.get(id) ?? this.cache.load(id, async () => (await this.idReads.add(id))[0]);
  }

  /** @param maxDelayMs how long a read that misses the cache may wait for others to share its query */
  async findByKey(key: CardKey, maxDelayMs = 0): Promise<CardRow | undefined> {
    const text = formatCardKey(key);
    const read = async () =>
      (await this.urlReads.add(key.url_key, maxDelayMs)).find(({ variant }) => variant === key.variant);
    return this.cache.get(text) ?? this.cache.load(text, read);
  }

  /** All of a client's cards of one URL. */
  findByUrlKey(urlKey: string): Promise<CardRow[]> {
    return this.urlReads.add(urlKey);
  }

  /** Returns, for each of `values`, the cards that have it in `column`. */
  async readGroups(column: 'id' | 'url_key', values: string[]): Promise<CardRow[][]> {
    await this.blocklist.ensureLoaded();
    const cards = await this.database.read(this.queries[column](values));
    const groups = Map.groupBy(cards, (card) => card[column]);
    return values.map((value) => groups.get(value) ?? []);
  }
}
