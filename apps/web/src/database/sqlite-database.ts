import { setTimeout as sleep } from 'node:timers/promises';
import { CompiledQuery, type RawBuilder, sql, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from 'kysely';
import { getBackoffMs, withTimeout } from '#async';
import {
  compileQuery,
  Database,
  DatabaseError,
  type NotificationListener,
  type Query,
  createQueryBuilder,
  type Transaction,
} from './database.ts';
import { DiskReserve } from './disk-reserve.ts';
import { createMigrationsTable, migrate } from './migrations.ts';
import { type CheckpointMode, describeError, SqliteConnection } from './sqlite-connection.ts';
import { lockDataDirectory, toDataDirectoryError } from './data-directory.ts';
import { getDatabasePath, getReservePath } from './sqlite-files.ts';
import { SqliteThread } from './sqlite-thread.ts';

const WAL_INDEX_BYTES = 128 * 1024;
/** This usually precedes SQLite's automatic checkpoint, which blocks writes while it copies the whole WAL. */
const COMMITS_PER_CHECKPOINT = 100;
const MIGRATION_CACHE_KIB = 64 * 1024;
/** Holds the pages of a large transaction, which SQLite would otherwise write more than once. */
const WRITER_CACHE_KIB = 8 * 1024;
const TRUNCATE_WAIT_MS = 2000;
const TRUNCATE_BACKOFF = { initialMs: 2, maxMs: 200 };

/** One process owns the file, so serializing its transactions replaces row locks. */
export class SqliteDatabase extends Database {
  readonly sql = createQueryBuilder({
    createAdapter: () => new SqliteAdapter(),
    createIntrospector: (database) => new SqliteIntrospector(database),
    createQueryCompiler: () => new SqliteQueryCompiler(),
  });
  readonly ready = true;
  private readonly lock: { close(): void };
  private readonly reader: SqliteConnection;
  private readonly writer: SqliteThread;
  private readonly scanner: SqliteThread;
  private lastWrite: Promise<unknown> = Promise.resolve();
  private commitCount = 0;
  private lastCheckpoint: Promise<unknown> | undefined;
  private truncation: Promise<void> | undefined;
  private isTruncationPending = false;
  private isClosing = false;

  static async open(directory: string): Promise<SqliteDatabase> {
    const database = new SqliteDatabase(directory);
    try {
      await database.writer.run([createMigrationsTable(database.sql)], true);
      await database.setWriterPragma(`cache_size = -${MIGRATION_CACHE_KIB}`);
      await database.transact((transaction) => migrate(database.sql, 'sqlite', transaction));
      // A migration sorts in files, to bound its memory. After it, they would only hold each statement's undo journal.
      await database.setWriterPragma('temp_store = memory');
      await database.setWriterPragma(`cache_size = -${WRITER_CACHE_KIB}`);
      // After a crash the WAL may still hold deleted rows, and after a migration it is as large as the tables.
      await database.truncateLog();
      return database;
    } catch (error) {
      await database.close();
      throw toDataDirectoryError(error);
    }
  }

  private constructor(directory: string) {
    super();
    this.lock = lockDataDirectory(directory);
    try {
      // Opening creates the WAL's index, which a full disk has no other space for.
      new DiskReserve(getReservePath(directory)).release(WAL_INDEX_BYTES);
      this.reader = new SqliteConnection(getDatabasePath(directory));
    } catch (error) {
      this.lock.close();
      throw toDataDirectoryError(error);
    }
    this.writer = new SqliteThread({ directory, role: 'writer' });
    this.scanner = new SqliteThread({ directory, role: 'scanner' });
  }

  read<Row>(query: Query<Row>): Promise<Row[]> {
    return Promise.try(() => {
      const statement = compileQuery(query);
      try {
        return this.reader.run(statement) as Row[];
      } catch (cause) {
        const { message, ...flags } = describeError(cause);
        throw new DatabaseError(message, { ...flags, cause });
      }
    });
  }

  scan<Row>(query: Query<Row>): Promise<Row[]> {
    return this.scanner.run([query]);
  }

  write<Row>(query: Query<Row>): Promise<Row[]> {
    return this.runExclusive(() => this.commit([query]));
  }

  transact<T>(work: (transaction: Transaction) => Promise<T>, isDeletion = false): Promise<T> {
    return this.runExclusive(async () => {
      const writes: Query[] = [];
      const value = await work({
        read: (query) => this.read(query),
        lock: <Row>(query: Query) => this.read(query as Query<Row>),
        lockKeys: () => Promise.resolve(),
        write: (query) => writes.push(query),
        notify: () => {},
      });
      if (writes.length > 0) await this.commit(writes, isDeletion);
      return value;
    });
  }

  override transactDeletion<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.transact(work, true);
  }

  override async checkpointLog(): Promise<void> {
    this.commitCount = 0;
    await this.scanner.checkpoint('passive').catch(() => {});
  }

  /** A long reader, such as a backup, delays this. After TRUNCATE_WAIT_MS it continues in the background. */
  override truncateLog(): Promise<void> {
    this.isTruncationPending = true;
    this.truncation ??= this.truncateWhilePending();
    return withTimeout(TRUNCATE_WAIT_MS, this.truncation, undefined);
  }

  selectValues(values: string[]): RawBuilder<string> {
    return sql`(select value from json_each(${this.encodeValues(values)}))`;
  }

  encodeValues(values: string[]): string {
    return JSON.stringify(values);
  }

  getTime(): number {
    return Date.now();
  }

  listen(listener: NotificationListener): void {
    listener.onListening(true);
  }

  async close(): Promise<void> {
    this.isClosing = true;
    await Promise.all([this.lastWrite, this.truncation]);
    await this.lastCheckpoint;
    this.reader.close();
    await this.scanner.close();
    await this.writer.close();
    this.lock.close();
  }

  private async truncateWhilePending(): Promise<void> {
    for (let retryCount = 0; this.isTruncationPending;) {
      this.isTruncationPending = false;
      if ((await this.checkpoint('truncate')) || this.isClosing) continue;
      this.isTruncationPending = true;
      await sleep(getBackoffMs(TRUNCATE_BACKOFF, retryCount++));
    }
    this.truncation = undefined;
  }

  /** The scanner copies the frames first, so that writes wait only for those that were added meanwhile. */
  private async checkpoint(mode: CheckpointMode): Promise<boolean> {
    await this.checkpointLog();
    return this.writer.checkpoint(mode).catch(() => false);
  }

  private async commit<Row>(queries: Query[], isDeletion = false): Promise<Row[]> {
    const rows = await this.writer.run<Row>(queries, isDeletion);
    if (++this.commitCount === COMMITS_PER_CHECKPOINT) this.lastCheckpoint = this.checkpoint('passive');
    return rows;
  }

  /** It counts as a deletion, so that it also succeeds on a full disk. */
  private async setWriterPragma(assignment: string): Promise<void> {
    await this.writer.run([CompiledQuery.raw(`pragma ${assignment}`)], true);
  }

  private runExclusive<T>(work: () => Promise<T>): Promise<T> {
    const result = this.lastWrite.then(work);
    this.lastWrite = result.catch(() => {});
    return result;
  }
}
