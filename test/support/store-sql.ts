import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { query } from './postgresql.ts';

/** SQL expressions by column. In them, `n` is the number of the copy, from 1. */
export type ColumnValues = Record<string, string>;

/** Direct access to the database that `env` configures. */
export function createStoreSql({ LINKCARD_DATABASE_URL: url, LINKCARD_DATA_DIR: directory }: NodeJS.ProcessEnv) {
  function withSqlite<T>(action: (database: DatabaseSync) => T): T {
    const database = new DatabaseSync(join(directory!, 'linkcard.sqlite'), { timeout: 30_000 });
    try {
      return action(database);
    } finally {
      database.close();
    }
  }

  const select = async (statement: string): Promise<Record<string, unknown>[]> =>
    url ? query(url, statement) : withSqlite((database) => database.prepare(statement).all());

  return {
    isPostgres: Boolean(url),
    select,
    /** `script` may hold several statements. */
    async execute(script: string): Promise<void> {
      if (url) await query(url, script);
      else withSqlite((database) => database.exec(script));
    },
    /** Returns a statement that inserts `count` copies of the first row that matches `condition`. */
    async buildCopyStatement(table: string, condition: string, count: number, values: ColumnValues): Promise<string> {
      const source = `select * from ${table} where ${condition} limit 1`;
      const columns = Object.keys((await select(source))[0]!);
      return `with recursive source as materialized (${source}),
        numbers(n) as (select cast(1 as bigint) union all select n + 1 from numbers where n < ${count})
        insert into ${table} (${columns.join(', ')})
        select ${columns.map((column) => values[column] ?? column).join(', ')} from source cross join numbers`;
    },
  };
}
export type StoreSql = ReturnType<typeof createStoreSql>;
