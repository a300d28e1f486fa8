import { Injectable } from '@nestjs/common';
import { sql } from 'kysely';
import { type HostUsage, parseStoredPreview } from '#contracts';
import { getHost, isHostDenied } from '#http-client';
import { CardListRepository, isOfHost } from '../card-store/card-list.repository.ts';
import { Database } from '../database/database.ts';
import { parseJson } from '../database/json.ts';

const CHUNK_SIZE = 500;

/** Counts the cards that a purge or a block of a host would affect. */
@Injectable()
export class HostUsageService {
  constructor(
    private readonly database: Database,
    private readonly cardListRepository: CardListRepository,
  ) {}

  async count(host: string, client: string | undefined): Promise<HostUsage> {
    const hosts = new Set([host]);
    const isOnHost = (text: string | undefined) => {
      const url = URL.parse(text ?? '');
      return url !== null && isHostDenied(getHost(url), hosts);
    };
    const usage = {
      host,
      cards: await this.cardListRepository.countOfHost(host, client),
      redirectCards: 0,
      imageCards: 0,
    };
    for await (const row of this.iterateMentions(host, client)) {
      const preview = row.preview === null ? undefined : parseStoredPreview(row.preview);
      if (parseJson<string[]>(row.redirects)?.some(isOnHost)) usage.redirectCards++;
      else if ([preview?.image?.url, preview?.icon?.url].some(isOnHost)) usage.imageCards++;
    }
    return usage;
  }

  /** The other hosts' cards whose text contains `host`. Redirects and images have no index, so this reads the table. */
  private async *iterateMentions(host: string, client: string | undefined) {
    const query = this.database.sql
      .selectFrom('renditions')
      .select(['id', 'preview', 'redirects'])
      .$if(client !== undefined, (all) => all.where('client', '=', client!))
      .where((eb) => eb('preview', 'like', `%${host}%`).or('redirects', 'like', `%${host}%`))
      .where((eb) => sql<boolean>`${isOfHost(eb, host)} is not true`)
      .orderBy('id')
      .limit(CHUNK_SIZE);
    for (let lastId = ''; ;) {
      const rows = await this.database.scan(query.where('id', '>', lastId));
      yield* rows;
      if (rows.length < CHUNK_SIZE) return;
      lastId = rows.at(-1)!.id;
    }
  }
}
