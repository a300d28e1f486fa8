import { setTimeout as sleep } from 'node:timers/promises';
import {
  CompiledQuery,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  type RawBuilder,
  sql,
} from 'kysely';
import pg from 'pg';
import { retry } from '#async';
import { log } from '#telemetry';
import {
  compileQuery,
  Database,
  type Notification,
  type NotificationListener,
  type Query,
  createQueryBuilder,
  DatabaseError,
  type Transaction,
} from './database.ts';
import { createMigrationsTable, migrate } from './migrations.ts';
import { findRemedy, isNoTlsError } from './postgres-errors.ts';
import { PostgresNotifier } from './postgres-notifier.ts';
import { PostgresPool } from './postgres-pool.ts';
import type { PostgresSettings } from './settings.ts';

const DEADLOCK = '40P01';
const DISK_FULL = '53100';
/** Data exceptions, constraint violations, and exceeded limits such as the size of an index entry. */
const INVALID_DATA = /^(22|23|54)/;
const MIGRATION_LOCK = CompiledQuery.raw("select pg_advisory_xact_lock(hashtext('linkcard migrations'))");
const BEGIN = CompiledQuery.raw('begin');
const COMMIT = CompiledQuery.raw('commit');
/** These bound the memory of prepared statements in each server process. */
const MAX_PREPARED_STATEMENTS = 300;
const MAX_PREPARED_PARAMETERS = 400;
/**
 * A prepared statement keeps its plan until the next ANALYZE, so one that was planned on a small table would scan it
 * as it grows. JIT is off because the cost of a scan that cannot be avoided would then trigger it.
 */
const INDEX_LOOKUP_SETTINGS = ['enable_seqscan = off', 'enable_hashjoin = off', 'enable_mergejoin = off', 'jit = off'];
const QUERY_TIMEOUT_MS = 8000;
const SCAN_TIMEOUT_MS = 120_000;
const CLOCK_SYNC_MS = 10_000;
/** A smaller offset may be network delay, and is too small to end a lease. */
const MIN_CLOCK_OFFSET_MS = 500;

/** Connects in the background, so that web may start before its database. */
export class PostgresDatabase extends Database {
  readonly sql = createQueryBuilder({
    createAdapter: () => new PostgresAdapter(),
    createIntrospector: (database) => new PostgresIntrospector(database),
    createQueryCompiler: () => new PostgresQueryCompiler(),
  });
  ready = false;
  private closed = false;
  private clockOffsetMs = 0;
  private readonly pool: PostgresPool;
  private readonly scanPool: PostgresPool;
  private readonly notifier: PostgresNotifier;
  /** Resolves when the server has been reached, and so it is known whether it has TLS. */
  private readonly negotiation: Promise<void>;

  constructor({ allowsPlainText, ...connection }: PostgresSettings) {
    super();
    const types = new pg.TypeOverrides();
    types.setTypeParser(pg.types.builtins.INT8, Number);
    const config: pg.PoolConfig = {
      ...connection,
      types,
      application_name: 'linkcard',
      connectionTimeoutMillis: 4000,
      query_timeout: QUERY_TIMEOUT_MS,
      idleTimeoutMillis: 60_000,
      keepAlive: true,
    };
    this.pool = new PostgresPool({ ...config, max: 8, pipeline: true }, INDEX_LOOKUP_SETTINGS);
    this.scanPool = new PostgresPool({ ...config, max: 3, pipeline: true, query_timeout: SCAN_TIMEOUT_MS });
    this.notifier = new PostgresNotifier(config);
    this.negotiation = allowsPlainText && config.ssl ? this.negotiateTls(config) : Promise.resolve();
    void this.negotiation.then(() => this.migrateWhenReachable(config)).then(() => this.syncClockUntilClosed());
  }

  read<Row>(query: Query<Row>): Promise<Row[]> {
    return this.whenReady(() => runQuery(this.pool, query, 'prepared'));
  }

  scan<Row>(query: Query<Row>): Promise<Row[]> {
    return this.whenReady(() => runQuery(this.scanPool, query));
  }

  write<Row>(query: Query<Row>): Promise<Row[]> {
    return this.read(query);
  }

  transact<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.whenReady(() => this.transactOn(this.pool, work));
  }

  selectValues(values: string[]): RawBuilder<string> {
    return sql`(select unnest(${values}::text[]))`;
  }

  encodeValues(values: string[]): string[] {
    return values;
  }

  getTime(): number {
    return Date.now() + this.clockOffsetMs;
  }

  listen(listener: NotificationListener): void {
    let wasListening = false;
    const poolListener: NotificationListener = {
      ...listener,
      onListening: (listening) => {
        // The other connections are probably dead too. Each would fail a request, or block a scan for minutes.
        if (wasListening && !listening) {
          this.pool.dropConnections('idle');
          this.scanPool.dropConnections('all');
        }
        wasListening = listening;
        listener.onListening(listening);
      },
    };
    void this.negotiation.then(() => this.notifier.listen(poolListener));
  }

  async close(): Promise<void> {
    this.closed = true;
    const ended = Promise.all([this.notifier.close(), this.pool.end(), this.scanPool.end()]);
    await Promise.race([ended, sleep(1000, undefined, { ref: false })]);
  }

  private async whenReady<T>(attempt: () => Promise<T>): Promise<T> {
    if (!this.ready) throw new DatabaseError('The database has not been reached yet.');
    for (let attemptCount = 1; ; attemptCount++) {
      try {
        return await attempt();
      } catch (error) {
        if (attemptCount === 3 || !(error instanceof DatabaseError) || getErrorCode(error.cause) !== DEADLOCK)
          throw error;
      }
    }
  }

  private async transactOn<T>(pool: pg.Pool, work: (transaction: Transaction, client: pg.PoolClient) => Promise<T>) {
    const client = await pool.connect().catch(rethrowAsDatabaseError);
    const writes: Query[] = [];
    const notifications: Notification[] = [];
    try {
      const transaction: Transaction = {
        read: (query) => runQuery(client, query, 'prepared'),
        lock: (query) => runQuery(client, query.forUpdate() as Query<never>, 'prepared'),
        lockKeys: (query) => runQuery(client, query, 'prepared'),
        write: (query) => writes.push(query),
        notify: (notification) => notifications.push(notification),
      };
      // Pipelined: one round trip for the reads and one for the writes. After a failed write, the commit rolls back.
      const [, value] = await Promise.all([runQuery(client, BEGIN), work(transaction, client)]);
      writes.push(...notifications.flatMap((notification) => this.notifier.buildNotifyQueries(notification)));
      client.connection.stream.cork();
      const written = [...writes, COMMIT].map((query) => runQuery(client, query, 'prepared'));
      client.connection.stream.uncork();
      await Promise.all(written);
      client.release();
      return value;
    } catch (error) {
      // Closing the connection rolls back, even if a ROLLBACK would get no response.
      client.release(true);
      this.notifier.reportUnknownCommit(notifications);
      throw error;
    }
  }

  private async migrateWhenReachable(config: pg.PoolConfig): Promise<void> {
    // A migration's duration depends on the store's size, so it has no timeout.
    const pool = new PostgresPool({ ...config, max: 1, pipeline: true, query_timeout: undefined });
    await this.retryUntilClosed(async () => {
      await this.transactOn(pool, async (transaction, client) => {
        await runQuery(client, MIGRATION_LOCK);
        await runQuery(client, createMigrationsTable(this.sql));
        await migrate(this.sql, 'postgres', transaction);
      });
      await this.syncClock();
      this.ready = true;
    });
    await pool.end();
  }

  /** node-postgres has no `sslmode=prefer`. The result is final, so that no later connection can be downgraded. */
  private negotiateTls(config: pg.PoolConfig): Promise<void> {
    return this.retryUntilClosed(async () => {
      try {
        (await this.pool.connect()).release();
      } catch (error) {
        if (!isNoTlsError(error as Error)) throw error;
        log.info('the database has no TLS, so its connections are not encrypted');
        for (const options of [config, this.pool.options, this.scanPool.options]) options.ssl = false;
      }
    });
  }

  private retryUntilClosed(operation: () => Promise<void>): Promise<void> {
    const shouldRetry = (error: Error) => {
      log.warn({ reason: error.message || getErrorCode(error), remedy: findRemedy(error) }, 'waiting for the database');
      return true;
    };
    return retry(async () => (this.closed ? undefined : operation()), { initialMs: 100, maxMs: 2000, shouldRetry });
  }

  private async syncClockUntilClosed(): Promise<void> {
    for (;;) {
      await sleep(CLOCK_SYNC_MS, undefined, { ref: false });
      if (this.closed) return;
      await this.syncClock().catch(() => {});
    }
  }

  private async syncClock(): Promise<void> {
    const query = sql<{ time: number }>`select (extract(epoch from clock_timestamp()) * 1000)::bigint as time`;
    const sentAt = Date.now();
    const [row] = await runQuery(this.pool, query.compile(this.sql));
    // The server read its clock between `sentAt` and now. Only the part outside that range is an offset.
    const offsetMs = row!.time - Math.min(Math.max(row!.time, sentAt), Date.now());
    this.clockOffsetMs = Math.abs(offsetMs) < MIN_CLOCK_OFFSET_MS ? 0 : offsetMs;
  }
}

async function runQuery<Row>(
  client: pg.Pool | pg.PoolClient,
  query: Query<Row>,
  prepared?: 'prepared',
): Promise<Row[]> {
  const { sql: text, parameters } = compileQuery(query);
  const name = prepared && parameters.length <= MAX_PREPARED_PARAMETERS ? getStatementName(text) : undefined;
  const { rows } = await client.query({ name, text, values: parameters as unknown[] }).catch(rethrowAsDatabaseError);
  return rows as Row[];
}

const statementNames = new Map<string, string>();

/** Parsing and planning the small queries of each card would cost the server more than running them. */
function getStatementName(text: string): string | undefined {
  if (!statementNames.has(text) && statementNames.size < MAX_PREPARED_STATEMENTS)
    statementNames.set(text, `s${statementNames.size}`);
  return statementNames.get(text);
}

function rethrowAsDatabaseError(cause: Error): never {
  const code = String(getErrorCode(cause));
  throw new DatabaseError(cause.message || code, {
    cause,
    isDiskFull: code === DISK_FULL,
    isInvalidData: INVALID_DATA.test(code),
  });
}

function getErrorCode(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}
