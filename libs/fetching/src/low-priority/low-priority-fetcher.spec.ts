import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { readdirSync } from 'node:fs';
import { getPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { CardError } from '#contracts';
import { waitUntil } from '../../../../test/support/wait-until.ts';
import { afterTest, createTestFetcher, hang, page, png, redirect, site, status } from '../../test/site.ts';
import { JobDeferredError } from '../job-deferred.error.ts';
import { LowPriorityFetcher } from './low-priority-fetcher.ts';

async function startFetchers(env = {}, getDownstreamCapacity?: () => number) {
  const local = createTestFetcher({ MAX_SOCKETS: 1028, ...env }, getDownstreamCapacity);
  const fetcher = new LowPriorityFetcher(local.scheduler, local.variables, 60_000);
  afterTest(() => fetcher.close());
  const tryFetch = (url: string, request = {}, hooks = {}) =>
    fetcher.tryFetch({ url, language: 'en', layout: 'large', lane: 'live', ...request }, hooks);
  const { url } = await site({ '/': page('A') });
  jest.spyOn(local.scheduler, 'socketCount', 'get').mockReturnValueOnce(200);
  expect(tryFetch(url())).toBeUndefined();
  await waitUntil('the thread to start', () => tryFetch(url()));
  return { local, fetcher, tryFetch };
}

const countLowPriorityThreads = () => readdirSync('/proc/self/task').filter((id) => getPriority(+id) >= 10).length;

test('a thread of low priority gives the result and the preview of a local fetch, and ends on close', async () => {
  const { url } = await site({
    '/': page('A', '/a.png'),
    '/a.png': await png(400, 300),
    '/favicon.ico': await png(32, 32),
  });
  const threadCount = countLowPriorityThreads();
  const { local, fetcher, tryFetch } = await startFetchers();
  expect(countLowPriorityThreads()).toBeGreaterThan(threadCount);
  const events: unknown[] = [];
  const hooks = { onStart: () => events.push('start'), onPreview: ({ preview }) => events.push(preview.title) };
  const results = [await tryFetch(url(), {}, hooks), await local.get(url())];
  const [offloaded, expected] = results.map(({ sourceImage, icon, timings, pageDetails, ...result }: any) => ({
    ...structuredClone(result),
    timings: Object.keys(timings),
    images: pageDetails.images.length,
    files: [sourceImage, icon].map((bytes) => Buffer.from(bytes).toString('hex')),
  }));
  expect(offloaded).toEqual(expected);
  expect(events).toEqual(['start', 'A']);
  await fetcher.close();
  expect(countLowPriorityThreads()).toBe(threadCount);
});

test('no thread starts while the fetcher holds few sockets', async () => {
  const local = createTestFetcher();
  const fetcher = new LowPriorityFetcher(local.scheduler, local.variables, 60_000);
  afterTest(() => fetcher.close());
  const onWorker = jest.fn();
  subscribe('worker_threads', onWorker);
  afterTest(() => unsubscribe('worker_threads', onWorker));
  const countWorkersAt = (socketCount: number) => {
    jest.spyOn(local.scheduler, 'socketCount', 'get').mockReturnValue(socketCount);
    void fetcher.tryFetch({ url: 'http://127.0.0.1/', language: 'en', layout: 'none' }, {});
    return onWorker.mock.calls.length;
  };
  expect([199, 200].map(countWorkersAt)).toEqual([0, 1]);
});

test('errors keep their class, retry delay and redirects, and the address guard applies', async () => {
  const forbidden = await site({ '*': page('Private') }, { host: '127.0.0.2' });
  const { url } = await site({
    '/moved': redirect('/busy'),
    '/busy': status(429, { 'retry-after': '2' }),
    '/private': redirect(forbidden.url()),
  });
  const { tryFetch } = await startFetchers();
  let redirects;
  const error = await tryFetch(url('/moved'), {}, { onError: (urls) => (redirects = urls) })!.catch((error) => error);
  expect(error).toBeInstanceOf(CardError);
  expect([error.code, error.retryAfterMs, redirects]).toEqual(['http_error', 2000, [url('/busy')]]);
  await expect(tryFetch(url('/private'))).rejects.toMatchObject({ code: 'forbidden_address' });
  expect(forbidden.connections()).toBe(0);
});

test('both threads together keep to the host limit, and a drain defers the fetches that are queued', async () => {
  const responses: any[] = [];
  const { url, paths } = await site({ '*': (response) => responses.push(response) });
  const { local, tryFetch } = await startFetchers({ HOST_CONCURRENCY: 1 });
  const drain = new AbortController();
  const request = { layout: 'none' };
  const first = tryFetch(url('/1'), request);
  await waitUntil('the first request', () => responses[0]);
  const second = local.get(url('/2'), request);
  await waitUntil('the local fetch to be queued', () => local.load().waiting.live.host === 1);
  const third = tryFetch(url('/3'), request, { draining: drain.signal })!.catch((error) => error);
  await waitUntil('both to be queued', () => local.load().waiting.live.host === 2);
  page('A')(responses[0], null!);
  await first;
  await waitUntil('the second request', () => responses[1]);
  await sleep(300);
  drain.abort();
  expect(await third).toBeInstanceOf(JobDeferredError);
  expect(await third).toMatchObject({ reason: 'worker_busy', delayMs: 0 });
  page('A')(responses[1], null!);
  await second;
  expect(paths()).toEqual(['/1', '/2']);
});

test('fetches count against the socket cap and wait for the renderers, and closing releases their permits', async () => {
  const { url, open, requests } = await site({ '*': hang });
  let capacity = 1;
  const { local, fetcher, tryFetch } = await startFetchers({ HOST_CONCURRENCY: 4 }, () => capacity);
  capacity = 0;
  expect(tryFetch(url())).toBeUndefined();
  capacity = 1;
  const fetches = [1, 2, 3, 4, 5].flatMap((index) => tryFetch(url(`/${index}`))?.catch((error) => error.code) ?? []);
  await waitUntil('the requests', () => requests.length === 4);
  expect([fetches.length, local.load().inFlight]).toEqual([4, 4]);
  await fetcher.close();
  expect(await Promise.all(fetches)).toEqual(Array(4).fill('overloaded'));
  await waitUntil('the sockets to close', () => open() === 0);
  expect(local.load().inFlight).toBe(0);
  void local.fail(url('/local'));
  await waitUntil('a local request to the same host', () => requests.length === 5);
});
