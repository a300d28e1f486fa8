import { Injectable } from '@nestjs/common';
import { type RawBuilder, sql as raw } from 'kysely';
import { createListQuery, createRowInserter, createRowUpdater } from '../database/cached-queries.ts';
import { ChangeFeed } from '../database/change-feed.ts';
import { Database, type Notification, type Transaction } from '../database/database.ts';
import type { CardRow } from '../database/tables.ts';
import { type CardKey, formatCardKey } from './card-key.ts';
import { type CardChange, PageSet } from './page-set.ts';

type PageKeys = { urlKeys: string[] } | { cardIds: string[] };
/** As a function, it can lock and read other rows in the same transaction first. */
export type PageSelector = PageKeys | ((transaction: Transaction) => Promise<PageKeys>);

/** The queries that lock and read the pages of a list. `selectUrlKeys` maps the list's values to their URL keys. */
function createPageQueries(database: Database, selectUrlKeys: (values: RawBuilder<string>) => RawBuilder<string>) {
  const { sql } = database;
  return {
    lock: createListQuery(database, (values) => database.buildKeyLock(selectUrlKeys(values))),
    pages: createListQuery(database, (values) =>
      sql.selectFrom('pages').selectAll().where('url_key', 'in', selectUrlKeys(values)),
    ),
    cards: createListQuery(database, (values) =>
      sql.selectFrom('renditions').selectAll().where('url_key', 'in', selectUrlKeys(values)),
    ),
  };
}

export function createNotification(
  cards: Pick<CardRow, 'id' | 'client' | keyof CardKey>[],
  images: string[] = [],
): Notification {
  return { cards: cards.map((card) => ({ id: card.id, key: formatCardKey(card), client: card.client })), images };
}

/** Writes pages and their cards. Every write holds the lock of the URL, which makes it exclusive across replicas. */
@Injectable()
export class PageRepository {
  private readonly upsertPages;
  private readonly insertCards;
  private readonly updateCard;
  private readonly byUrlKeys;
  private readonly byCardIds;

  constructor(
    private readonly database: Database,
    private readonly changes: ChangeFeed,
  ) {
    this.upsertPages = createRowInserter(database.sql, 'pages', { keyColumns: ['url_key', 'variant'] });
    this.insertCards = createRowInserter(database.sql, 'renditions');
    this.updateCard = createRowUpdater(database.sql, 'renditions', 'id');
    this.byUrlKeys = createPageQueries(database, (urlKeys) => urlKeys);
    this.byCardIds = createPageQueries(database, (ids) => raw`(select url_key from renditions where id in ${ids})`);
  }

  /**
   * Calls `edit` on the selected pages in one transaction, and stores the rows that it changed.
   * @param edit may run more than once
   * @param writeDependents adds writes that refer to the changed cards
   */
  async edit<T>(
    selector: PageSelector,
    edit: (pages: PageSet, transaction: Transaction) => T,
    writeDependents: (transaction: Transaction, changes: CardChange[]) => void = () => {},
  ): Promise<{ value: T; changes: CardChange[] }> {
    const { value, changes, visible, notification } = await this.database.transact(async (transaction) => {
      const pages = await this.lockPages(
        transaction,
        typeof selector === 'function' ? await selector(transaction) : selector,
      );
      const value = edit(pages, transaction);
      const changes = pages.getChangedCards();
      this.upsertPages(transaction, pages.getChangedPages());
      this.insertCards(
        transaction,
        changes.flatMap(({ before, after }) => (before ? [] : after)),
      );
      for (const { before, after } of changes) if (before) this.updateCard(transaction, before, after);
      writeDependents(transaction, changes);

      const visible = changes.filter(isVisibleChange).map(({ after }) => after);
      const notification = createNotification(visible);
      transaction.notify(notification);
      return { value, changes, visible, notification };
    });
    if (visible.length > 0) this.changes.emit('change', notification, visible);
    return { value, changes };
  }

  /** Locks the URLs of the cards, and returns the cards that exist. */
  async lockCards(transaction: Transaction, cardIds: string[]): Promise<CardRow[]> {
    const cards = this.database.sql
      .selectFrom('renditions')
      .selectAll()
      .where('id', 'in', this.database.selectValues(cardIds));
    const locked = transaction.lockKeys(this.byCardIds.lock(cardIds));
    return (await Promise.all([locked, transaction.read(cards)]))[1];
  }

  /** Call this after deleting `deletedCards`. Cards that waited for one of them fetch the page themselves. */
  removeUnusedPages(transaction: Transaction, deletedCards: CardRow[]): void {
    const { sql } = this.database;
    const urlKeys = this.database.selectValues(deletedCards.map((card) => card.url_key));
    const isUnused = raw<boolean>`not exists (
      select 1 from renditions where url_key = pages.url_key and page_variant = pages.variant)`;
    transaction.write(sql.deleteFrom('pages').where('url_key', 'in', urlKeys).where(isUnused));
    transaction.write(
      sql
        .updateTable('renditions')
        .set({ job_due_at: 0 })
        .where('url_key', 'in', urlKeys)
        .where('job_state', '=', 'waiting'),
    );
  }

  private async lockPages(transaction: Transaction, keys: PageKeys): Promise<PageSet> {
    const [queries, values] = 'urlKeys' in keys ? [this.byUrlKeys, keys.urlKeys] : [this.byCardIds, keys.cardIds];
    // These are pipelined. Each read takes its snapshot after the lock is granted.
    const [, pages, cards] = await Promise.all([
      transaction.lockKeys(queries.lock(values)),
      transaction.read(queries.pages(values)),
      transaction.read(queries.cards(values)),
    ]);
    return new PageSet(pages, cards);
  }
}

/** True if the API's representation of the card changed. A new card has no subscriber until it has content. */
function isVisibleChange({ before, after }: CardChange): boolean {
  if (!before) return after.status !== 'queued';
  return (
    before.updated_at !== after.updated_at ||
    before.retry !== after.retry ||
    (before.job_state === null) !== (after.job_state === null)
  );
}
