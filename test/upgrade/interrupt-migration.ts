import { statSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { startCli } from '../support/command.ts';
import { createStoreSql, type StoreSql } from '../support/store-sql.ts';
import { waitUntil } from '../support/wait-until.ts';
import type { Version1Store } from './version-1.ts';

async function killServiceAfter({ env }: Version1Store, wait: () => Promise<unknown>): Promise<void> {
  const { child, ended } = startCli(['serve'], { env: { ...env, PORT: '0' } });
  await wait().finally(() => child.kill('SIGKILL'));
  expect((await ended).code).toBe('SIGKILL');
}

export function waitUntilBlocked(sql: StoreSql) {
  const blocked = `select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  return waitUntil('a blocked migration', async () => (await sql.select(blocked)).length > 0);
}

/** A trigger on the migration's last statement overflows the page cache into the WAL, and then never returns. */
export async function killDuringSqliteMigration(store: Version1Store): Promise<void> {
  const sql = createStoreSql(store.env);
  await sql.execute(`
    create table filler (bytes blob);
    create trigger stall after insert on migrations begin
      insert into filler values (zeroblob(80000000));
      select (with recursive numbers(n) as (select 1 union all select n + 1 from numbers) select count(*) from numbers);
    end`);
  const walPath = join(store.env.LINKCARD_DATA_DIR!, 'linkcard.sqlite-wal');
  await killServiceAfter(store, () => waitUntil('uncommitted WAL frames', () => statSync(walPath).size > 4_000_000));
  expect(await sql.select('select version from migrations')).toEqual([{ version: 1 }]);
  await sql.execute('drop trigger stall; drop table filler');
}

/** A lock blocks the migration's last statement. */
export async function killDuringPostgresMigration(store: Version1Store): Promise<void> {
  const lockHolder = new pg.Client(store.env.LINKCARD_DATABASE_URL);
  await lockHolder.connect();
  try {
    await lockHolder.query('begin; lock table migrations in share mode');
    await killServiceAfter(store, () => waitUntilBlocked(createStoreSql(store.env)));
  } finally {
    await lockHolder.end();
  }
}
