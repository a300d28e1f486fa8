import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { jest } from '@jest/globals';
import pg from 'pg';
import { log, metrics } from '#telemetry';
import { createPostgresStore, createSqliteStore, startWeb, STORES, waitFor } from '../../test/harness.ts';

const url = 'https://site.test/';
const createUrls = (count: number) => Array.from({ length: count }, (_, index) => `https://h${index}.test/`);
afterEach(() => jest.restoreAllMocks());

/** Makes the database reject a row of the host bad.test for which `condition` holds. */
async function rejectRows(env, event: 'insert' | 'update', condition = 'true') {
  const trigger = `create trigger reject before ${event} on renditions for each row when (new.host = 'bad.test' and ${condition})`;
  if (env.LINKCARD_DATA_DIR) {
    using database = new DatabaseSync(`${env.LINKCARD_DATA_DIR}/linkcard.sqlite`);
    return database.exec(`${trigger} begin select raise(abort, 'rejected'); end`);
  }
  const client = new pg.Client(env.LINKCARD_DATABASE_URL);
  await client.connect();
  await client.query(`create function reject() returns trigger language plpgsql as 'begin raise program_limit_exceeded; end';
    ${trigger} execute function reject()`);
  await client.end();
}

async function startWebWithRejectedRows(createStore, event: 'insert' | 'update', condition?: string) {
  const env = await createStore();
  await (await startWeb(env)).stop();
  await rejectRows(env, event, condition);
  return (await startWeb(env)).completeAllJobs();
}

describe.each(STORES)('on %s', (_, createStore) => {
  test('a rejected row fails only its own request', async () => {
    const web = await startWebWithRejectedRows(createStore, 'insert');
    const urls = createUrls(40).map((url, index) => (index % 10 === 5 ? `https://bad.test/${index}` : url));
    const responses = await Promise.all(urls.map((url) => web.post({ url }, '?wait=20')));
    expect(responses.map(({ status }) => status === 200)).toEqual(urls.map((url) => !url.includes('bad')));
  });

  test("a batch's rejected row fails only its own item", async () => {
    const web = await startWebWithRejectedRows(createStore, 'insert');
    const urls = ['bad.test', ...createUrls(30)];
    const { json: batch } = await web.call('POST', '/v1/batches', { urls, layout: 'none' });
    expect((await web.get(`/v1/batches/${batch.id}?wait=20`)).json).toMatchObject({ ready: 30, rejected: 1 });
    expect((await web.get(`/v1/batches/${batch.id}/results?limit=1`)).json.items).toMatchObject([
      { card: null, error: { message: expect.stringContaining('could not be stored') } },
    ]);
  });

  test('a job that cannot be leased fails, and its batch ends', async () => {
    const web = await startWebWithRejectedRows(createStore, 'update', "new.job_state = 'leased'");
    const urls = ['bad.test', `${'a'.repeat(3500)}.test`, ...createUrls(20)];
    const { json: batch } = await web.call('POST', '/v1/batches', { urls, layout: 'none' });
    expect((await web.get(`/v1/batches/${batch.id}?wait=20`)).json).toMatchObject({
      ready: 20,
      failed: 1,
      rejected: 1,
    });
  });
});

test('the latency in /v1/status includes a live card that was deferred', async () => {
  const web = await startWeb(createSqliteStore());
  const { json: card } = await web.post({ url });
  await web.workers.publishResult(await web.workers.job(1), { kind: 'deferred', reason: 'host_busy', delayMs: 500 });
  const { json: ready } = await web.completeAllJobs().get(`/v1/cards/${card.id}?wait=20`);
  expect(web.workers.jobs.map(({ lease }) => lease.lane)).toEqual(['live', 'bulk']);
  expect((await web.get('/v1/status')).json.latencyMs.p99).toBe(ready.timings.totalMs);
});

test('a failed card is logged once, without its path', async () => {
  const info = jest.spyOn(log, 'info');
  const web = await startWeb({ ...createSqliteStore(), LINKCARD_RETRIES: '1' });
  web.workers.onJob = (job) => web.workers.fail(job, 'http_error', 0);
  const { json: card } = await web.post({ url: `${url}secret` }, '?wait=20');
  await web.get(`/v1/render?url=${url}secret`);
  const lines = info.mock.calls.filter(([fields]: any) => fields.cardId === card.id);
  expect(lines).toEqual([
    [expect.objectContaining({ code: 'http_error', url: expect.not.stringContaining('secret') }), 'card failed'],
  ]);
});

test('a refresh counts as one card, however many cards of its page are rendered again', async () => {
  const web = (await startWeb(createSqliteStore())).completeAllJobs();
  await web.post({ url }, '?wait=20');
  const { json: sibling } = await web.post({ url, theme: 'dark' }, '?wait=20');
  const add = jest.spyOn(metrics.cards, 'add');
  await web.post({ url, refresh: true }, '?wait=20');
  const { json: rerendered } = await web.get(`/v1/cards/${sibling.id}?wait=20`);
  expect(rerendered.image.url).not.toBe(sibling.image.url);
  expect(add.mock.calls.filter(([, attributes]: any) => attributes.outcome === 'ready')).toHaveLength(1);
});

test("a replica whose clock is two minutes ahead does not expire another's lease", async () => {
  const env = await createPostgresStore();
  const first = await startWeb(env);
  const { json: card } = await first.post({ url });
  await first.workers.job(1);
  await first.stop();

  const getRealTime = Date.now;
  jest.spyOn(Date, 'now').mockImplementation(() => getRealTime() + 120_000);
  const second = await startWeb(env);
  await sleep(1500);
  expect(second.workers.jobs).toEqual([]);
  await second.workers.fail(first.workers.jobs[0]);
  await waitFor(async () => (await second.get(`/v1/cards/${card.id}`)).json.status === 'failed');
});
