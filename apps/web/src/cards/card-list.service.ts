import { Injectable } from '@nestjs/common';
import type { AdminCardListQuery, Card, CardList, CardListQuery } from '#contracts';
import type { RequestContext } from '../auth/request-context.ts';
import { BlocklistService } from '../blocklist/blocklist.service.ts';
import { parseHost } from '../blocklist/parse-host.ts';
import { CardListRepository, type ListPosition } from '../card-store/card-list.repository.ts';
import { CardSerializer } from '../card-store/card.serializer.ts';
import type { CardRow } from '../database/tables.ts';
import { ProblemException } from '../http/problem.exception.ts';

/** Rows that are serialized in one turn of the event loop. */
const CHUNK_SIZE = 200;
/** `q` has no index. A search returns what it found in this time, with a cursor to continue from. */
const SEARCH_TIMEOUT_MS = 2000;

@Injectable()
export class CardListService {
  constructor(
    private readonly repository: CardListRepository,
    private readonly serializer: CardSerializer,
    private readonly blocklist: BlocklistService,
  ) {}

  listOwn({ client }: RequestContext, query: CardListQuery): Promise<CardList> {
    return this.list({ ...query, client }, (row) => this.serializer.serialize(row));
  }

  async list<Item extends Card>(query: AdminCardListQuery, serialize: (row: CardRow) => Item) {
    const { client, status, error, limit, q = '' } = query;
    const filter = { client, status, error, host: query.host === undefined ? undefined : parseHost(query.host) };
    const words = foldCase(q).split(/\s+/).filter(Boolean);
    const chunkSize = words.length > 0 ? CHUNK_SIZE : Math.min(CHUNK_SIZE, limit + 1);
    const deadline = performance.now() + SEARCH_TIMEOUT_MS;
    await this.blocklist.ensureLoaded();

    const items: Item[] = [];
    for (let position = decodeCursor(query.cursor); ;) {
      const rows = await this.repository.findNewest(filter, position, chunkSize);
      for (const row of rows) {
        const card = serialize(row);
        // A blocked card is served as failed, whatever its stored status.
        if ((!status || card.status === status) && containsWords(card, words)) {
          if (items.length === limit) return { items, next: encodeCursor(position!) };
          items.push(card);
        }
        position = row;
      }
      if (rows.length < chunkSize) return { items, next: null };
      if (words.length > 0 && performance.now() > deadline) return { items, next: encodeCursor(position!) };
    }
  }
}

function foldCase(text: string): string {
  return text.normalize('NFKC').toLowerCase();
}

function containsWords({ url, preview }: Card, words: string[]): boolean {
  if (words.length === 0) return true;
  const text = foldCase([url, preview?.url, preview?.title, preview?.description, preview?.siteName].join('\n'));
  return words.every((word) => text.includes(word));
}

function encodeCursor({ created_at, id }: ListPosition): string {
  return Buffer.from(`${created_at} ${id}`).toString('base64url');
}

function decodeCursor(cursor: string | undefined): ListPosition | undefined {
  if (!cursor) return undefined;
  const [, createdAt, id] = /^(\d{1,15}) ([\da-f]{32})$/.exec(Buffer.from(cursor, 'base64url').toString()) ?? [];
  if (!id) throw new ProblemException('invalid_request', 'cursor: must be the `next` of an earlier page');
  return { created_at: Number(createdAt), id };
}
