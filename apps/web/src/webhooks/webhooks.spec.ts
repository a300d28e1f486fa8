import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { afterTest, bearerHeader, createSqliteStore, startWeb, STORES, waitFor } from '../../test/harness.ts';

const url = 'https://site.test/a';
const secret = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;

/** With a null `status` it never responds. */
async function startReceiver(status: number | null = 204, headers = {}) {
  const receiver = { status, posts: [] as any[], url: '' };
  const server = createServer(async (request, response) => {
    const body = new Webhook(secret).verify(await text(request), request.headers as any) as object;
    receiver.posts.push({ id: request.headers['webhook-id'], ...body });
    if (receiver.status) response.writeHead(receiver.status, headers).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close().closeAllConnections());
  receiver.url = `http://127.0.0.1:${(server.address() as any).port}/hook`;
  return receiver;
}

describe.each(STORES)('webhooks on %s', (_, store) => {
  test('each reference gets one signed post when its card is finished', async () => {
    const receiver = await startReceiver();
    const web = await startWeb({ ...(await store()), LINKCARD_WEBHOOKS: `anonymous:${secret}@${receiver.url}` });
    for (const reference of ['m1', 'm2', 'm1']) await web.post({ url, reference });
    await web.workers.ready(await web.workers.job(1));
    await waitFor(() => receiver.posts.length === 2);
    await web.post({ url });
    await web.post({ url, reference: 'm3' });
    web.workers.onJob = (job) => web.workers.fail(job);
    await web.call('POST', '/v1/batches', { urls: ['dead.test'], reference: 'import' });

    await waitFor(() => receiver.posts.length === 4);
    expect(receiver.posts.map(({ type, data }) => `${data.reference} ${type} ${data.card.url}`).sort()).toEqual([
      'import card.failed https://dead.test/',
      `m1 card.ready ${url}`,
      `m2 card.ready ${url}`,
      `m3 card.ready ${url}`,
    ]);
  });

  test('a request that is repeated after its job restarts gets one post', async () => {
    const receiver = await startReceiver();
    const web = await startWeb({ ...(await store()), LINKCARD_WEBHOOKS: `anonymous:${secret}@${receiver.url}` });
    await web.completeAllJobs().get(`/v1/render?url=${url}`);
    web.workers.onJob = () => {};
    await web.post({ url, theme: 'dark', reference: 'repeated' });
    // A refresh restarts a job that would reuse the stored page.
    await web.post({ url, theme: 'dark', reference: 'repeated', refresh: true });
    await web.workers.ready(await web.workers.job(3));
    await waitFor(() => receiver.posts.length > 0);
    await web.post({ url, theme: 'dark', reference: 'last' });
    await waitFor(() => receiver.posts.some(({ data }) => data.reference === 'last'));
    expect(receiver.posts.map(({ data }) => data.reference)).toEqual(['repeated', 'last']);
  });

  test('the renewal of a stale card is posted only for a reference', async () => {
    const receiver = await startReceiver();
    const settings = { LINKCARD_WEBHOOKS: `anonymous:${secret}@${receiver.url}`, LINKCARD_FRESH_SECONDS: '0.001' };
    const web = (await startWeb({ ...(await store()), ...settings })).completeAllJobs();
    const { json: card } = await web.post({ url, reference: 'first' }, '?wait=20');
    await waitFor(() => receiver.posts.length === 1);
    expect((await web.post({ url })).json.refreshing).toBe(true);
    await web.get(`/v1/cards/${card.id}?wait=20`);
    await web.post({ url, reference: 'last' });
    await waitFor(() => receiver.posts.at(-1).data.reference === 'last');
    expect(receiver.posts.map(({ data }) => data.reference)).toEqual(['first', 'last']);
  });

  test('a rejected post is retried with the same id, across a restart', async () => {
    const receiver = await startReceiver(500);
    const env = { ...(await store()), LINKCARD_WEBHOOKS: `anonymous:${secret}@${receiver.url}` };
    const first = (await startWeb(env)).completeAllJobs();
    await first.post({ url });
    await waitFor(() => receiver.posts.length === 1);
    await first.stop();
    const before = receiver.posts.length;
    await startWeb(env);
    expect(await waitFor(() => receiver.posts[before])).toEqual(receiver.posts[0]);
  });
});

test('a retry waits for Retry-After, and a post that got 410 is not retried', async () => {
  const [gone, busy] = [await startReceiver(410), await startReceiver(429, { 'retry-after': '3' })];
  const webhooks = `a:${secret}@${gone.url},b:${secret}@${busy.url}`;
  const web = await startWeb({ ...createSqliteStore(), LINKCARD_API_KEYS: 'a:a,b:b', LINKCARD_WEBHOOKS: webhooks });
  const startedAt = Date.now();
  for (const key of ['a', 'b']) await web.completeAllJobs().post({ url }, '', bearerHeader(key));
  await waitFor(() => busy.posts.length === 2);
  expect(Date.now() - startedAt).toBeGreaterThanOrEqual(3000);
  expect(gone.posts).toHaveLength(1);
});

test("a dead receiver blocks neither cards nor another client's posts", async () => {
  const [dead, alive] = [await startReceiver(null), await startReceiver()];
  const web = await startWeb({
    ...createSqliteStore(),
    LINKCARD_API_KEYS: 'a:a,b:b',
    LINKCARD_WEBHOOKS: `a:${secret}@${dead.url},b:${secret}@${alive.url}`,
  });
  web.completeAllJobs();
  const made = await Promise.all(
    Array.from({ length: 50 }, (_, n) => web.post({ url: url + n }, '?wait=20', bearerHeader('a'))),
  );
  expect(made.every(({ json }) => json.status === 'ready')).toBe(true);
  await waitFor(() => dead.posts.length >= 16);
  await web.post({ url }, '', bearerHeader('b'));
  await waitFor(() => alive.posts.length === 1);
  expect(dead.posts.length).toBeLessThan(50);
});

test("a visitor of a public service cannot make it post to the operator's endpoint", async () => {
  const receiver = await startReceiver();
  const settings = { LINKCARD_PUBLIC: 'true', LINKCARD_API_KEYS: 'anonymous:admin' };
  const web = await startWeb({
    ...createSqliteStore(),
    ...settings,
    LINKCARD_WEBHOOKS: `anonymous:${secret}@${receiver.url}`,
  });
  await web.completeAllJobs().post({ url, reference: 'visitor' }, '?wait=20');
  await web.post({ url, reference: 'admin' }, '', bearerHeader('admin'));
  await waitFor(() => receiver.posts.some(({ data }) => data.reference === 'admin'));
  expect(receiver.posts).toHaveLength(1);
});
