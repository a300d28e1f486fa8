import { once } from 'node:events';
import { connect } from 'node:net';
import fastify from 'fastify';
import { afterTest, waitFor } from '../../test/harness.ts';
import { CardSubscriptions } from '../card-store/card-subscriptions.ts';
import { ChangeFeed } from '../database/change-feed.ts';

test('a wait ends when its connection closes, also for a pipelined request', async () => {
  const subscriptions = new CardSubscriptions(null, new ChangeFeed(null));
  const server = fastify();
  afterTest(() => server.close());
  let waiting = 0;
  server.get('/', async (_, reply) => {
    waiting++;
    await subscriptions.waitUntil({ id: 'never-done' } as any, () => false, 600_000, reply);
    waiting--;
    return '';
  });
  const { port } = new URL(await server.listen({ host: '127.0.0.1', port: 0 }));
  const socket = connect(Number(port), '127.0.0.1');
  await once(socket, 'connect');
  socket.write('GET / HTTP/1.1\r\nHost: localhost\r\n\r\n'.repeat(3));
  await waitFor(() => waiting === 3);
  socket.destroy();
  await expect(waitFor(() => waiting === 0)).resolves.toBe(true);
});
