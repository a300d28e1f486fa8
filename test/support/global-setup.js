// Jest's main process owns the servers behind `shared-servers.ts`, and starts each only when a test first asks.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { inspect } from 'node:util';
import { installPrograms } from './install-programs.ts';

/** No test crashes this server, and autovacuum would visit each of its databases every minute. */
const POSTGRESQL_SETTINGS = { fsync: 'off', full_page_writes: 'off', autovacuum: 'off' };

let rabbitMq, postgreSql;

const makers = {
  '/vhost': async () => (await (rabbitMq ??= import('./rabbitmq.ts').then((m) => m.startRabbitMq()))).addVhost(),
  '/database': async () =>
    (
      await (postgreSql ??= import('./postgresql.ts').then((m) => m.startPostgreSql(POSTGRESQL_SETTINGS)))
    ).addDatabase(),
};

export default async function setUp() {
  // Installed here, because two jest workers must not install into one directory at once.
  await installPrograms();
  process.env.PATH += process.env.CHROMIUM_PATH ? `:${dirname(process.env.CHROMIUM_PATH)}` : '';

  const server = createServer(async (request, response) => {
    response.setHeader('connection', 'close');
    try {
      response.end(await makers[request.url]());
    } catch (error) {
      response.writeHead(500).end(inspect(error));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  process.env.SHARED_SERVERS_URL = `http://127.0.0.1:${server.address().port}`;

  globalThis.closeSharedServers = async () => {
    const started = [rabbitMq, postgreSql];
    rabbitMq = postgreSql = undefined;
    server.close();
    await Promise.allSettled(started.map(async (starting) => (await starting)?.close()));
  };
}
