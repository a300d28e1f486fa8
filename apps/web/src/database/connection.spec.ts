import { jest } from '@jest/globals';
import { sql } from 'kysely';
import { log } from '#telemetry';
import { createCertificate } from '../../../../libs/sample-sites/src/certificate.ts';
import { type PostgreSql, startPostgreSql } from '../../../../test/support/postgresql.ts';
import { createDatabase } from '../../../../test/support/shared-servers.ts';
import { waitUntil } from '../../../../test/support/wait-until.ts';
import { PostgresDatabase } from './postgres-database.ts';
import { readPostgresSettings } from './settings.ts';

log.level = 'silent';

type Certificate = Awaited<ReturnType<typeof createCertificate>>;
let certificate: Certificate;
let otherCertificate: Certificate;
let server: PostgreSql;
let plainUrl: string;

beforeAll(async () => {
  [certificate, otherCertificate, plainUrl] = await Promise.all([
    createCertificate(),
    createCertificate('other.test'),
    createDatabase(),
  ]);
  server = await startPostgreSql({ ssl: 'on', ssl_cert_file: certificate.file, ssl_key_file: certificate.keyFile });
}, 120_000);

afterAll(() => Promise.all([server.close(), certificate.remove(), otherCertificate.remove()]));
afterEach(() => jest.restoreAllMocks());

/** Returns "encrypted", "plain text", or the remedy that is logged for the connection's error. */
async function connect(url: string, query: string, env = {}) {
  const parameters = query.replace('OTHER_CA', otherCertificate.file).replace('=CA', `=${certificate.file}`);
  const warn = jest.spyOn(log, 'warn');
  const database = new PostgresDatabase(
    readPostgresSettings({ ...env, LINKCARD_DATABASE_URL: `${url}?${parameters}` })!,
  );
  try {
    await waitUntil('a connection or an error', () => database.ready || warn.mock.calls.length > 0);
    if (!database.ready) return (warn.mock.calls[0][0] as any).remedy;
    const statement = sql<{ ssl: boolean }>`select ssl from pg_stat_ssl where pid = pg_backend_pid()`.compile(
      database.sql,
    );
    const [[read], [scanned]] = [await database.read(statement), await database.scan(statement)];
    expect(scanned).toEqual(read);
    return read.ssl ? 'encrypted' : 'plain text';
  } finally {
    await database.close();
  }
}

test.each([
  ['', 'encrypted'],
  ['sslmode=prefer', 'encrypted'],
  ['sslmode=require', 'encrypted'],
  ['sslmode=REQUIRE&channel_binding=require', 'encrypted'],
  ['sslmode=require&sslnegotiation=direct', 'encrypted'],
  ['sslmode=no-verify&sslrootcert=OTHER_CA', 'encrypted'],
  ['sslmode=disable', 'plain text'],
  ['sslrootcert=CA', 'encrypted'],
  ['sslmode=verify-full&sslrootcert=CA', 'encrypted'],
  ['sslrootcert=OTHER_CA', 'Set sslrootcert'],
  ['sslmode=require&sslrootcert=OTHER_CA', 'Set sslrootcert'],
  ['sslmode=verify-ca', 'Set sslrootcert'],
  ['sslmode=verify-full', 'Set sslrootcert'],
  ['sslrootcert=system', 'Set sslrootcert'],
  ['ssl=true', 'Set sslrootcert'],
])('with "%s", a server with a private CA gives: %s', async (query, expected) => {
  expect(await connect(server.url, query)).toContain(expected);
});

test.each([
  ['sslmode=verify-ca&sslrootcert=CA', 'encrypted'],
  ['sslmode=require&sslrootcert=CA', 'encrypted'],
  ['sslmode=verify-full&sslrootcert=CA', 'Use a host name'],
  ['sslrootcert=CA', 'Use a host name'],
])('with "%s", a host name that is not in the certificate gives: %s', async (query, expected) => {
  expect(await connect(server.url.replace('127.0.0.1', 'localhost'), query)).toContain(expected);
});

test.each([
  ['', 'plain text'],
  ['sslmode=prefer', 'plain text'],
  ['sslmode=require', 'sslmode=disable'],
  ['sslrootcert=CA', 'sslmode=disable'],
])('with "%s", a server without TLS gives: %s', async (query, expected) => {
  expect(await connect(plainUrl, query)).toContain(expected);
});

test('the environment supplies the CA and the mode', async () => {
  expect(await connect(server.url, '', { PGSSLROOTCERT: certificate.file })).toBe('encrypted');
  expect(await connect(server.url, '', { PGSSLMODE: 'disable' })).toBe('plain text');
  expect(await connect(server.url, '', { NODE_EXTRA_CA_CERTS: otherCertificate.file })).toContain('Set sslrootcert');
});

test.each([
  ['sslmode=required', /must have an sslmode of disable, allow/],
  ['sslrootcert=/missing/ca.pem', /sslrootcert file that cannot be read \(ENOENT\)/],
  [`sslcert=${process.cwd()}/package.json`, /sslcert file that is not PEM/],
])('rejects %s', (query, message) => {
  expect(() => readPostgresSettings({ LINKCARD_DATABASE_URL: `postgres://db/cards?${query}` })).toThrow(message);
});
