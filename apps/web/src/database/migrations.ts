import type { Kysely } from 'kysely';
import type { Query, Transaction } from './database.ts';
import { createTables } from './migrations/1-create-tables.ts';
import { splitPagesFromCards } from './migrations/2-split-pages-from-cards.ts';
import type { Engine, Migration } from './migrations/migration.ts';
import type { Tables } from './tables.ts';

/** The store's version is the number of applied migrations. A released migration never changes. */
const MIGRATIONS: Migration[] = [createTables, splitPagesFromCards];

export function createMigrationsTable(builder: Kysely<Tables>): Query {
  return builder.schema
    .createTable('migrations')
    .ifNotExists()
    .addColumn('version', 'integer', (column) => column.notNull().primaryKey());
}

export async function migrate(builder: Kysely<Tables>, engine: Engine, transaction: Transaction): Promise<void> {
  const version = (await transaction.read(builder.selectFrom('migrations').select('version'))).length;
  if (version > MIGRATIONS.length) {
    throw new Error(
      `The store has version ${version}, from a later linkcard. This one reads up to ${MIGRATIONS.length}.`,
    );
  }
  MIGRATIONS.slice(version).forEach((migration, index) => {
    for (const query of migration(builder, engine)) transaction.write(query);
    transaction.write(builder.insertInto('migrations').values({ version: version + index + 1 }));
  });
}
