import {
  type Compilable,
  type CompiledQuery,
  type Dialect,
  DummyDriver,
  type Expression,
  Kysely,
  type RawBuilder,
  type SelectQueryBuilder,
  sql,
} from 'kysely';
import type { Tables } from './tables.ts';

export type Query<Row = unknown> = Compilable<Row> | CompiledQuery<Row>;

/** What a transaction changed, for the caches and waiters of other replicas. */
export interface Notification {
  cards: { id: string; key: string; client: string }[];
  images: string[];
  isBlocklistChanged?: boolean;
}

export interface NotificationListener {
  onNotification(notification: Notification): void;
  /** Notifications are missed while this is false. */
  onListening(listening: boolean): void;
}

/** Reads come first. Writes are sent together at the commit, so no read sees them. */
export interface Transaction {
  read<Row>(query: Query<Row>): Promise<Row[]>;
  /** Reads rows with an exclusive lock. Order the query, so that two transactions cannot deadlock. */
  lock<Table extends keyof Tables, Row>(query: SelectQueryBuilder<Tables, Table, Row>): Promise<Row[]>;
  /** Runs a query from `Database.buildKeyLock`. SQLite skips it, because its transactions are serialized. */
  lockKeys(query: Query): Promise<unknown>;
  write(query: Query): void;
  notify(notification: Notification): void;
}

export class DatabaseError extends Error {
  override readonly name = 'DatabaseError';
  readonly isDiskFull: boolean;
  /** The database works, and rejects these values. */
  readonly isInvalidData: boolean;

  constructor(message: string, options: ErrorOptions & { isDiskFull?: boolean; isInvalidData?: boolean } = {}) {
    super(message, options);
    this.isDiskFull = options.isDiskFull ?? false;
    this.isInvalidData = options.isInvalidData ?? false;
  }
}

/** Runs the same queries on SQLite or PostgreSQL. A write has reached the disk when it resolves. */
export abstract class Database {
  /** Builds queries, for the methods below to run. */
  abstract readonly sql: Kysely<Tables>;
  /** False until the migrations are done. */
  abstract readonly ready: boolean;

  /** For a few rows, found by an index. */
  abstract read<Row>(query: Query<Row>): Promise<Row[]>;
  /** For a read that may be slow. It blocks neither the event loop nor the writes. */
  abstract scan<Row>(query: Query<Row>): Promise<Row[]>;
  abstract write<Row>(query: Query<Row>): Promise<Row[]>;
  /** `work` may run more than once. */
  abstract transact<T>(work: (transaction: Transaction) => Promise<T>): Promise<T>;
  /** A subquery that selects `values` from one parameter, so that its SQL is the same for any count. */
  abstract selectValues(values: string[]): RawBuilder<string>;
  /** The parameter of `selectValues`. */
  abstract encodeValues(values: string[]): unknown;
  /** Epoch milliseconds on the database's clock, which all replicas share. */
  abstract getTime(): number;
  abstract listen(listener: NotificationListener): void;
  abstract close(): Promise<void>;

  /** A query that excludes other transactions that lock one of `keys`, whether or not a row has that key. */
  buildKeyLock(keys: Expression<unknown>): Compilable {
    const query = sql`select pg_advisory_xact_lock(hashtextextended(key, 0))
      from (select distinct key from ${keys} as keys (key) order by key) as sorted`;
    return { compile: () => query.compile(this.sql) };
  }

  /** A transaction that deletes. On SQLite it also succeeds on a full disk. */
  transactDeletion<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.transact(work);
  }

  /** Copies SQLite's write-ahead log to the database file. It blocks no write, and waits for no reader. */
  async checkpointLog(): Promise<void> {}

  /** Removes deleted rows from SQLite's write-ahead log. */
  async truncateLog(): Promise<void> {}
}

/** True if the database itself failed, so that every other query would fail too. */
export function isOutage(error: unknown): boolean {
  return error instanceof DatabaseError && !error.isInvalidData;
}

export function createQueryBuilder(dialect: Omit<Dialect, 'createDriver'>): Kysely<Tables> {
  return new Kysely<Tables>({ dialect: { ...dialect, createDriver: () => new DummyDriver() } });
}

export function compileQuery(query: Query): CompiledQuery {
  return 'compile' in query ? query.compile() : query;
}
