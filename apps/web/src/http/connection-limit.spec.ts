import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterTest, createSqliteStore, startWeb, waitFor } from '../../test/harness.ts';

test('past LINKCARD_MAX_CONNECTIONS a request gets 503, a probe is served and a silent socket is closed', async () => {
  const web = await startWeb({ ...createSqliteStore(), LINKCARD_MAX_CONNECTIONS: '3' });
  const openSocket = async () => {
    const socket = connect(Number(new URL(web.url).port), '127.0.0.1');
    afterTest(() => socket.destroy());
    await once(socket, 'connect');
    return socket;
  };
  const sendRequest = async (path: string, connection = 'keep-alive') => {
    const socket = await openSocket();
    socket.write(`GET ${path} HTTP/1.1\r\nHost: localhost\r\nConnection: ${connection}\r\n\r\n`);
    return text(socket);
  };
  // The harness's own keep-alive connection may hold one of the three.
  const held = [await openSocket(), await openSocket(), await openSocket()];

  const response = await sendRequest('/v1/status');
  expect(response).toMatch(/^HTTP\/1.1 503 [^]*retry-after: 1[^]*"code":"overloaded"/);
  expect(await sendRequest('/healthz')).toMatch(/^HTTP\/1.1 200/);
  expect(await text(await openSocket())).toBe('');

  held[0].destroy();
  await waitFor(async () => (await sendRequest('/v1/status', 'close')).startsWith('HTTP/1.1 200'));
});
