import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { ChangeFeed } from '../database/change-feed.ts';
import { Database } from '../database/database.ts';

const MAX_CARDS = 50_000;
const MAX_AGE_MS = 60_000;

/** The cards that changed recently on any replica, so that a stream can resume here after another replica ended it. */
@Injectable()
export class RecentChanges {
  private readonly changes = new LRUCache<string, { client: string; changedAt: number }>({ max: MAX_CARDS });

  constructor(
    private readonly database: Database,
    feed: ChangeFeed,
  ) {
    feed.on('change', ({ cards }) => {
      const changedAt = database.getTime();
      for (const { id, client } of cards) this.changes.set(id, { client, changedAt });
    });
  }

  /** The ids of the client's cards that changed at or after `since`, oldest first. */
  findCardIds(client: string, since: number): string[] {
    const minTime = Math.max(since, this.database.getTime() - MAX_AGE_MS);
    const ids = [];
    for (const [id, change] of this.changes.entries()) {
      if (change.changedAt < minTime) break;
      if (change.client === client) ids.push(id);
    }
    return ids.reverse();
  }
}
