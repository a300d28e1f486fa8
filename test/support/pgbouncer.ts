import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findFreePort } from './free-port.ts';
import { wrapUnprivileged } from './postgresql.ts';
import { startProgram } from './program.ts';

const env = { PATH: `${process.env.PATH}:/usr/sbin` };

/** A PgBouncer in session mode on loopback. Its `url` is `databaseUrl` with the pooler's port. */
export async function startPgBouncer(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const directory = mkdtempSync(join(tmpdir(), 'linkcard-pgbouncer-'));
  const port = await findFreePort();
  const config = `[databases]
* = host=${url.hostname} port=${url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
pool_mode = session
auth_type = scram-sha-256
auth_file = users.txt
`;
  writeFileSync(join(directory, 'pgbouncer.ini'), config);
  writeFileSync(join(directory, 'users.txt'), `"${url.username}" "${url.password}"\n`);
  const server = startProgram(...wrapUnprivileged('pgbouncer', ['pgbouncer.ini']), { cwd: directory, env });
  await server.waitUntil('accepting connections', () => server.output().includes('process up'));
  url.port = String(port);
  return {
    url: url.href,
    output: server.output,
    async close() {
      await server.stop('SIGKILL');
      rmSync(directory, { recursive: true, force: true });
    },
  };
}
