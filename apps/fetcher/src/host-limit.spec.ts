import { jest } from '@jest/globals';
import { renderOptionsSchema } from '#contracts';
import { AmqpBroker } from '../../../libs/messaging/src/amqp/amqp-broker.ts';
import { FetchThread } from '../../../libs/fetching/src/low-priority/fetch-thread.ts';
import { Scheduler } from '../../../libs/fetching/src/scheduling/scheduler.ts';
import { afterTest, page, site } from '../../../libs/fetching/test/site.ts';
import { createVhost } from '../../../test/support/shared-servers.ts';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { start } from './main.ts';

const SETTINGS = {
  LINKCARD_ALLOW_NETWORKS: '127.0.0.1',
  LINKCARD_HOST_CONCURRENCY: '3',
  LINKCARD_STALL_SECONDS: '60',
  LINKCARD_FETCH_WAIT_SECONDS: '20',
  LINKCARD_PAGE_TIMEOUT_SECONDS: '20',
};

test('4 fetchers and their threads together keep to LINKCARD_HOST_CONCURRENCY, also after their leader has stopped', async () => {
  using threadFetch = jest.spyOn(FetchThread.prototype, 'fetch');
  // Each fetcher then starts its low-priority thread.
  jest.spyOn(Scheduler.prototype, 'socketCount', 'get').mockReturnValue(200);
  let [openCount, maxOpenCount] = [0, 0];
  const { url } = await site({
    '*': (response, request) => {
      maxOpenCount = Math.max(maxOpenCount, ++openCount);
      setTimeout(() => (openCount--, page('A')(response, request)), 30);
    },
  });
  const amqpUrl = await createVhost();
  const connect = async () => {
    const broker = new AmqpBroker(amqpUrl, 30_000);
    await waitUntil('the connection', () => broker.connected);
    return broker;
  };
  const web = await connect();
  afterTest(() => web.close());
  const results: string[] = [];
  web.consume('result', 100, async ({ kind }) => void results.push(kind));
  const fetchPages = async (count: number) => {
    for (let index = 0; index < count; index++) {
      const times = { sentAt: Date.now(), leaseEndsAt: Date.now() + 120_000 };
      const lease = { cardId: `${index}`, generation: 1, lane: 'live' as const, suspect: false, traceparent: null };
      const job = { lease: { ...lease, ...times }, url: url(`/${index}`), language: 'en', wasPreempted: false };
      await web.publish(
        'fetch.live',
        { ...job, isLowPriority: index % 2 === 1, renderOptions: renderOptionsSchema.parse({ layout: 'none' }) },
        120_000,
      );
    }
    await waitUntil('the results', () => results.length === count);
    expect(results.splice(0)).toEqual(Array(count).fill('ready'));
  };
  const startFetcher = async () => {
    const broker = await connect();
    const app = await start({ env: SETTINGS, broker });
    let stopping: Promise<void> | undefined;
    const stop = () => (stopping ??= app.stop().then(() => broker.close()));
    afterTest(stop);
    return stop;
  };

  // A fetcher that has completed a job alone is the leader.
  const stopLeader = await startFetcher();
  await fetchPages(1);
  await Promise.all([startFetcher(), startFetcher(), startFetcher()]);
  await waitUntil('4 consumers', async () => (await web.inspect('fetch.live'))?.consumers === 4);
  await fetchPages(48);
  await waitUntil('a job on each low-priority thread', async () => {
    await fetchPages(9);
    return new Set(threadFetch.mock.contexts).size === 4;
  });
  await stopLeader();
  await fetchPages(24);
  expect(maxOpenCount).toBe(3);
  expect(threadFetch.mock.calls.filter(([request]: any[]) => !request.isLowPriority)).toEqual([]);
}, 60_000);
