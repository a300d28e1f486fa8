import { spawnSync } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { connect, Server } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { afterTest, createSqliteStore, startWeb } from '../../test/harness.ts';
import { listen } from './listen.ts';

const CONNECTION_COUNT = 128;

test('a backlog of connections is accepted in few iterations of the event loop', async () => {
  const { port } = new URL((await startWeb(createSqliteStore())).url);
  let acceptedCount = 0;
  const countAccepted = () => acceptedCount++;
  subscribe('net.server.socket', countAccepted);
  afterTest(() => unsubscribe('net.server.socket', countAccepted));
  // The synchronous child blocks this event loop, so that all connections wait in the kernel.
  const script = `for (let i = 0; i < ${CONNECTION_COUNT}; i++) net.connect(${port}, '127.0.0.1', function () { this.destroy(); })`;
  spawnSync(process.execPath, ['-e', script], { timeout: 20_000 });
  for (let iteration = 0; iteration < CONNECTION_COUNT / 4; iteration++) await setImmediate();
  expect(acceptedCount).toBe(CONNECTION_COUNT);
});

test('a second server cannot share the port, and no listener stays after a stop', async () => {
  const web = await startWeb(createSqliteStore());
  const { port } = new URL(web.url);
  // Not a second web: one that fails to start expects its process to exit, and leaves its tasks running.
  const server = new Server();
  afterTest(() => server.close());
  const app = { getHttpServer: () => server, listen: (options) => once(server.listen(options), 'listening') };
  await expect(listen(app as never, '127.0.0.1', Number(port))).rejects.toMatchObject({ code: 'EADDRINUSE' });
  await web.stop();
  await expect(once(connect(Number(port), '127.0.0.1'), 'connect')).rejects.toMatchObject({ code: 'ECONNREFUSED' });
});

test('a system without SO_REUSEPORT is served by one listener', async () => {
  const originalListen = Server.prototype.listen;
  using listenSpy = jest.spyOn(Server.prototype, 'listen');
  listenSpy.mockImplementation(function (this: Server, ...args: any[]) {
    if (!args[0]?.reusePort) return originalListen.apply(this, args as never);
    process.nextTick(() => this.emit('error', Object.assign(new Error('listen ENOTSUP'), { code: 'ENOTSUP' })));
    return this;
  });
  const { url } = await startWeb(createSqliteStore());
  expect((await fetch(`${url}/v1/status`)).status).toBe(200);
});
