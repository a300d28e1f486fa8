/** Building a statement with Kysely costs more than running it, so the statements of every card reuse their SQL. */
import { type Compilable, CompiledQuery, type Kysely, type RawBuilder } from 'kysely';
import { splitIntoChunks } from '#async';
import type { Database, Transaction } from './database.ts';
import type { Tables } from './tables.ts';

type Column<Table extends keyof Tables> = keyof Tables[Table] & string;
type UntypedBuilder = Kysely<Record<string, Record<string, string>>>;

interface Upsert<Table extends keyof Tables> {
  keyColumns: Column<Table>[];
  /** The columns that replace those of an existing row. The default is all others. */
  updatedColumns?: Column<Table>[];
}

/** Bounds the parameters of a statement, so that PostgreSQL prepares it. */
const MAX_PARAMETERS = 400;
/** Bounds the number of distinct statements. */
const MAX_ROWS = 16;
const EMPTY_QUERY = CompiledQuery.raw('');
const createBlankRow = (columns: string[]) => Object.fromEntries(columns.map((column) => [column, '']));

/** Returns a function that inserts any number of rows. Its SQL is cached by row count. */
export function createRowInserter<Table extends keyof Tables>(
  sql: Kysely<Tables>,
  table: Table,
  upsert?: Upsert<Table>,
) {
  const sqlByRowCount = new Map<number, string>();
  let columns: Column<Table>[] | undefined;

  function buildSql(names: Column<Table>[], rowCount: number): string {
    const rows = Array.from({ length: rowCount }, () => createBlankRow(names));
    const insert = (sql as unknown as UntypedBuilder).insertInto<string>(table).values(rows);
    if (!upsert) return insert.compile().sql;
    const { keyColumns, updatedColumns = names.filter((name) => !keyColumns.includes(name)) } = upsert;
    return insert
      .onConflict((conflict) =>
        updatedColumns.length === 0
          ? conflict.doNothing()
          : conflict
              .columns(keyColumns)
              .doUpdateSet((row) =>
                Object.fromEntries(updatedColumns.map((name) => [name, row.ref(`excluded.${name}`)])),
              ),
      )
      .compile().sql;
  }

  return (transaction: Transaction, rows: Tables[Table][]): void => {
    if (rows.length === 0) return;
    const names = (columns ??= Object.keys(rows[0]!) as Column<Table>[]);
    for (const chunk of splitIntoChunks(rows, Math.min(MAX_ROWS, Math.floor(MAX_PARAMETERS / names.length)))) {
      if (!sqlByRowCount.has(chunk.length)) sqlByRowCount.set(chunk.length, buildSql(names, chunk.length));
      const parameters: unknown[] = [];
      for (const row of chunk) for (const name of names) parameters.push(row[name]);
      transaction.write({ ...EMPTY_QUERY, sql: sqlByRowCount.get(chunk.length)!, parameters });
    }
  };
}

/** Returns a function that updates only the columns that differ, so that the others' indexes are not rewritten. */
export function createRowUpdater<Table extends keyof Tables>(
  sql: Kysely<Tables>,
  table: Table,
  keyColumn: Column<Table>,
) {
  const sqlByColumns = new Map<string, string>();
  let columns: Column<Table>[] | undefined;

  function buildSql(names: string[]): string {
    const update = (sql as unknown as UntypedBuilder).updateTable<string>(table);
    return update.set(createBlankRow(names)).where(String(keyColumn), '=', '').compile().sql;
  }

  return (transaction: Transaction, before: Tables[Table], after: Tables[Table]): void => {
    columns ??= Object.keys(before) as Column<Table>[];
    const changed = columns.filter((name) => before[name] !== after[name]);
    if (changed.length === 0) return;
    const cacheKey = changed.join();
    if (!sqlByColumns.has(cacheKey)) sqlByColumns.set(cacheKey, buildSql(changed));
    const parameters = [...changed.map((name) => after[name]), before[keyColumn]];
    transaction.write({ ...EMPTY_QUERY, sql: sqlByColumns.get(cacheKey)!, parameters });
  };
}

/** Compiles once a query whose only parameter is a list. `build` gets the subquery that selects the list's values. */
export function createListQuery<Row>(database: Database, build: (values: RawBuilder<string>) => Compilable<Row>) {
  const compiled = build(database.selectValues([])).compile();
  return (values: string[]): CompiledQuery<Row> => ({ ...compiled, parameters: [database.encodeValues(values)] });
}
