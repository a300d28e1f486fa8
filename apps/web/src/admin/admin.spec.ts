import { jest } from '@jest/globals';
import { createEmptyPreview, createPreviewImage } from '#contracts';
import { log } from '#telemetry';
import {
  afterTest,
  bearerHeader,
  createFakeWorkers,
  createImage,
  createPostgresStore,
  createSqliteStore,
  startWeb,
  STORES,
  waitFor,
} from '../../test/harness.ts';

const KEYS = { LINKCARD_API_KEYS: 'chat:chat-key,blog:blog-key', LINKCARD_ADMIN_KEYS: 'ann:admin-key' };
const [CHAT, BLOG, ADMIN] = ['chat-key', 'blog-key', 'admin-key'].map(bearerHeader);
/** The URLs that each short link redirects to, in order. */
const REDIRECTS = {
  'https://short.test/target': ['https://www.bad.test/final'],
  'https://short.test/hop': ['https://bad.test/hop', 'https://good.test/final'],
};

async function startWithSites(env, workers?) {
  const web = await startWeb(env, workers);
  web.workers.onJob = (job) => {
    const { host, pathname } = new URL(job.url);
    if (job.blockedHosts?.includes(host)) return web.workers.fail(job, 'forbidden_host');
    if (pathname === '/dead') return web.workers.fail(job, 'dns_failure');
    const redirects = REDIRECTS[job.url] ?? [];
    const image = createPreviewImage({ url: `https://${pathname === '/hotlink' ? 'bad' : 'cdn'}.test/a.jpg` });
    return web.workers.ready(job, {
      preview: {
        ...createEmptyPreview(redirects.at(-1) ?? job.url),
        title: pathname === '/2' ? 'Été "100%" 한글' : 'Stored text',
        image,
        icon: { url: 'https://cdn.test/icon.png', storedUrl: null },
      },
      icon: createImage('png'),
      pageDetails: { images: [image], icons: [], redirects, isPartial: false },
    });
  };
  const create = async (url: string, headers = {}) => (await web.post({ url }, '?wait=20', headers)).json;
  const listUrls = async (path: string, headers = {}) =>
    (await web.get(path, headers)).json.items.map(({ url }) => url);
  return { ...web, create, listUrls };
}

describe.each(STORES)('on %s', (_, createStore) => {
  test('concurrent purges count each card once', async () => {
    const web = await startWithSites(await createStore());
    await Array.fromAsync(['1', '2', '3'], (path) => web.create(`https://bad.test/${path}`));
    const purge = async () => (await web.call('DELETE', '/v1/admin/cards?host=bad.test')).json.deleted;
    const counts = await Promise.all([purge(), purge(), purge()]);
    expect(counts.reduce((sum, count) => sum + count)).toBe(3);
  });

  test('a denied host is served by no route, also as a redirect target or hop', async () => {
    const store = await createStore();
    const before = await startWithSites(store);
    const urls = ['https://Bad.test.:8443/a', ...Object.keys(REDIRECTS)];
    const cards = await Array.fromAsync(urls, (url) => before.create(url));
    const allowed = await before.create('https://notbad.test/');
    const { json: batch } = await before.call('POST', '/v1/batches', { urls });
    await before.stop();

    const web = await startWithSites({ ...store, LINKCARD_DENY_HOSTS: 'bad.test' });
    const masked = { status: 'failed', error: { code: 'forbidden_host' }, preview: null, image: null };
    for (const { id, url, image, preview } of cards) {
      expect(await web.create(url)).toMatchObject({ id, ...masked });
      expect((await web.get(`/v1/cards/${id}`)).json).toMatchObject(masked);
      const getEvents = await web.events(`?id=${id}`);
      expect(await waitFor(() => getEvents()[0])).toMatchObject(masked);
      expect((await web.get(image.url)).status).toBe(404);
      expect((await web.get(preview.icon.storedUrl)).status).toBe(404);
      const rendered = await web.get(`/v1/render?url=${url}`);
      expect([rendered.status, rendered.headers.get('linkcard-error')]).toEqual([200, 'forbidden_host']);
      expect(image.url).not.toContain(JSON.parse(rendered.headers.get('etag')));
      expect((await web.get(`/v1/microlink?url=${url}`)).json.code).toBe('forbidden_host');
    }
    const { json: results } = await web.get(`/v1/batches/${batch.id}/results`);
    expect(results.items.map(({ card }) => card)).toMatchObject(urls.map(() => masked));
    expect(await web.listUrls('/v1/cards?q=stored')).toEqual([allowed.url]);
    expect(await web.listUrls('/v1/cards?status=ready')).toEqual([allowed.url]);
    expect((await web.get(allowed.image.url)).status).toBe(200);
    expect((await web.delete('/v1/admin/blocked-hosts/bad.test')).json.detail).toMatch(/LINKCARD_DENY_HOSTS/);
  });

  test("a client lists, filters and searches its own cards, and an administrator everyone's", async () => {
    const web = await startWithSites({ ...(await createStore()), ...KEYS });
    const urls = [
      'https://bad.test/1',
      'https://www.bad.test:8443/2',
      'https://notbad.test/3',
      'https://bad.test/dead',
      'https://short.test/target',
    ];
    for (const url of urls) await web.create(url, CHAT);
    await web.create('https://bad.test/blog', BLOG);
    const expectIndexes = async (query: string, ...indexes: number[]) =>
      expect([query, await web.listUrls(`/v1/cards?${query}`, CHAT)]).toEqual([
        query,
        indexes.map((index) => urls[index]),
      ]);

    await expectIndexes('', 4, 3, 2, 1, 0);
    await expectIndexes('host=BAD.test', 4, 3, 1, 0);
    await expectIndexes('host=www.bad.test&status=ready', 4, 1);
    await expectIndexes('status=failed', 3);
    await expectIndexes('error=dns_failure&limit=100', 3);
    await expectIndexes('error=timeout');
    await expectIndexes(`q=${encodeURIComponent('한글 ÉTÉ "100%')}`, 1);
    await expectIndexes('q=NOTBAD', 2);
    await expectIndexes('q=title');
    for (const query of ['cursor=abc', 'host=https://bad.test/', 'status=done', 'client=blog']) {
      expect((await web.get(`/v1/cards?${query}`, CHAT)).json.detail).toContain(query.split('=')[0]);
    }
    const { json: all } = await web.get('/v1/admin/cards?limit=2', ADMIN);
    expect(all.items.map(({ client }) => client)).toEqual(['blog', 'chat']);
    expect(await web.listUrls('/v1/admin/cards?host=bad.test&client=blog', ADMIN)).toEqual(['https://bad.test/blog']);
  });

  test('a cursor returns each card once, and a purge deletes a host for every client', async () => {
    const web = await startWithSites({ ...(await createStore()), ...KEYS });
    const urls = Array.from({ length: 20 }, (_, index) => `https://s${index}.bad.test/`);
    await web.call('POST', '/v1/batches', { urls }, CHAT);
    for (const filter of ['', 'host=bad.test', 'q=bad.test']) {
      const listed = [];
      for (let cursor = ''; cursor !== null;) {
        const { json } = await web.get(`/v1/cards?${filter}&limit=5&cursor=${cursor}`, CHAT);
        expect(json.items).toHaveLength(5);
        listed.push(...json.items.map(({ url }) => url));
        cursor = json.next;
      }
      expect(listed.sort()).toEqual(urls.toSorted());
    }

    const redirected = await web.create('https://short.test/target', BLOG);
    await web.create('https://notbad.test/', BLOG);
    // The host's cards are now too old to be among the newest ones.
    await web.call(
      'POST',
      '/v1/batches',
      { urls: Array.from({ length: 30 }, (_, index) => `https://other.test/${index}`) },
      CHAT,
    );
    expect(await web.listUrls('/v1/cards?host=bad.test&limit=1', CHAT)).toEqual([expect.stringContaining('.bad.test')]);
    expect((await web.delete('/v1/admin/cards?host=other.test&client=blog', ADMIN)).json).toEqual({ deleted: 0 });
    expect((await web.delete('/v1/admin/cards?host=other.test&client=chat', ADMIN)).json).toEqual({ deleted: 30 });
    expect((await web.delete('/v1/admin/cards', ADMIN)).json.detail).toMatch(/^host/);
    expect((await web.delete('/v1/admin/cards?host=', ADMIN)).json.detail).toMatch(/^host/);
    expect((await web.delete('/v1/admin/cards?host=bad.test', ADMIN)).json).toEqual({ deleted: 21 });
    expect(await web.listUrls('/v1/admin/cards', ADMIN)).toEqual(['https://notbad.test/']);
    expect((await web.get(redirected.image.url)).status).toBe(404);
  });
});

test('a block reaches every replica, survives a restart, and is undone by an unblock', async () => {
  const env = { ...(await createPostgresStore()), ...KEYS };
  const first = await startWithSites(env);
  const second = await startWithSites(env, createFakeWorkers().startFetcher().startRenderer());
  const card = await second.create('https://bad.test/a', CHAT);
  const hotlink = await second.create('https://good.test/hotlink', CHAT);
  const getImageStatus = async (web) => (await web.get(card.image.url)).status;
  expect(await getImageStatus(second)).toBe(200);

  expect((await first.call('PUT', '/v1/admin/blocked-hosts/BAD.test', undefined, ADMIN)).status).toBe(204);
  expect(await getImageStatus(first)).toBe(404);
  await waitFor(async () => (await getImageStatus(second)) === 404);
  expect((await second.create(card.url, CHAT)).error.code).toBe('forbidden_host');
  expect((await second.create('https://bad.test/new', CHAT)).error.code).toBe('forbidden_host');
  expect(second.workers.jobs.at(-1).blockedHosts).toEqual(['bad.test']);
  expect(await second.create(hotlink.url, CHAT)).toMatchObject({
    status: 'ready',
    image: null,
    imageError: { code: 'forbidden_host' },
  });
  expect((await second.get(hotlink.image.url)).status).toBe(404);
  expect((await second.get(hotlink.preview.icon.storedUrl)).status).toBe(200);

  await first.stop();
  const restarted = await startWithSites(env);
  expect(await getImageStatus(restarted)).toBe(404);
  expect((await restarted.get('/v1/admin/blocked-hosts', ADMIN)).json.items).toMatchObject([
    { host: 'bad.test', createdBy: 'ann' },
  ]);
  expect((await restarted.delete('/v1/admin/blocked-hosts/www.bad.test', ADMIN)).json.detail).toMatch(/parent domain/);

  await restarted.delete('/v1/admin/blocked-hosts/bad.test', ADMIN);
  await waitFor(async () => (await getImageStatus(second)) === 200);
  expect(await second.create(card.url, CHAT)).toEqual(card);
  expect((await second.create('https://bad.test/new', CHAT)).status).toBe('ready');
});

test('no error that a block caused is served after the unblock', async () => {
  const web = await startWithSites(createSqliteStore());
  const respondAsSite = web.workers.onJob;
  const imageError = { code: 'forbidden_host', message: 'bad.test is blocked.' };
  web.workers.onJob = (job) =>
    job.blockedHosts && job.url.endsWith('hotlink')
      ? web.workers.ready(job, { pictureFailed: true, imageError })
      : respondAsSite(job);
  const urls = ['https://bad.test/variant', 'https://bad.test/batch', 'https://good.test/hotlink'];
  await web.call('PUT', '/v1/admin/blocked-hosts/bad.test');
  for (const url of urls) expect(JSON.stringify(await web.create(url))).toContain('forbidden_host');
  await web.delete('/v1/admin/blocked-hosts/bad.test');

  expect((await web.post({ url: urls[0], theme: 'dark' }, '?wait=20')).json.status).toBe('ready');
  const { json: batch } = await web.call('POST', '/v1/batches', { urls: [urls[1]] });
  expect((await web.get(`/v1/batches/${batch.id}?wait=20`)).json.ready).toBe(1);
  expect(await web.create(urls[2])).toMatchObject({ status: 'ready', imageError: null });
});

test.each([
  ['no keys', {}, {}, 200],
  ['API keys only', { LINKCARD_API_KEYS: 'chat:chat-key' }, {}, 401],
  ['a public service', { LINKCARD_PUBLIC: 'true' }, {}, 401],
  ['admin keys only, and no key sent', { LINKCARD_ADMIN_KEYS: 'ann:admin-key' }, {}, 401],
  ['admin keys only', { LINKCARD_ADMIN_KEYS: 'ann:admin-key' }, ADMIN, 200],
  ['an API key sent', KEYS, CHAT, 403],
  ['no keys, from another site', {}, { origin: 'https://other.test' }, 403],
  ['no keys, from a CORS origin', { LINKCARD_CORS_ORIGINS: '*' }, { origin: 'https://other.test' }, 403],
  ['no keys, through a proxy', {}, { 'x-forwarded-for': '192.0.2.1' }, 403],
])('with %s, /v1/admin has the expected status', async (_, env, headers, status) => {
  const web = await startWeb({ ...createSqliteStore(), ...env });
  expect((await web.get('/v1/admin/cards', headers)).status).toBe(status);
});

test("each action is logged with the key's name, and an admin key creates no card", async () => {
  const web = await startWeb({ ...createSqliteStore(), ...KEYS });
  const info = jest.spyOn(log, 'info');
  afterTest(() => info.mockRestore());
  await web.get('/v1/admin/cards?host=bad.test&q=secret', ADMIN);
  await web.delete('/v1/admin/cards?host=bad.test', ADMIN);
  await web.call('PUT', '/v1/admin/blocked-hosts/bad.test', undefined, ADMIN);
  await web.delete('/v1/admin/blocked-hosts/bad.test', ADMIN);
  const entry = { admin: 'ann', host: 'bad.test' };
  expect(info.mock.calls.map(([fields]) => fields)).toEqual([
    { ...entry, action: 'list cards' },
    { ...entry, action: 'purge cards', deleted: 0 },
    { ...entry, action: 'block host' },
    { ...entry, action: 'unblock host' },
  ]);
  expect((await web.post({ url: 'https://site.test' }, '', ADMIN)).status).toBe(403);
});
