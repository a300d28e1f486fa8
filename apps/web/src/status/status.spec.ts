import { bearerHeader, createSqliteStore, startWeb, STORES } from '../../test/harness.ts';

test.each(STORES)('on %s, latency counts a deferred or retried live card, and no bulk card', async (_, createStore) => {
  const web = await startWeb(await createStore());
  const attemptedUrls = new Set<string>();
  web.workers.onJob = (job) => {
    if (attemptedUrls.has(job.url)) return web.workers.ready(job);
    attemptedUrls.add(job.url);
    if (job.url.endsWith('retried')) return web.workers.fail(job, 'timeout', 0);
    const delayMs = job.url.endsWith('bulk') ? 0 : 50;
    return web.workers.publishResult(job, { kind: 'deferred', reason: 'host_busy', delayMs });
  };
  const { json: batch } = await web.call('POST', '/v1/batches', {
    urls: ['1', '2', '3'].map((n) => `https://site.test/${n}/bulk`),
  });
  await web.get(`/v1/batches/${batch.id}?wait=20`);
  const responses = await Promise.all(
    ['deferred', 'retried'].map((path) => web.post({ url: `https://site.test/${path}` }, '?wait=20')),
  );

  const [p50, p99] = responses.map(({ json }) => json.timings.totalMs).sort((a, b) => a - b);
  expect((await web.get('/v1/status')).json.latencyMs).toEqual({ p50, p95: p99, p99 });
});

test('the response names the kind of key that the caller sent', async () => {
  const env = { LINKCARD_API_KEYS: 'app:a', LINKCARD_ADMIN_KEYS: 'root:b', LINKCARD_PREVIEW_KEYS: 'wiki:c' };
  const web = await startWeb({ ...createSqliteStore(), ...env });
  const responses = await Promise.all(['a', 'b', 'c', 'd'].map((key) => web.get('/v1/caller', bearerHeader(key))));
  expect(responses.map(({ status, json }) => (status === 200 ? json : status))).toEqual([
    { name: 'app', key: 'client', isAdmin: false },
    { name: 'root', key: 'admin', isAdmin: true },
    403,
    401,
  ]);
});
