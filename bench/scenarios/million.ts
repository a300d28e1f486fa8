import { setTimeout as sleep } from 'node:timers/promises';
import type { Card } from '#contracts';
import { type ColumnValues, createStoreSql, type StoreSql } from '../../test/support/store-sql.ts';
import type { Product } from '../servers.ts';

/** The copies are spread over 1,000 subdomains of this host. They are never fetched. */
export const COPIES_HOST = 'copies.test';

/** Ids ascend and span the whole range, so that real ids fall between them. */
const getIdStep = (count: number) => Math.floor(0xffffffff / (count + 1));

export const getCopyId = (copyNumber: number, count: number) =>
  (copyNumber * getIdStep(count)).toString(16).padStart(8, '0').padEnd(32, '0');

/** SQL for `getCopyId`. */
export function selectCopyId({ isPostgres }: StoreSql, count: number): string {
  const number = `n * ${getIdStep(count)}`;
  return `${isPostgres ? `lpad(to_hex(${number}), 8, '0')` : `printf('%08x', ${number})`} || '${'0'.repeat(24)}'`;
}

/** Runs `statements` in one transaction, and then the maintenance that would otherwise disturb a measurement. */
export async function loadRows(store: StoreSql, statements: string[]): Promise<void> {
  const settings = store.isPostgres ? [] : ['pragma cache_size = -1000000', 'pragma synchronous = off'];
  await store.execute([...settings, 'begin', ...statements, 'commit'].join(';'));
  for (const statement of store.isPostgres ? ['vacuum analyze', 'checkpoint'] : ['pragma wal_checkpoint(truncate)'])
    await store.execute(statement);
  // SQLite blocked the event loop. The clients must discard the connections that timed out meanwhile.
  await sleep(100);
}

/**
 * Copies a card and its page in the running product's store, since rendering a million cards would take hours.
 * @param imageBytes gives each copy an image of this size. Without it, the copies share the card's image.
 */
export async function addCopies(product: Product, card: Pick<Card, 'id'>, count: number, imageBytes?: number) {
  const store = createStoreSql({ LINKCARD_DATABASE_URL: product.databaseUrl, LINKCARD_DATA_DIR: product.dataDir });
  const copy = (table: string, condition: string, values: ColumnValues) =>
    store.buildCopyStatement(table, condition, count, values);
  const selectOriginal = (column: string) => `(select ${column} from renditions where id = '${card.id}')`;
  const id = selectCopyId(store, count);
  const hash = imageBytes ? id : selectOriginal('image_hash');
  const age = `${count} - n + 3600000`;
  const bytes = store.isPostgres ? `convert_to(repeat('x', ${imageBytes}), 'utf8')` : `randomblob(${imageBytes})`;
  const image = { hash, size: String(imageBytes), bytes, read_at: `read_at - (${age})` };
  const times = ['created_at', 'updated_at', 'read_at'].map((column) => [column, `${column} - (${age})`] as const);

  await loadRows(store, [
    ...(imageBytes ? [await copy('images', `hash = ${selectOriginal('image_hash')}`, image)] : []),
    await copy('pages', `url_key = ${selectOriginal('url_key')}`, { url_key: id }),
    await copy('renditions', `id = '${card.id}'`, {
      id,
      url_key: id,
      url: `url || '#' || n`,
      host_key: `'${[...COPIES_HOST].reverse().join('')}.' || (n % 1000) || '.'`,
      image_hash: hash,
      icon_hash: 'null',
      ...Object.fromEntries(times),
    }),
    await copy('card_images', `card_id = '${card.id}'`, { card_id: id, hash }),
  ]);
}
