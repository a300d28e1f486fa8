import { once } from 'node:events';
import { request } from 'node:http';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { signRenderLink } from '#signing';
import { bearerHeader, createFakeWorkers, createSqliteStore, startWeb, STORES, waitFor } from '../../test/harness.ts';
import { WebSettings } from '../settings.ts';
import { registerAuthGuard } from './auth.guard.ts';

const url = 'https://site.test/a';
const KEYS = { LINKCARD_API_KEYS: 'app:secret' };

/** fetch cannot set the Host header. */
const getStatusAs = (host: string, address: string) =>
  new Promise((resolve) =>
    request(address, { headers: { host } }, (response) => resolve(response.resume().statusCode)).end(),
  );

/** Rate limits count by the minute, so a test must not straddle two. */
const waitForNewRateWindow = () => waitFor(() => Date.now() % 60_000 < 54_000);

describe('without keys', () => {
  test('only probes accept a Host that is not loopback', async () => {
    const web = await startWeb(createSqliteStore());
    expect(await getStatusAs('localhost:1234', `${web.url}/v1/status`)).toBe(200);
    expect(await getStatusAs('[::1]:1234', `${web.url}/v1/status`)).toBe(200);
    expect(await getStatusAs('rebound.test', `${web.url}/v1/status`)).toBe(403);
    expect(await getStatusAs('127.0.0.1.rebound.test', `${web.url}/v1/status`)).toBe(403);
    expect(await getStatusAs('pod.test', `${web.url}/healthz`)).toBe(200);
  });

  test('cross-site requests are rejected, unless their origin is allowed', async () => {
    const web = (
      await startWeb({ ...createSqliteStore(), LINKCARD_CORS_ORIGINS: 'https://App.test/' })
    ).completeAllJobs();
    const image = (referer: string) => web.get(`/v1/render?url=${url}`, { 'sec-fetch-site': 'cross-site', referer });
    expect((await web.post({ url }, '', { origin: 'https://other.test' })).status).toBe(403);
    expect((await image('https://other.test/')).status).toBe(403);
    expect(web.workers.jobs).toHaveLength(0);

    expect((await image('https://app.test/post')).status).toBe(200);
    expect((await web.post({ url }, '', { origin: web.url })).status).toBe(200);
    const allowed = await web.post({ url }, '', { origin: 'https://app.test' });
    expect(allowed.headers.get('access-control-allow-origin')).toBe('https://app.test');
  });
});

describe('with keys', () => {
  test('the API requires a key under any encoding of its path, and images do not', async () => {
    const web = (await startWeb({ ...createSqliteStore(), ...KEYS })).completeAllJobs();
    const rejected = await web.post({ url });
    expect(rejected).toMatchObject({ status: 401, json: { code: 'unauthorized' } });
    expect(rejected.headers.get('www-authenticate')).toBe('Bearer');
    expect((await web.post({ url }, '', bearerHeader('wrong'))).status).toBe(401);
    expect((await web.get('/%761/status')).status).toBe(401);
    const { json } = await web.post({ url }, '?wait=20', { authorization: 'bearer secret' });
    expect((await web.get(json.image.url)).status).toBe(200);
  });

  test('an allowed origin passes the preflight and can read a 401', async () => {
    const web = await startWeb({ ...createSqliteStore(), ...KEYS, LINKCARD_CORS_ORIGINS: 'https://app.test' });
    const sendPreflight = (origin: string) =>
      web.call('OPTIONS', '/v1/cards', undefined, { origin, 'access-control-request-method': 'DELETE' });
    expect((await sendPreflight('https://app.test')).headers.get('access-control-allow-methods')).toContain('DELETE');
    expect((await sendPreflight('https://other.test')).headers.get('access-control-allow-origin')).toBeNull();
    const rejected = await web.post({ url }, '', { origin: 'https://app.test' });
    expect(rejected.status).toBe(401);
    expect(rejected.headers.get('access-control-allow-origin')).toBe('https://app.test');
  });

  test('a signed link authorizes exactly the signed query, until it expires', async () => {
    const web = (await startWeb({ ...createSqliteStore(), ...KEYS })).completeAllJobs();
    const query = { url: `${url}?q=a b&r=한`, theme: 'dark' };
    const link = signRenderLink({ key: 'secret', query, expiresAt: new Date(Date.now() + 60_000) });
    expect((await web.get(link)).status).toBe(200);
    expect((await web.get(link.replace('+', '%20'))).status).toBe(200);
    for (const forged of [
      link.replace('dark', 'light'),
      `${link}&refresh=true`,
      link.replace(/expires=\d+&/, ''),
      signRenderLink({ key: 'guess', query }),
      signRenderLink({ key: 'secret', query, expiresAt: new Date(0) }),
    ]) {
      expect((await web.get(forged)).json.code).toBe('invalid_signature');
    }
    expect((await web.get(link.replace('/render', '/cards'))).status).toBe(401);
  });

  test('an image link ignores appended tracking parameters, and no others', async () => {
    const web = (await startWeb({ ...createSqliteStore(), ...KEYS })).completeAllJobs();
    const link = signRenderLink({ key: 'secret', query: { url } });
    const tracking = 'fbclid=IwAR0&utm_source=feed&utm_source=mail';
    expect((await web.get(`${link}&${tracking}`)).status).toBe(200);
    expect((await web.get(`/v1/render?url=${url}&${tracking}`, bearerHeader('secret'))).status).toBe(200);
    for (const parameter of ['theme=dark', 'data.utm_source=a', 'ref=a', 'utm_a%3Db=c']) {
      expect((await web.get(`${link}&${tracking}&${parameter}`)).json.code).toBe('invalid_signature');
    }
    expect(web.workers.jobs.map((job) => job.url)).toEqual([url]);
  });

  test('a signature authorizes only the query that the router parsed', async () => {
    const web = (await startWeb({ ...createSqliteStore(), ...KEYS })).completeAllJobs();
    const signedQuery = signRenderLink({ key: 'secret', query: { url } }).split('?')[1];
    const getStatus = (path: string) =>
      new Promise((resolve) => request(web.url, { path }, (response) => resolve(response.resume().statusCode)).end());
    const otherUrl = 'url=https://other.test/';
    for (const target of [
      `#${otherUrl}%23?${signedQuery}`,
      `?${otherUrl}&${signedQuery}`,
      `?${signedQuery}&${otherUrl}`,
    ]) {
      expect([target, await getStatus(`/v1/render${target}`)]).toEqual([target, 403]);
    }
    expect(web.workers.jobs).toHaveLength(0);
    expect(await getStatus(`/v1/render?${signedQuery}`)).toBe(200);
  });

  test('a request with no key is rejected before its body is sent', async () => {
    const web = await startWeb({ ...createSqliteStore(), ...KEYS });
    const headers = { 'content-type': 'application/json', 'content-length': 1000 };
    const pending = request(`${web.url}/v1/batches`, { method: 'POST', headers });
    pending.flushHeaders();
    expect((await once(pending, 'response'))[0].statusCode).toBe(401);
    pending.destroy();
  });
});

test('a route that declares no access is denied, even with a key', async () => {
  const server = new FastifyAdapter().getInstance();
  registerAuthGuard(server, new WebSettings(KEYS).auth);
  server.get('/undeclared', async () => 'content');
  expect((await server.inject({ url: '/undeclared', headers: bearerHeader('secret') })).statusCode).toBe(403);
});

describe('a public service', () => {
  const PUBLIC = { LINKCARD_PUBLIC: 'true', LINKCARD_ADDRESS_CARDS_PER_MINUTE: '1' };
  const getStatusesFrom = async (web, addresses: string[]) => {
    await waitForNewRateWindow();
    const statuses = [];
    for (const [n, address] of addresses.entries()) {
      statuses.push((await web.post({ url: url + n }, '', { 'x-forwarded-for': address })).status);
    }
    return statuses;
  };

  test('limits each address by default', () => {
    expect(new WebSettings({ LINKCARD_PUBLIC: 'true' }).auth.rateLimits.address).toBeGreaterThan(0);
  });

  test('trusts X-Forwarded-For only from a declared proxy', async () => {
    const direct = await startWeb({ ...createSqliteStore(), ...PUBLIC });
    expect(await getStatusesFrom(direct, ['192.0.2.1', '192.0.2.2'])).toEqual([202, 429]);
    const proxied = await startWeb({ ...createSqliteStore(), ...PUBLIC, LINKCARD_TRUSTED_PROXIES: '127.0.0.0/8' });
    const addresses = ['192.0.2.1', '192.0.2.2', '192.0.2.3, 192.0.2.1', '2001:db8::1', '2001:db8::2'];
    expect(await getStatusesFrom(proxied, addresses)).toEqual([202, 202, 429, 202, 429]);
  });

  test.each([
    [{}, 403],
    [{ LINKCARD_PUBLIC_BROWSER: 'true' }, 202],
  ])('with %j, responds to a visitor who asks for the browser with %d', async (env, status) => {
    const web = await startWeb({ ...createSqliteStore(), LINKCARD_PUBLIC: 'true', ...KEYS, ...env });
    for (const options of [{ layout: 'screenshot' }, { javascript: 'always' }]) {
      expect((await web.post({ url, ...options })).status).toBe(status);
      expect((await web.call('POST', '/v1/batches', { urls: [url], ...options })).status).toBe(status);
      expect((await web.post({ url, ...options }, '', bearerHeader('secret'))).status).toBe(202);
    }
  });

  test('charges a visitor for every line of a batch, since the list is stored', async () => {
    const web = await startWeb({ ...createSqliteStore(), ...PUBLIC, LINKCARD_API_KEYS: 'app:secret' });
    const batch = (headers = {}) => web.call('POST', '/v1/batches', { urls: ['ftp://a', 'ftp://b'] }, headers);
    expect((await batch()).json.code).toBe('rate_limited');
    expect((await batch(bearerHeader('secret'))).json).toMatchObject({ total: 2, rejected: 2 });
  });

  test('denies a visitor deletion, listing, the event stream and status', async () => {
    const web = await startWeb({ ...createSqliteStore(), ...PUBLIC, LINKCARD_API_KEYS: 'anonymous:admin' });
    const { json: card } = await web.post({ url });
    expect((await web.delete(`/v1/cards/${card.id}`)).status).toBe(403);
    expect((await web.delete(`/v1/cards?url=${url}`)).status).toBe(403);
    expect((await web.get('/v1/cards?error=timeout')).status).toBe(403);
    expect((await web.get('/v1/events')).status).toBe(403);
    expect((await web.get('/v1/status')).status).toBe(403);
    expect((await web.get('/v1/status', bearerHeader('admin'))).status).toBe(200);
    expect((await web.delete(`/v1/cards/${card.id}`, bearerHeader('admin'))).status).toBe(204);
  });
});

test.each(STORES)('on %s, rate limits count cold cards by client and by user', async (_, store) => {
  const limits = { LINKCARD_CLIENT_CARDS_PER_MINUTE: '3', LINKCARD_USER_CARDS_PER_MINUTE: '1' };
  const web = (await startWeb({ ...(await store()), ...limits })).completeAllJobs();
  const postAs = (user: string, path: string) => web.post({ url: url + path }, '?wait=20', { 'linkcard-user': user });
  await waitForNewRateWindow();
  const concurrentResponses = await Promise.all([postAs('ann', '1'), postAs('ann', '1'), postAs('ann', '1')]);
  expect(concurrentResponses.map(({ status }) => status)).toEqual([200, 200, 200]);

  const rejected = await postAs('ann', '2');
  expect(rejected).toMatchObject({ status: 429, json: { code: 'rate_limited' } });
  expect(rejected.headers.get('ratelimit-policy')).toBe('"user";q=1;w=60');
  expect(rejected.headers.get('ratelimit')).toBe(`"user";r=0;t=${rejected.headers.get('retry-after')}`);
  expect((await postAs('bob', '2')).status).toBe(200);

  const batch = (...paths: string[]) => web.call('POST', '/v1/batches', { urls: paths.map((path) => url + path) });
  expect((await batch('3', '4')).status).toBe(429);
  expect((await batch('1', '2', '3')).headers.get('ratelimit-remaining')).toBe('0');
  expect((await postAs('cy', '5')).headers.get('ratelimit-policy')).toBe('"client";q=3;w=60');
  expect((await postAs('ann', '1')).status).toBe(200);
});

test('a repeated request for a queued card is neither charged nor rejected', async () => {
  const limits = { LINKCARD_CLIENT_CARDS_PER_MINUTE: '1', LINKCARD_MAX_UNFINISHED_CARDS: '1' };
  const web = await startWeb({ ...createSqliteStore(), ...limits }, createFakeWorkers());
  await web.call('POST', '/v1/batches', { urls: [url] });
  const again = await web.post({ url });
  expect(again.status).toBe(202);
  expect(again.headers.get('ratelimit')).toBeNull();
});

test('rate-limited requests for a URL do not fail a concurrent request that has quota', async () => {
  const web = await startWeb({ ...createSqliteStore(), LINKCARD_USER_CARDS_PER_MINUTE: '1' });
  const postAs = (user: string, path: string) => web.post({ url: url + path }, '', { 'linkcard-user': user });
  await waitForNewRateWindow();
  await postAs('ann', '1');
  const responses = await Promise.all([...Array(20).fill('ann'), 'bob'].map((user) => postAs(user, '2')));
  expect(responses.at(-1).status).toBe(202);
  await web.workers.job(2);
  expect((await web.get('/v1/status')).json.store.cards).toBe(2);
});

test.each([
  ['HOST', { HOST: '0.0.0.0' }],
  ['PORT', { PORT: 'http' }],
  ['LINKCARD_API_KEYS', { LINKCARD_API_KEYS: 'hunter2' }],
  ['LINKCARD_API_KEYS', { LINKCARD_API_KEYS: 'a:hunter2,b:hunter2' }],
  ['LINKCARD_ADMIN_KEYS', { LINKCARD_API_KEYS: 'a:hunter2', LINKCARD_ADMIN_KEYS: 'b:hunter2' }],
  ['LINKCARD_DATABASE_URL', { LINKCARD_DATABASE_URL: 'mysql://me:hunter2@db' }],
  ['LINKCARD_CORS_ORIGINS', { LINKCARD_CORS_ORIGINS: 'app.test' }],
  ['LINKCARD_TRUSTED_PROXIES', { LINKCARD_TRUSTED_PROXIES: 'proxy' }],
  ['LINKCARD_WEBHOOKS', { LINKCARD_WEBHOOKS: 'anonymous:hunter2@https://app.test' }],
  ['LINKCARD_S3_ACCESS_KEY_ID', { LINKCARD_S3_URL: 'https://bucket.test' }],
  ['LINKCARD_RETENTION_DAYS', { LINKCARD_RETENTION_DAYS: '0' }],
])('an invalid %s is reported by name, without its secret: %j', (name, env) => {
  expect(() => new WebSettings(env)).toThrow(new RegExp(`^${name}: (?!.*hunter2)`));
});
