import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { ensureProgram } from '../../scripts/programs.js';
import { findFreePort } from './free-port.ts';
import { type Program, startProgram } from './program.ts';

/** PostgreSQL and PgBouncer refuse to run as root. In a user namespace they are nobody, and can still enter root's private directories. */
export function wrapUnprivileged(program: string, args: string[]): [string, string[]] {
  if (process.getuid?.() !== 0) return [program, args];
  return ['unshare', ['--map-user=65534', '--map-group=65534', program, ...args]];
}

export type PostgreSql = Awaited<ReturnType<typeof startPostgreSql>>;

/** Runs one statement on a connection of its own, and returns the rows. */
export async function query<Row extends pg.QueryResultRow>(url: string, statement: string, values?: unknown[]) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query<Row>(statement, values)).rows;
  } finally {
    await client.end();
  }
}

/** A dedicated PostgreSQL on loopback. A test that does not stop it should use `createDatabase`. */
export async function startPostgreSql(serverSettings: Record<string, string> = {}) {
  const bin = ensureProgram('postgresql');
  const directory = mkdtempSync(join(tmpdir(), 'linkcard-postgresql-'));
  const port = await findFreePort();
  const password = randomUUID();
  writeFileSync(join(directory, 'password'), password);

  const options = { cwd: directory, env: { PATH: process.env.PATH, PGDATA: join(directory, 'data'), LC_ALL: 'C' } };
  const initdbArgs = [
    '--username=linkcard',
    '--pwfile=password',
    '--auth=scram-sha-256',
    '--encoding=UTF8',
    '--no-sync',
  ];
  await promisify(execFile)(...wrapUnprivileged(join(bin, 'initdb'), initdbArgs), options);

  const buildUrl = (database: string) => `postgres://linkcard:${password}@127.0.0.1:${port}/${database}`;
  const url = buildUrl('postgres');
  let server: Program;

  async function start() {
    const args = ['-h', '127.0.0.1', '-p', String(port), '-k', '', '-N', '300'];
    args.push(...Object.entries(serverSettings).map(([name, value]) => `--${name}=${value}`));
    server = startProgram(...wrapUnprivileged(join(bin, 'postgres'), args), options);
    await server.waitUntil('taking connections', () => server.output().includes('ready to accept connections'));
  }

  await start();
  return {
    url,
    port,
    get pid() {
      return server.pid;
    },
    /** Starts it again, on the same port and data. */
    start,
    /** Ends every session and shuts down. */
    stop: () => server.stop('SIGINT'),
    /** Stops without a checkpoint, so that the next start recovers from the log. */
    crash: () => server.stop('SIGQUIT'),
    /** Returns the URL of a new, empty database. */
    async addDatabase() {
      const name = `linkcard_${randomUUID().replaceAll('-', '')}`;
      await query(url, `create database ${name}`);
      return buildUrl(name);
    },
    async close() {
      await server.stop('SIGQUIT');
      rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
