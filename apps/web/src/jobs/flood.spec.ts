import { jest } from '@jest/globals';
import { splitIntoChunks } from '#async';
import { bearerHeader, createFakeWorkers, createSqliteStore, startWeb, STORES, waitFor } from '../../test/harness.ts';
import { LiveLaneMonitor } from './live-lane.monitor.ts';

const CLIENT_NAMES = ['flood', 'quiet'];

describe.each(STORES)('beside 1,000 stalled jobs on %s', (_, store) => {
  test('a saturated web postpones only the jobs of that client that nobody awaits, and loses none', async () => {
    using saturation = jest.spyOn(LiveLaneMonitor.prototype, 'checkSaturation').mockReturnValue(false);
    const { broker, ready, fail } = createFakeWorkers().startRenderer();
    const lanes = new Map<string, string>();
    const lowPriorityNames: string[] = [];
    const consume = (queue) =>
      broker.consume(queue, 1, async (job: any) => {
        if (job.isLowPriority) lowPriorityNames.push(new URL(job.url).pathname.slice(1));
        if (job.url.includes('stalled')) return;
        if (job.url.includes('retried') && job.lease.lane === 'live') return void fail(job, 'http_error', 0);
        lanes.set(new URL(job.url).pathname.slice(1), job.lease.lane);
        await ready(job, { image: null });
      });
    consume('fetch.live');
    const env = { ...(await store()), LINKCARD_API_KEYS: CLIENT_NAMES.map((name) => `${name}:${name}`).join() };
    const web = await startWeb(env, createFakeWorkers(broker));
    const headers = bearerHeader('flood');
    const post = async (name: string, query = '', key = 'flood') =>
      (await web.post({ url: `https://${name}.test/${name}` }, query, bearerHeader(key))).json;
    await waitFor(async () => (await web.get('/v1/status', headers)).json.workers?.fetcher === 1);
    const stalledNames = Array.from({ length: 1000 }, (_, index) => `stalled-${index}`);
    for (const names of splitIntoChunks(stalledNames, 100)) await Promise.all(names.map((name) => post(name)));

    await post('unsaturated');
    saturation.mockReturnValue(true);
    const [unread, read, followed] = await Promise.all(
      ['unread', 'read', 'followed', 'repeated'].map((name) => post(name)),
    );
    await post('other-client', '', 'quiet');
    expect(await post('awaited', '?wait=20')).toMatchObject({ status: 'ready' });
    expect(Object.fromEntries(lanes)).toEqual({ unsaturated: 'live', 'other-client': 'live', awaited: 'live' });

    const compatible = await web.get('/v1/iframely?url=https://compatible.test/compatible', headers);
    expect([compatible.status, lanes.get('compatible')]).toEqual([200, 'live']);

    await web.get(`/v1/cards/${read.id}`, headers);
    await web.events(`?id=${followed.id}`, headers);
    await post('repeated');
    await web.events('', headers);
    await post('streamed');
    await waitFor(() => ['read', 'followed', 'repeated', 'streamed'].every((name) => lanes.get(name) === 'live'));

    await post('retried');
    await waitFor(async () => (await web.get('/v1/status', headers)).json.jobs.due === 2);
    consume('fetch.bulk');
    await waitFor(() => lanes.get('unread') === 'bulk');
    expect([...lanes.keys()].slice(-2)).toEqual(['retried', 'unread']);
    expect((await web.get(`/v1/cards/${unread.id}?wait=20`, headers)).json.status).toBe('ready');

    const isStalled = (name: string) => name.startsWith('stalled');
    expect(lowPriorityNames.filter((name) => !isStalled(name))).toEqual(['unsaturated', 'retried', 'unread']);
    expect([lowPriorityNames.includes('stalled-199'), lowPriorityNames.includes('stalled-999')]).toEqual([false, true]);
  });
});

test('a batch is no flood, and postponed cards leave room for awaited ones', async () => {
  using saturation = jest.spyOn(LiveLaneMonitor.prototype, 'checkSaturation');
  saturation.mockReturnValue(true);
  const workers = createFakeWorkers().startRenderer();
  workers.broker.consume('fetch.live', 1, async (job) => void (job.url.includes('awaited') && workers.ready(job)));
  const web = await startWeb({ ...createSqliteStore(), LINKCARD_MAX_UNFINISHED_CARDS: '4000' }, workers);
  await waitFor(async () => (await web.get('/v1/status')).json.workers?.fetcher === 1);
  const createUrls = (name: string, count: number) =>
    Array.from({ length: count }, (_, index) => `https://${name}.test/${index}`);
  await web.call('POST', '/v1/batches', { urls: createUrls('batch', 1001) });
  expect((await web.post({ url: 'https://single.test/' })).status).toBe(202);

  for (const urls of splitIntoChunks(createUrls('stalled', 1000), 100))
    await Promise.all(urls.map((url) => web.post({ url })));
  expect(await web.post({ url: 'https://excess.test/' })).toMatchObject({ status: 503, json: { code: 'overloaded' } });
  expect((await web.post({ url: 'https://awaited.test/' }, '?wait=20')).json.status).toBe('ready');
});
