import { setTimeout as sleep } from 'node:timers/promises';
import { createEmptyPreview } from '#contracts';
import {
  bearerHeader,
  createFakeWorkers,
  createImage,
  createSqliteStore,
  startWeb,
  STORES,
  waitFor,
} from '../../test/harness.ts';

const url = 'https://site.test/a';
const createUrls = (hostOf: (index: number) => string, count: number) =>
  Array.from({ length: count }, (_, index) => `https://${hostOf(index)}/${index}`);
const sendBatch = (web, urls, headers = {}, options = {}) =>
  web.call('POST', '/v1/batches', { urls, ...options }, headers);
const waitForWorkers = (web, workers) =>
  waitFor(async () => JSON.stringify((await web.get('/v1/status')).json.workers) === JSON.stringify(workers));

test('/v1/status counts the browser workers', async () => {
  const workers = createFakeWorkers().startFetcher();
  const web = await startWeb({}, workers);
  await waitForWorkers(web, { web: 1, fetcher: 1, browser: 0, renderer: 0 });
  for (let index = 0; index < 2; index++) workers.broker.consume('browse.live', 1, async () => {});
  await waitFor(async () => (await web.get('/v1/status')).json.workers.browser > 0);
  expect((await web.get('/v1/status')).json.workers).toEqual({ web: 1, fetcher: 1, browser: 2, renderer: 0 });
});

describe.each(STORES)('dispatch on %s', (_, store) => {
  test('a transient error is retried after its Retry-After, up to LINKCARD_RETRIES times', async () => {
    const web = await startWeb({ ...(await store()), LINKCARD_RETRIES: '1' });
    web.workers.onJob = (job) => web.workers.fail(job, 'http_error', 1200);
    const { json } = await web.post({ url }, '?wait=20');
    expect(json).toMatchObject({ status: 'failed', error: { code: 'http_error' } });
    const [first, second, ...more] = web.workers.jobs.map(({ lease }) => lease);
    expect(more).toEqual([]);
    expect(second.sentAt - first.sentAt).toBeGreaterThanOrEqual(1200);
    expect(second.lane).toBe('bulk');
  });

  test('a job without a result is published again as a suspect, and a preempted one is marked', async () => {
    const web = await startWeb({
      ...(await store()),
      LINKCARD_LEASE_SECONDS: '2',
      LINKCARD_PAGE_TIMEOUT_SECONDS: '1',
      LINKCARD_PICTURE_TIMEOUT_SECONDS: '0.5',
    });
    await web.post({ url });
    const second = await web.workers.job(2);
    expect(second).toMatchObject({ wasPreempted: false, lease: { suspect: true } });
    await web.workers.publishResult(second, { kind: 'deferred', reason: 'gave_way', delayMs: 0 });
    expect(await web.workers.job(3)).toMatchObject({ wasPreempted: true, lease: { suspect: false } });
  });

  test('a result that the database rejects fails only its own card', async () => {
    const web = await startWeb(await store());
    const cards = [];
    for (const path of ['a', 'b', 'c']) cards.push((await web.post({ url: url + path })).json);
    await web.workers.job(3);
    const unstorable = { image: { ...createImage(), format: null } };
    await Promise.all(web.workers.jobs.map((job) => web.workers.ready(job, job.url === `${url}b` ? unstorable : {})));
    const responses = await Promise.all(cards.map(({ id }) => web.get(`/v1/cards/${id}?wait=20`)));
    expect(responses.map(({ json }) => json.error?.code ?? json.status)).toEqual(['ready', 'internal_error', 'ready']);
  });

  test('without workers cards wait in the store, and without a renderer only data is fetched', async () => {
    const workers = createFakeWorkers();
    const web = (await startWeb(await store(), workers)).completeAllJobs();
    await waitForWorkers(web, { web: 1, fetcher: 0, browser: 0, renderer: 0 });
    const { json: drawn } = await web.post({ url });
    const { json: dataOnly } = await web.post({ url: `${url}/other`, layout: 'none' });
    expect((await workers.broker.inspect('fetch.live'))!.ready).toBe(0);
    await waitFor(async () => (await web.get('/v1/status')).json.backlog === 2);

    workers.startFetcher();
    expect((await web.get(`/v1/cards/${dataOnly.id}?wait=20`)).json.status).toBe('ready');
    expect(workers.jobs).toHaveLength(1);
    workers.startRenderer();
    expect((await web.get(`/v1/cards/${drawn.id}?wait=20`)).json.status).toBe('ready');
  });

  test('a batch reports progress, and pages its results in the order sent', async () => {
    const web = await startWeb(await store());
    web.workers.onJob = (job) => (job.url.includes('dead') ? web.workers.fail(job) : web.workers.ready(job));
    const urls = [
      'site.test/a',
      'ftp://x\0',
      'dead.test',
      'SITE.test/a#again',
      ...createUrls((n) => `h${n}.test`, 146),
    ];
    const created = await sendBatch(web, urls, {}, { layout: 'none' });
    expect(created).toMatchObject({ status: 202, json: { total: 150, rejected: 1 } });
    const location = created.headers.get('location');
    expect((await web.get(`${location}?wait=20`)).json).toMatchObject({
      status: 'done',
      ready: 148,
      failed: 1,
      pending: 0,
    });
    expect(web.workers.jobs).toHaveLength(148);

    const { json: first } = await web.get(`${location}/results`);
    const { json: last } = await web.get(`${location}/results?offset=${first.next}`);
    expect([...first.items, ...last.items].map((item) => item.url)).toEqual(urls);
    expect(last.next).toBeNull();
    expect(first.items[1]).toMatchObject({ card: null, error: { code: 'invalid_url' } });
    expect(first.items[3].card).toEqual(first.items[0].card);

    expect((await web.delete(location)).status).toBe(204);
    expect((await web.get(location)).status).toBe(404);
    expect((await web.get(`/v1/cards/${first.items[0].card.id}`)).status).toBe(200);
  });

  test("a small batch is not blocked by another client's large one, and a live request promotes a due job", async () => {
    const web = await startWeb({ ...(await store()), LINKCARD_API_KEYS: 'big:b,small:s' });
    const held = Promise.withResolvers<void>();
    web.workers.onJob = async (job) => {
      if (job.lease.lane === 'bulk') await held.promise;
      await web.workers.ready(job);
    };
    const huge = createUrls((n) => `big${n}.test`, 1000);
    await sendBatch(web, huge, bearerHeader('b'));
    await sendBatch(
      web,
      createUrls((n) => `small${n}.test`, 5),
      bearerHeader('s'),
    );
    expect((await web.workers.broker.inspect('fetch.bulk'))!.ready).toBeLessThanOrEqual(64);
    expect((await web.post({ url: huge[999] }, '?wait=20', bearerHeader('b'))).json.status).toBe('ready');

    held.resolve();
    await web.workers.job(300);
    expect(web.workers.jobs.slice(0, 200).filter((job) => job.url.includes('small'))).toHaveLength(5);
  });

  test('an unresponsive host gets a bounded number of leases, and blocks no other host', async () => {
    const web = await startWeb(await store());
    web.workers.onJob = (job) => job.url.includes('stuck') || web.workers.ready(job);
    await sendBatch(
      web,
      createUrls(() => 'stuck.test', 600),
    );
    const { json: other } = await sendBatch(
      web,
      createUrls(() => 'fine.test', 200),
    );
    expect((await web.get(`/v1/batches/${other.id}?wait=20`)).json.ready).toBe(200);
    expect(web.workers.jobs.filter((job) => job.url.includes('stuck')).length).toBeLessThanOrEqual(128);
  });

  test('cards without a URL get a bounded number of leases, however many fetchers there are', async () => {
    const workers = createFakeWorkers().startFetcher().startFetcher().startFetcher();
    let leaseCount = 0;
    workers.broker.consume('render.live', 1, async () => {});
    workers.broker.consume('render.bulk', 1, async () => void leaseCount++);
    const web = (await startWeb(await store(), workers)).completeAllJobs();
    await waitForWorkers(web, { web: 1, fetcher: 3, browser: 0, renderer: 1 });
    const items = Array.from({ length: 300 }, (_, title) => ({ data: { title } }));
    expect((await web.call('POST', '/v1/batches', { template: 'event', items })).status).toBe(202);
    // Each takes a round of the dispatcher.
    for (const path of ['a', 'b', 'c']) {
      const { json: other } = await sendBatch(web, [url + path]);
      expect((await web.get(`/v1/batches/${other.id}?wait=20`)).json.ready).toBe(1);
    }
    expect(leaseCount).toBeGreaterThan(0);
    expect(leaseCount).toBeLessThanOrEqual(32 + 64);
  });

  test("a client's unfinished cards are limited, and a rejected batch stores nothing", async () => {
    const web = await startWeb({ ...(await store()), LINKCARD_MAX_UNFINISHED_CARDS: '3' });
    const refused = await sendBatch(
      web,
      createUrls(() => 'site.test', 4),
    );
    expect(refused).toMatchObject({ status: 429, json: { code: 'too_many_unfinished' } });
    expect(refused.headers.get('retry-after')).toBeTruthy();
    expect(
      (
        await sendBatch(
          web,
          createUrls(() => 'site.test', 3),
        )
      ).status,
    ).toBe(202);
    expect((await web.post({ url })).status).toBe(429);
  });
});

test.each([
  ['was waiting for', (web, id) => web.events(`?id=${id}`), () => {}],
  ['reads', () => {}, (web, id) => web.get(`/v1/cards/${id}`)],
  ['requests again', () => {}, (web) => web.post({ url })],
])('a preempted job whose card a caller %s returns to the live lane', async (_, before, after) => {
  const web = await startWeb(createSqliteStore());
  const { json: card } = await web.post({ url });
  await before(web, card.id);
  const preemption = { kind: 'deferred', reason: 'gave_way', delayMs: 600_000 };
  await web.workers.publishResult(await web.workers.job(1), preemption);
  await waitFor(async () => {
    await after(web, card.id);
    return web.workers.jobs.length > 1;
  });
  expect(web.workers.jobs.slice(1)).toMatchObject([{ wasPreempted: true, lease: { lane: 'live' } }]);
});

test('a preview that no waiting caller uses is still stored, before a failure too', async () => {
  const web = await startWeb(createSqliteStore());
  const publishPreview = (job) =>
    web.workers.publishResult(job, { kind: 'fetched', preview: { ...createEmptyPreview(job.url), title: 'Early' } });
  const failing = web.post({ url }, '?wait=20');
  await publishPreview(await web.workers.job(1));
  await web.workers.fail(web.workers.jobs[0]);
  expect((await failing).json).toMatchObject({ status: 'failed', preview: { title: 'Early' } });

  const waiting = web.post({ url: `${url}2` }, '?wait=20');
  const job = await web.workers.job(2);
  await publishPreview(job);
  await waitFor(async () => (await web.get(`/v1/cards/${job.lease.cardId}`)).json.status === 'fetched');
  await web.workers.ready(job);
  expect((await waiting).json.status).toBe('ready');
});

test('an overloaded live lane rejects requests, and recovers', async () => {
  const env = { ...createSqliteStore(), LINKCARD_API_KEYS: 'heavy:h', LINKCARD_LIVE_WAIT_SECONDS: '2' };
  const web = await startWeb(env);
  let pauseMs = 100;
  web.workers.onJob = (job) => sleep(pauseMs).then(() => web.workers.ready(job));
  let sent = 0;
  const send = (key: string) => web.post({ url: `${url}${sent++}` }, '', bearerHeader(key));
  const refused = await waitFor(async () => {
    const responses = await Promise.all([send('h'), send('h')]);
    return responses.find(({ status }) => status === 503);
  });
  expect(refused.json.code).toBe('overloaded');
  expect(refused.headers.get('retry-after')).toBe('2');
  pauseMs = 0;
  await waitFor(async () => (await send('h')).status === 202);
});
