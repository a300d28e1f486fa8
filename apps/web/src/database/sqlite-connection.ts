import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import { LRUCache } from 'lru-cache';

export interface Statement {
  sql: string;
  parameters: readonly unknown[];
}

/** Both copy the WAL's frames to the database file. `truncate` then empties the WAL's file. */
export type CheckpointMode = 'passive' | 'truncate';

const BUSY_TIMEOUT_MS = 5000;
const PRAGMAS = `
  pragma busy_timeout = ${BUSY_TIMEOUT_MS};
  pragma page_size = 8192;
  pragma journal_mode = wal;
  pragma synchronous = full;
  pragma wal_autocheckpoint = 4000;
  pragma journal_size_limit = 67108864;
  pragma secure_delete = on;
  pragma foreign_keys = on;
  pragma temp_store = file;
`;

/** SQLITE_FULL; IOERR_WRITE and IOERR_SHMSIZE, which a quota or a file size limit causes; and their Node equivalents. */
const DISK_FULL_CODES = new Set([13, 778, 4874, 'ENOSPC', 'EDQUOT', 'EFBIG']);
/** SQLITE_TOOBIG, CONSTRAINT and MISMATCH, in a code's low byte. A value that cannot be bound has no code. */
const INVALID_DATA_CODES = new Set([18, 19, 20, 0]);

type SqliteError = NodeJS.ErrnoException & { errcode?: number };

export function isDiskFullError(error: unknown): boolean {
  const { errcode, code = '' } = error as SqliteError;
  return DISK_FULL_CODES.has(errcode ?? code);
}

function isInvalidDataError(error: unknown): boolean {
  const { errcode = 0, syscall } = error as SqliteError;
  return !syscall && INVALID_DATA_CODES.has(errcode & 0xff);
}

/** The fields of a `DatabaseError`, as plain data that a thread can post. */
export function describeError(error: unknown) {
  const { message } = error as Error;
  return { message, isDiskFull: isDiskFullError(error), isInvalidData: isInvalidDataError(error) };
}

/** Returns a function that runs `statement`. The row objects of node:sqlite are hash tables, which are slow to copy. */
function createRunner(statement: StatementSync): (parameters: SQLInputValue[]) => unknown[] {
  statement.setReturnArrays(true);
  const columns = statement.columns().map(({ name }) => name);
  const blankRow = { ...Object.fromEntries<unknown>(columns.map((column) => [column, null])) };
  const toRow = (values: unknown[]) => {
    const row = { ...blankRow };
    for (let index = 0; index < values.length; index++)
      if (values[index] !== null) row[columns[index]!] = values[index];
    return row;
  };
  return (parameters) => (statement.all(...parameters) as unknown as unknown[][]).map(toRow);
}

/** A blocking connection that caches its prepared statements. */
export class SqliteConnection {
  protected readonly database: DatabaseSync;
  private readonly prepared = new LRUCache<string, ReturnType<typeof createRunner>>({
    maxSize: 500_000,
    sizeCalculation: (_, sql) => sql.length,
    memoMethod: (sql) => createRunner(this.database.prepare(sql)),
  });

  constructor(protected readonly path: string) {
    this.database = new DatabaseSync(path);
    this.database.exec(PRAGMAS);
  }

  run({ sql, parameters }: Statement): unknown[] {
    return this.prepared.memo(sql)(parameters as SQLInputValue[]);
  }

  /** Returns the rows of the last statement. */
  runAtomically(statements: Statement[]): unknown[] {
    if (statements.length === 1) return this.run(statements[0]!);
    this.database.exec('begin immediate');
    try {
      const rows = statements.map((statement) => this.run(statement)).at(-1)!;
      this.database.exec('commit');
      return rows;
    } finally {
      if (this.database.isTransaction) this.database.exec('rollback');
    }
  }

  /** Returns false if another connection prevents it. Never waits for one. */
  checkpoint(mode: CheckpointMode): boolean {
    this.database.exec('pragma busy_timeout = 0');
    try {
      return this.database.prepare(`pragma wal_checkpoint(${mode})`).get()!.busy === 0;
    } finally {
      this.database.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
    }
  }

  close(): void {
    this.database.close();
  }
}
