import { jest } from '@jest/globals';
import { renderOptionsSchema } from '#contracts';
import { MemoryBroker } from '#messaging';
import { afterTest, hang, page, png, site, status } from '../../../libs/fetching/test/site.ts';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { start } from './main.ts';

async function startFetcher(env = {}) {
  const broker = new MemoryBroker();
  const app = await start({ env: { LINKCARD_ALLOW_NETWORKS: '127.0.0.1', ...env }, broker });
  afterTest(async () => (await app.stop(), broker.close()));
  const collect = (queue) => {
    const messages: any[] = [];
    broker.consume(queue, 100, async (message) => void messages.push(message));
    return messages;
  };
  let count = 0;
  const submit = (url: string, lane: 'live' | 'bulk' = 'live', layout = 'large', leaseMs = 120_000) => {
    const times = { sentAt: Date.now(), leaseEndsAt: Date.now() + leaseMs };
    const lease = { cardId: `card${count++}`, generation: 1, lane, suspect: false, traceparent: null, ...times };
    const job = {
      lease,
      url,
      language: 'en',
      renderOptions: renderOptionsSchema.parse({ layout }),
      wasPreempted: false,
    };
    return broker.publish(`fetch.${lane}`, job, 120_000);
  };
  return { app, broker, collect, submit, results: collect('result') };
}

test('the preview is published before a slow image, and the render job keeps its lane', async () => {
  const requested = Promise.withResolvers<any>();
  const { url } = await site({ '/': page('A', '/a.png'), '/a.png': requested.resolve });
  const sourceImage = await png(400, 300);
  const { submit, collect, results } = await startFetcher({ LINKCARD_PICTURE_TIMEOUT_SECONDS: '60' });
  const renders = collect('render.bulk');
  await submit(url(), 'bulk');
  expect(await waitUntil('the preview', () => results[0])).toMatchObject({ kind: 'fetched', preview: { title: 'A' } });
  sourceImage(await requested.promise, null);
  const job = await waitUntil('the render job', () => renders[0]);
  expect(job).toMatchObject({ lease: { cardId: 'card0' }, preview: { image: { width: 400 } }, placeholder: false });
  expect(Object.keys(job.timings).sort()).toEqual(['imageMs', 'pageMs', 'queueMs']);
});

test.each([
  [page('A'), { kind: 'ready', image: null, preview: { title: 'A' } }],
  [status(404), { kind: 'failed', error: { code: 'http_error' }, retryAfterMs: null }],
  [status(429, { 'retry-after': '2' }), { kind: 'failed', error: { code: 'http_error' }, retryAfterMs: 2000 }],
])('layout none ends without a renderer (%#)', async (handler, expected) => {
  const { submit, results } = await startFetcher();
  await submit((await site({ '/': handler })).url(), 'live', 'none');
  expect(await waitUntil('the result', () => results[0])).toMatchObject(expected);
});

test('jobs queued for a host release their prefetch slot, and are deferred on a drain', async () => {
  const [dead, healthy] = await Promise.all([site({ '*': hang }), site({ '/': page('Healthy') })]);
  const longTimeouts = { LINKCARD_FETCH_WAIT_SECONDS: '60', LINKCARD_PAGE_TIMEOUT_SECONDS: '60' };
  const { app, submit, results } = await startFetcher({ ...longTimeouts, LINKCARD_STALL_SECONDS: '60' });
  for (let n = 0; n < 108; n++) await submit(dead.url(`/${n}`));
  await submit(healthy.url(), 'live', 'none');
  expect(await waitUntil('the healthy card', () => results[0])).toMatchObject({ kind: 'ready' });
  const stopping = app.stop();
  await waitUntil('the deferrals', () => results.filter(({ reason }) => reason === 'worker_busy').length === 100);
  await waitUntil('the started requests', () => dead.requests.length === 8);
  dead.server.closeAllConnections();
  await stopping;
  await waitUntil('their results', () => results.filter(({ kind }) => kind === 'failed').length === 8);
});

test('bulk jobs stay in the broker while the render queue is full, and resume when it is consumed', async () => {
  const { url } = await site({ '*': page('A') });
  const { broker, submit, collect } = await startFetcher({ LINKCARD_FETCH_WAIT_SECONDS: '60' });
  for (let n = 0; n < 300; n++) await submit(url(`/${n}`), 'bulk');
  await waitUntil('a full render queue', async () => (await broker.inspect('render.bulk')).ready >= 64);
  await new Promise((resolve) => setTimeout(resolve, 1000));
  expect((await broker.inspect('fetch.bulk')).ready).toBeGreaterThan(0);
  const renders = collect('render.bulk');
  await waitUntil('all cards', () => renders.length === 300);
});

describe('with a browser stage that is scaled to zero', () => {
  async function startWithoutBrowser(LINKCARD_BROWSER_START_SECONDS: string) {
    const fetcher = await startFetcher({ LINKCARD_BROWSER_START_SECONDS });
    const { url } = await site({ '*': page('A') });
    const getDepth = async () => (await fetcher.broker.inspect('browse.live')).ready;
    return {
      ...fetcher,
      waitForDepth: (depth: number) => waitUntil(`${depth} browse jobs`, async () => (await getDepth()) === depth),
      submitScreenshot: (leaseMs?: number) => fetcher.submit(url(), 'live', 'screenshot', leaseMs),
      getOutcomes: () => fetcher.results.filter(({ kind }) => kind !== 'fetched'),
    };
  }

  test('a job is deferred before its lease ends, and on a drain', async () => {
    const { app, submitScreenshot, waitForDepth, getOutcomes } = await startWithoutBrowser('600');
    await submitScreenshot();
    await submitScreenshot(2000);
    await waitForDepth(2);
    await waitUntil('the deferral', () => getOutcomes().length === 1);
    await app.stop();
    await waitUntil('the second deferral', () => getOutcomes().length === 2);
    expect(getOutcomes()).toMatchObject(['card1', 'card0'].map((cardId) => ({ kind: 'deferred', lease: { cardId } })));
  });

  test('after the start timeout, jobs end with an error and still signal demand, until a browser starts', async () => {
    const { app, broker, submitScreenshot, waitForDepth, getOutcomes } = await startWithoutBrowser('1');
    for (const count of [1, 2]) {
      await submitScreenshot();
      await waitUntil('the error', () => getOutcomes().length === count);
      await waitForDepth(count);
    }
    const error = { code: 'browser_unavailable', message: expect.stringContaining('START_SECONDS (1 s)') };
    expect(getOutcomes()).toMatchObject([{ error }, { error }]);

    const inspect = jest.spyOn(broker, 'inspect');
    const browser = broker.consume('browse.live', 10, async () => {});
    await waitUntil('a poll', () => inspect.mock.calls.some(([queue]) => queue === 'browse.live'));
    await browser.drain();
    await submitScreenshot();
    await waitForDepth(1);
    await app.stop();
    expect(await waitUntil('the third outcome', () => getOutcomes()[2])).toMatchObject({ kind: 'deferred' });
  });
});
