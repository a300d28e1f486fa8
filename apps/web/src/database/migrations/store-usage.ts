import type { Engine } from './migration.ts';

/** For each table, what one of its rows adds to `store_usage`. The client '' counts each image once. */
const USAGE_OF_ROW = {
  renditions: (row: string) => `${row}.client as client, 1 as cards, 0 as images, 0 as bytes`,
  images: (row: string) => `'' as client, 0 as cards, 1 as images, ${row}.size as bytes`,
  card_images: (row: string) => `(select client from renditions where id = ${row}.card_id) as client,
    0 as cards, 1 as images, (select size from images where hash = ${row}.hash) as bytes`,
};

const buildUpsert = (select: string) => `
  insert into store_usage (client, shard, cards, images, bytes) ${select}
  on conflict (client, shard) do update set cards = store_usage.cards + excluded.cards,
    images = store_usage.images + excluded.images, bytes = store_usage.bytes + excluded.bytes`;

const addUsage = (rows: string, shard: string, sign: string) =>
  buildUpsert(`select client, ${shard}, ${sign}sum(cards), ${sign}sum(images), ${sign}sum(bytes)
    from (${rows}) as usage where client is not null group by client order by client`);

function createTrigger(engine: Engine, table: keyof typeof USAGE_OF_ROW, event: 'insert' | 'delete'): string[] {
  const name = `count_${table}_${event}`;
  const [row, sign] = event === 'insert' ? ['new', ''] : ['old', '-'];
  const header = `create trigger ${name} after ${event} on ${table}`;
  if (engine === 'sqlite') {
    const select = `select client, 0, ${sign}cards, ${sign}images, ${sign}bytes
      from (select ${USAGE_OF_ROW[table](row)}) where client is not null`;
    return [`${header} begin ${buildUpsert(select)}; end`];
  }
  // Each connection updates its own shard, so that concurrent transactions rarely wait for a counter's lock.
  const body = addUsage(`select ${USAGE_OF_ROW[table]('changed')} from changed`, 'pg_backend_pid() % 64', sign);
  return [
    `create function ${name}() returns trigger language plpgsql as $$ begin ${body}; return null; end $$`,
    `${header} referencing ${row} table as changed for each statement execute function ${name}()`,
  ];
}

/** Part of migration 2: counters that triggers maintain, and what eviction needs. */
export function createStoreUsage(engine: Engine): string[] {
  const tables = Object.keys(USAGE_OF_ROW) as (keyof typeof USAGE_OF_ROW)[];
  return [
    `create table store_usage (client text not null, shard integer not null, cards bigint not null,
      images bigint not null, bytes bigint not null, primary key (client, shard))`,
    addUsage(`select ${USAGE_OF_ROW.renditions('card')} from renditions as card`, '0', ''),
    addUsage(`select ${USAGE_OF_ROW.images('image')} from images as image`, '0', ''),
    addUsage(`select ${USAGE_OF_ROW.card_images('link')} from card_images as link`, '0', ''),
    ...tables.flatMap((table) => [
      ...createTrigger(engine, table, 'insert'),
      ...createTrigger(engine, table, 'delete'),
    ]),
    'create index renditions_read on renditions (read_at)',
    // By default, deleted images would take a fifth of the table before their space is reused.
    ...(engine === 'postgres'
      ? ['alter table images set (autovacuum_vacuum_scale_factor = 0.02, toast.autovacuum_vacuum_scale_factor = 0.02)']
      : []),
  ];
}
