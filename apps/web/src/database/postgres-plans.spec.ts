import { CompiledQuery } from 'kysely';
import { createDatabase } from '../../../../test/support/shared-servers.ts';
import { waitUntil } from '../../../../test/support/wait-until.ts';
import { PostgresDatabase } from './postgres-database.ts';
import { readPostgresSettings } from './settings.ts';

test('a lookup that is planned on a new table uses its index', async () => {
  const database = new PostgresDatabase(readPostgresSettings({ LINKCARD_DATABASE_URL: await createDatabase() })!);
  try {
    await waitUntil('the migration', () => database.ready);
    const lookup = CompiledQuery.raw(
      `explain select * from renditions where url_key in (select unnest('{a,b,c,d,e,f,g,h,i,j}'::text[]))`,
    );
    expect(JSON.stringify(await database.scan(lookup))).toContain('Seq Scan');
    expect(JSON.stringify(await database.read(lookup))).toMatch(/Index Cond: \(url_key =/);
  } finally {
    await database.close();
  }
}, 120_000);
