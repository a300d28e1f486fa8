import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { Client } from '../libs/sdk/src/client.ts';
import { createDeployment, post } from './support/deployment.ts';
import type { Linkcard } from './support/linkcard.ts';
import { createDatabase, createVhost } from './support/shared-servers.ts';
import { waitUntil } from './support/wait-until.ts';

const stack = new AsyncDisposableStack();
afterAll(() => stack.disposeAsync());

/** As a Service does, it picks the endpoint for each new connection, and leaves open connections alone. */
async function startService(getEndpoint: () => Linkcard) {
  const server = createServer((socket) => {
    pipeline(socket, connect(Number(new URL(getEndpoint().url).port), '127.0.0.1'), socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test('removing a web replica drops no request and no event', async () => {
  const [LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL] = await Promise.all([createVhost(), createDatabase()]);
  const settings = { LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL, LINKCARD_LEASE_SECONDS: '1000' };
  const { start, site } = stack.adopt(await createDeployment(settings), (deployment) => deployment.close());
  const webSettings = {
    LINKCARD_SHUTDOWN_DELAY_SECONDS: '2',
    LINKCARD_DRAIN_SECONDS: '45',
    LINKCARD_METRICS_PORT: '0',
  };
  const [removed, remaining] = await Promise.all([
    start('web', webSettings),
    start('web', webSettings),
    start('fetcher'),
  ]);
  let endpoint = removed;
  const url = await startService(() => endpoint);
  const createCard = async (baseUrl: string) =>
    (await post(`${baseUrl}/v1/cards?wait=30`, { url: site.newUrls(1)[0], layout: 'none' })).json();

  const client = new Client({ url });
  const events: string[] = [];
  const readEvents = async (signal?: AbortSignal) => {
    for await (const event of client.events({ signal }))
      events.push(event.type === 'card' ? `${event.card.status} ${event.card.id}` : `deleted ${event.id}`);
  };
  const firstStream = readEvents();
  const stored = await waitUntil('an open stream', async () => {
    const card = await createCard(url);
    return events.length > 0 && card;
  });

  site.hold();
  const visitCount = site.requests.length;
  const longPoll = post(`${url}/v1/cards?wait=30`, { url: site.newUrls(1)[0], layout: 'none' });
  await waitUntil('the fetch', () => site.requests.length > visitCount);
  const statuses = new Set<number>();
  const readers = Array.from({ length: 4 }, async () => {
    while (removed.running()) {
      const response = await fetch(`${url}/v1/cards/${stored.id}`);
      await response.text();
      statuses.add(response.status);
    }
  });
  const exit = removed.stop();
  await waitUntil('the drain', async () => (await fetch(`${removed.url}/readyz`)).status === 503);
  endpoint = remaining;
  await waitUntil('the closed port', () =>
    fetch(`${removed.url}/healthz`).then(
      () => false,
      () => true,
    ),
  );
  site.release();
  expect((await longPoll).headers.get('connection')).toBe('close');
  expect(await (await longPoll).json()).toMatchObject({ status: 'ready' });
  await Promise.all([firstStream, ...readers]);
  expect([await exit, ...statuses]).toEqual([0, 200]);

  // These changes happen while no stream is open.
  const missed = await createCard(remaining.url);
  await fetch(`${remaining.url}/v1/cards/${stored.id}`, { method: 'DELETE' });
  const abort = new AbortController();
  const secondStream = readEvents(abort.signal).catch(() => {});
  const expectedEvents = [`ready ${missed.id}`, `deleted ${stored.id}`];
  await waitUntil('the missed events', () => expectedEvents.every((event) => events.includes(event)));
  abort.abort();
  await secondStream;

  // Of all requests to this replica, only the one that waited for `missed` has no duration.
  const metricsText = await (await fetch(remaining.metricsUrl!)).text();
  const sumSeries = (pattern: RegExp) =>
    metricsText.matchAll(pattern).reduce((sum, match) => sum + Number(match[1]), 0);
  const untimedCount =
    sumSeries(/^linkcard_requests_total\S* (\d+)/gm) - sumSeries(/^linkcard_request_duration_seconds_count (\d+)/gm);
  expect(untimedCount).toBe(1);
}, 180_000);
