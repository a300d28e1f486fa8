import { setTimeout as sleep } from 'node:timers/promises';
import { createEmptyPreview, createPreviewImage } from '#contracts';
import { bearerHeader, createSqliteStore, startWeb } from '../../test/harness.ts';
import { CLOSE_TIMEOUT_MS } from '../shutdown.service.ts';

const url = 'https://site.test/a';
const KEYS = { LINKCARD_API_KEYS: 'app:secret', LINKCARD_ADMIN_KEYS: 'root:admin-secret' };
const [client, admin] = [bearerHeader('secret'), bearerHeader('admin-secret')];
const DETAILS = { images: [], icons: [], redirects: [], isPartial: false };

test('only an inspection asks the fetcher for an explanation, and it stores nothing', async () => {
  const web = (await startWeb({ ...createSqliteStore(), ...KEYS })).completeAllJobs();
  const { status, json } = await web.call('POST', '/v1/inspections', { url: `${url}#x`, language: 'ko' }, client);
  expect([status, json.url, json.preview.title, json.error]).toEqual([200, url, 'A title', null]);
  expect(web.workers.jobs[0]).toMatchObject({ client: 'app', language: 'ko', isInspection: true });
  expect((await web.get('/v1/status', client)).json.store).toEqual({ cards: 0, images: 0, bytes: 0 });

  await web.post({ url }, '?wait=20', client);
  expect(web.workers.jobs[1].isInspection).toBeUndefined();
});

test('inspections and template previews obey access and rate limits', async () => {
  const limits = { LINKCARD_ADDRESS_CARDS_PER_MINUTE: '1', LINKCARD_CLIENT_CARDS_PER_MINUTE: '1' };
  const web = (
    await startWeb({ ...createSqliteStore(), ...KEYS, ...limits, LINKCARD_PUBLIC: 'true' })
  ).completeAllJobs();
  const inspect = (body: object, headers = {}) => web.call('POST', '/v1/inspections', body, headers);
  const preview = (headers = {}) => web.call('POST', '/v1/template-previews', { html: 'a' }, headers);
  const rejections = [
    inspect({ url }, admin),
    inspect({ url, javascript: 'always' }),
    preview(),
    inspect({ url: '/' }),
  ];
  expect((await Promise.all(rejections)).map(({ status }) => status)).toEqual([403, 403, 403, 400]);
  expect(web.workers.jobs).toEqual([]);

  // Three calls fall into at most two windows of the limit.
  for (const call of [() => inspect({ url }), () => preview(client)]) {
    const statuses = [(await call()).status, (await call()).status, (await call()).status];
    expect(statuses[0]).toBe(200);
    expect(statuses).toContain(429);
  }
});

test("an inspection shows nothing of a blocked host's page or image", async () => {
  const web = await startWeb(createSqliteStore());
  await web.call('PUT', '/v1/admin/blocked-hosts/bad.test');
  const inspect = async (result: object) => {
    web.workers.onJob = (job) => web.workers.ready(job, result);
    return (await web.call('POST', '/v1/inspections', { url })).json;
  };
  expect(await inspect({ pageDetails: { ...DETAILS, redirects: ['https://www.bad.test/', url] } })).toMatchObject({
    error: { code: 'forbidden_host' },
    preview: null,
    image: null,
  });
  expect(web.workers.jobs[0].blockedHosts).toEqual(['bad.test']);

  const image = createPreviewImage({ url: 'https://bad.test/a.jpg' });
  const explanation = { rules: {}, images: [{ ...image, rule: 'og:image', outcome: 'selected', error: null }] };
  expect(
    await inspect({ preview: { ...createEmptyPreview(url), image }, pageDetails: { ...DETAILS, explanation } }),
  ).toMatchObject({
    preview: { image: null },
    image: null,
    images: [{ outcome: 'failed', error: { code: 'forbidden_host' } }],
  });

  const redirected = { ...createEmptyPreview(url), image: createPreviewImage({ url: 'https://good.test/a.jpg' }) };
  const sourceOrigins = { image: ['https://bad.test'], icon: [] };
  expect(await inspect({ preview: redirected, sourceOrigins })).toMatchObject({
    preview: { image: null },
    image: null,
  });
});

test('a deferred inspection is rejected with Retry-After', async () => {
  const web = await startWeb(createSqliteStore());
  web.workers.onJob = (job) => web.workers.publishResult(job, { kind: 'deferred', reason: 'host_busy', delayMs: 0 });
  const { json, headers } = await web.call('POST', '/v1/inspections', { url });
  expect([json.code, headers.get('retry-after')]).toEqual(['overloaded', '5']);
});

test('a drain waits for an inspection of a slow page', async () => {
  const web = await startWeb(createSqliteStore());
  const response = web.call('POST', '/v1/inspections', { url });
  const job = await web.workers.job(1);
  void web.stop();
  await Promise.race([response, sleep(CLOSE_TIMEOUT_MS + 300)]);
  await web.workers.ready(job);
  expect((await response).json.preview.title).toBe('A title');
}, 20_000);

test('previews of a template with one URL share one page request', async () => {
  const web = await startWeb(createSqliteStore());
  web.workers.onJob = (job) => web.workers.ready(job, { sources: { sourceImage: null, icon: null } });
  for (const html of ['a', 'b']) await web.call('POST', '/v1/template-previews', { html, url });
  expect(web.workers.jobs).toHaveLength(1);
  expect(web.workers.renderJobs.map((job) => [job.template.source.html, job.preview.title])).toEqual([
    ['a', 'A title'],
    ['b', 'A title'],
  ]);
});
