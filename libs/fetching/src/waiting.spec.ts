import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { createImage, endless, createTestFetcher, hang, page, png, send, site } from '../test/site.ts';

const live = { lane: 'live', layout: 'none' };
const times = <T>(count: number, make: (n: number) => T) => Array.from({ length: count }, (_, n) => make(n));

test('at the socket cap the longest-stalled fetch is preempted, unless it was preempted before', async () => {
  const dead = await site({ '/drip': endless('text/html', '<head>'), '*': hang });
  const healthy = await site({ '/': page('Healthy') });
  const { get, fail, load } = createTestFetcher({ MAX_SOCKETS: 3, STALL_SECONDS: 0.2 });
  void fail(dead.url('/again'), { ...live, lane: 'bulk', wasPreempted: true });
  const oldest = fail(dead.url('/drip'), live);
  await waitUntil('two requests', () => dead.requests.length === 2);
  await sleep(100);
  void fail(dead.url('/newer'), live);
  expect((await get(healthy.url(), { layout: 'none' })).preview.title).toBe('Healthy');
  expect(await oldest).toMatchObject({ name: 'JobDeferredError', reason: 'gave_way' });
  expect(load().inFlight).toBe(2);
  await waitUntil('the socket to close', () => dead.open() === 2);
});

test('a host gets 8 concurrent requests, and its queue blocks no other host', async () => {
  const [busy, other] = await Promise.all([site({ '*': hang }), site({ '/': page('Other') })]);
  const { get, fail, load } = createTestFetcher({ MAX_SOCKETS: 10 });
  times(30, (n) => fail(busy.url(`/${n}`), live));
  await waitUntil('the host queue', () => busy.requests.length === 8 && load().waiting.live.host === 22);
  expect((await get(other.url(), live)).preview.title).toBe('Other');
  expect(busy.requests).toHaveLength(8);
});

test('stalled requests stop counting, up to 64', async () => {
  const dead = await site({ '*': hang });
  const { fail, load } = createTestFetcher({ STALL_SECONDS: 0.01 });
  times(70, (n) => fail(dead.url(`/${n}`), live));
  await waitUntil('64 requests', () => dead.requests.length === 64);
  await sleep(300);
  expect([dead.requests.length, load().waiting.live.host]).toEqual([64, 6]);
});

test('a wait for a host ends in host_busy, but never without a lane', async () => {
  const held = Promise.withResolvers<any>();
  const slow = await site({ '/first': held.resolve, '*': page('Later') });
  const { get, fail } = createTestFetcher({ HOST_CONCURRENCY: 1, FETCH_WAIT_SECONDS: 0.1 });
  void fail(slow.url('/first'), live);
  const withoutLane = get(slow.url('/patient'));
  expect(await fail(slow.url('/excess'), live)).toMatchObject({ reason: 'host_busy' });
  (await held.promise).end();
  expect((await withoutLane).preview.title).toBe('Later');
});

test('time queued for a permit does not count toward the page timeout', async () => {
  const { url } = await site({ '/': page('Waited') });
  let room = 0;
  const { get, load } = createTestFetcher({ PAGE_TIMEOUT_SECONDS: 3 }, () => room);
  const fetching = get(url(), { lane: 'bulk' });
  await sleep(3200);
  expect(load().waiting.bulk.downstream).toBe(1);
  room = 1;
  expect((await fetching).preview.title).toBe('Waited');
});

test('a full render queue blocks only jobs that need rendering, and a drain defers them', async () => {
  const { url, paths } = await site({ '*': page('Data') });
  const drain = new AbortController();
  const { get, fail } = createTestFetcher({}, () => 0);
  const needsRendering = fail(url('/drawn'), { lane: 'live' }, { draining: drain.signal });
  await get(url('/data'), live);
  drain.abort();
  expect(await needsRendering).toMatchObject({ reason: 'worker_busy', delayMs: 0 });
  expect(paths()).toEqual(['/data']);
});

test('an unresponsive host fails fast', async () => {
  const dead = await site({ '*': hang });
  const { fail } = createTestFetcher({ HOST_CONCURRENCY: 64, PAGE_TIMEOUT_SECONDS: 0.5, HOST_DOWN_SECONDS: 300 });
  await Promise.all(times(32, (n) => fail(dead.url(`/${n}`))));
  expect(await fail(dead.url('/next'))).toMatchObject({ code: 'timeout', message: expect.stringContaining('lately') });
});

test('images far beyond the memory budget all arrive, and every permit is released', async () => {
  const photo = Buffer.concat([await createImage(300, 200).jpeg().toBuffer()], 500_000);
  const { url } = await site({ '/a.jpg': send('image/jpeg', photo), '*': page('A', '/a.jpg') });
  const { get, load } = createTestFetcher({ BODY_BUDGET_BYTES: 65_536, STALL_SECONDS: 0.05 });
  const cards = await Promise.all(times(20, (n) => get(url(`/${n}`), { lane: n % 2 ? 'live' : 'bulk' })));
  expect(cards.map(({ sourceImage }) => sourceImage.length)).toEqual(times(20, () => 500_000));
  await waitUntil('the permits to be released', () => load().inFlight === 0);
});

test('a page that responds late is requested once, and its connection is reused for its image', async () => {
  const server = await site({
    '/': (response, request) => setTimeout(() => page('Late', '/a.png')(response, request), 100),
    '/a.png': await png(400, 300),
  });
  const fetched = await createTestFetcher().get(server.url(), { lane: 'live' });
  expect(fetched.preview).toMatchObject({ title: 'Late', image: { width: 400 } });
  expect(server.paths().sort()).toEqual(['/', '/a.png', '/favicon.ico']);
  expect(server.connections()).toBeLessThan(3);
});

test.each([{ language: 'en\r\nx-injected: 1' }, { requestUrl: 'http://127.0.0.1/ HTTP/1.1\r\nx-injected: 1\r\n' }])(
  'a line break in %j never reaches the server',
  async (request) => {
    const server = await site({ '*': page('Page') });
    expect(await createTestFetcher().fail(server.url(), request)).toMatchObject({ code: 'invalid_response' });
    expect(server.requests).toEqual([]);
  },
);
