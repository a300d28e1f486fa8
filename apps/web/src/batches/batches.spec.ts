import { setTimeout as sleep } from 'node:timers/promises';
import { jest } from '@jest/globals';
import {
  createFakeWorkers,
  createPostgresStore,
  createSqliteStore,
  startWeb,
  STORES,
  waitFor,
} from '../../test/harness.ts';
import { BatchExpander } from '../cards/batch-expander.ts';
import { JobEnqueuer } from '../cards/job-enqueuer.ts';
import { DatabaseError } from '../database/database.ts';
import { BulkRateLimiter } from '../jobs/bulk-rate-limiter.ts';
import { LiveLaneMonitor } from '../jobs/live-lane.monitor.ts';

/** More than are expanded before the response. */
const URLS = Array.from({ length: 1001 }, (_, index) => `https://h${index}.test/`);
afterEach(() => jest.restoreAllMocks());

const suspendExpansion = () => jest.spyOn(BatchExpander.prototype as any, 'expandRoundRobin').mockResolvedValue(false);
const sendBatch = async (web, urls = URLS) => (await web.call('POST', '/v1/batches', { urls, layout: 'none' })).json;
const countCards = async (web) => (await web.get('/v1/status')).json.store.cards;

describe.each(STORES)('a batch that is not expanded yet, on %s', (_, createStore) => {
  test('counts as unfinished, and gets its cards after a restart', async () => {
    const env = { ...(await createStore()), LINKCARD_MAX_UNFINISHED_CARDS: '1001' };
    const expansion = suspendExpansion();
    const first = await startWeb(env, createFakeWorkers());
    const batch = await sendBatch(first, [...URLS, 'ftp://a', 'H0.test']);
    expect(batch).toMatchObject({ status: 'running', total: 1003, pending: 1002, rejected: 1 });
    expect((await first.post({ url: 'https://other.test/' })).json.code).toBe('too_many_unfinished');
    await waitFor(async () => (await first.get('/v1/status')).json.backlog === 1001);
    expect(await countCards(first)).toBe(0);
    await first.stop();

    expansion.mockRestore();
    const second = await startWeb(env, createFakeWorkers());
    await waitFor(async () => (await countCards(second)) === 1001);
    expect((await second.get(`/v1/batches/${batch.id}`)).json).toEqual(batch);
  });

  test('keeps the data of each item until it has its card', async () => {
    suspendExpansion();
    const web = await startWeb(await createStore(), createFakeWorkers());
    const items = URLS.map((_, index) => ({ data: { title: `\0${index}` } }));
    const { json: batch } = await web.call('POST', '/v1/batches', { items, template: 'event', data: { site: 'A' } });
    expect([batch.pending, await countCards(web)]).toEqual([1001, 0]);
    const [{ card }] = (await web.get(`/v1/batches/${batch.id}/results?offset=1000`)).json.items;
    expect((await web.get(`/v1/cards/${card.id}/request`)).json.data).toEqual({ site: 'A', title: '\u00001000' });
    expect(await countCards(web)).toBe(1001);
  });

  test('has a card for each result, except those that were deleted by URL or purged', async () => {
    suspendExpansion();
    const web = await startWeb(await createStore(), createFakeWorkers());
    const { id } = await sendBatch(web);
    await web.delete(`/v1/cards?url=${URLS[999]}`);
    const { json: results } = await web.get(`/v1/batches/${id}/results?offset=999`);
    expect(results.items).toMatchObject([
      { url: '', card: null, error: { code: 'not_found' } },
      { url: URLS[1000], card: { url: URLS[1000], status: 'queued', layout: 'none' }, error: null },
    ]);
    await sendBatch(web, Array(1001).fill('https://purged.test/'));
    expect((await web.delete('/v1/admin/cards?host=purged.test')).json).toEqual({ deleted: 1 });
  });
});

test.each(STORES)('on %s, each rejected item has the code of its cause', async (_, createStore) => {
  const web = await startWeb(await createStore(), createFakeWorkers());
  jest.spyOn(JobEnqueuer.prototype, 'enqueueAll').mockRejectedValue(new DatabaseError('row', { isInvalidData: true }));
  const { id } = await sendBatch(web, ['ftp://a', URLS[0]]);
  expect((await web.get(`/v1/batches/${id}/results`)).json.items.map(({ error }) => error)).toEqual([
    { code: 'invalid_url', message: 'The URL must start with http:// or https://.' },
    { code: 'internal_error', message: "This URL's card could not be stored." },
  ]);
});

test('invalid items are named', async () => {
  const web = await startWeb(createSqliteStore(), createFakeWorkers());
  const text = 'a'.repeat(9000);
  for (const [body, detail] of [
    [{}, 'urls: is required'],
    [{ urls: [URLS[0]], items: [{}] }, 'items: cannot be combined'],
    [{ items: [{ url: URLS[0] }, {}] }, 'items.1.url: is required'],
    [{ items: [{ url: URLS[0], data: {} }] }, 'items.0.data: requires a template'],
    [{ template: 'event', items: [{ data: [] }] }, 'items.0.data: must be a JSON object'],
    [{ template: 'event', data: { text }, items: [{ data: { title: text } }] }, "items.0.data: with the batch's data"],
  ] as const) {
    const { status, json } = await web.call('POST', '/v1/batches', body);
    expect([status, json.detail]).toEqual([400, expect.stringContaining(detail)]);
  }
});

test('deleting a batch that is not expanded yet keeps its cards', async () => {
  suspendExpansion();
  const web = await startWeb(createSqliteStore(), createFakeWorkers());
  const { id } = await sendBatch(web, Array(1001).fill(URLS[0]));
  expect((await web.delete(`/v1/batches/${id}`)).status).toBe(204);
  expect(await countCards(web)).toBe(1);
});

test('replicas that expand one batch together create each card once', async () => {
  const env = await createPostgresStore();
  const replicas = [await startWeb(env, createFakeWorkers()), await startWeb(env, createFakeWorkers())];
  const { id } = await sendBatch(replicas[0]);
  const pages = await Promise.all(replicas.map((web) => web.get(`/v1/batches/${id}/results?offset=990`)));
  expect(pages[0].json.items.map(({ card }) => card.url)).toEqual(URLS.slice(990));
  expect(pages[1].json).toEqual(pages[0].json);
  expect(await countCards(replicas[1])).toBe(1001);
});

test("beside live cards a batch is paced, and a live card's retry is not", async () => {
  const isActive = jest.spyOn(LiveLaneMonitor.prototype, 'isActive', 'get').mockReturnValue(true);
  jest.spyOn(BulkRateLimiter.prototype, 'getAllowance').mockReturnValue(0);
  const web = await startWeb(createSqliteStore());
  const batch = await sendBatch(web, URLS.slice(0, 5));
  await sleep(200);
  await web.post({ url: 'https://live.test/' });
  await web.workers.fail(await web.workers.job(1), 'http_error', 0);
  await web.workers.job(2);
  expect(web.workers.jobs.map(({ url }) => url)).toEqual(['https://live.test/', 'https://live.test/']);

  web.completeAllJobs();
  isActive.mockRestore();
  expect((await web.get(`/v1/batches/${batch.id}?wait=20`)).json.ready).toBe(5);
});
