import { jest } from '@jest/globals';
import { createDeployment, type Deployment, post } from '../support/deployment.ts';
import { type PostgreSql, startPostgreSql } from '../support/postgresql.ts';
import { type RabbitMq, startRabbitMq } from '../support/rabbitmq.ts';
import { startTcpProxy, type TcpProxy } from '../support/tcp-proxy.ts';
import { waitUntil } from '../support/wait-until.ts';

jest.setTimeout(300_000);

const SERVICES = ['web', 'fetcher', 'renderer'] as const;

let broker: RabbitMq;
let database: PostgreSql;
let proxies: { broker: TcpProxy; database: TcpProxy };
let deployment: Deployment;

const getStatuses = (path: string) =>
  Promise.all(SERVICES.map(async (name) => (await fetch(deployment.latest[name].url + path)).status));

beforeAll(async () => {
  [broker, database] = await Promise.all([startRabbitMq(), startPostgreSql()]);
  proxies = { broker: await startTcpProxy(broker.url), database: await startTcpProxy(database.url) };
  deployment = await createDeployment({
    LINKCARD_AMQP_URL: proxies.broker.url,
    LINKCARD_DATABASE_URL: proxies.database.url,
  });
});

afterEach(async () => {
  expect(await getStatuses('/healthz')).toEqual([200, 200, 200]);
  for (const name of SERVICES) {
    for (const { url } of [broker, database])
      expect(deployment.latest[name].output()).not.toContain(new URL(url).password);
  }
});

afterAll(async () => {
  await deployment.close();
  for (const proxy of Object.values(proxies)) proxy.close();
  await Promise.all([broker.close(), database.close()]);
});

async function expect503() {
  const response = await post(`${deployment.api()}/cards`, { url: deployment.site.newUrls(1)[0] });
  expect([response.status, (await response.json()).code]).toEqual([503, 'store_unavailable']);
  expect(response.headers.get('retry-after')).toMatch(/^\d+$/);
}

test('services that start before their servers are live and unready, and then become ready', async () => {
  for (const proxy of Object.values(proxies)) proxy.refuse();
  await Promise.all(SERVICES.map((name) => deployment.start(name, {}, { ready: false })));
  expect(await getStatuses('/healthz')).toEqual([200, 200, 200]);
  expect(await getStatuses('/readyz')).toEqual([503, 503, 503]);
  for (const proxy of Object.values(proxies)) proxy.restore();
  await Promise.all(SERVICES.map((name) => deployment.latest[name].waitUntilReady()));
  await deployment.acceptNew(2);
  await deployment.expectAllReady();
});

test.each([
  ['restarted', () => broker.stop()],
  ['killed and wiped', () => broker.wipe()],
])('while the broker is %s, web serves and accepts, and no card is lost', async (_, takeDown) => {
  const [stored] = await deployment.waitForAllCards();
  await deployment.putInFlight();
  // Frozen, the renderer leaves these cards in the broker, which loses them.
  const { renderer } = deployment.latest;
  process.kill(renderer.pid, 'SIGSTOP');
  deployment.site.release();
  const queued = await deployment.acceptNew(12);
  await waitUntil('the pictures', () => queued.every(({ url }) => deployment.site.visits(`${url}.jpg`)));
  await deployment.putInFlight();
  await takeDown();
  process.kill(renderer.pid, 'SIGCONT');
  deployment.site.release();

  expect(await deployment.read(stored.id)).toEqual(stored);
  expect((await fetch(new URL(stored.image!.url, deployment.api()), { method: 'HEAD' })).status).toBe(200);
  await deployment.acceptNew(3);
  await broker.start();
  await deployment.expectAllReady();
});

test('a broker with a memory alarm delays cards and loses none', async () => {
  await deployment.putInFlight();
  await broker.setMemoryAlarm(true);
  await waitUntil('the block', async () => {
    await deployment.acceptNew(1);
    return deployment.latest.web.output().includes('has blocked publishing');
  });
  deployment.site.release();
  await deployment.acceptNew(3);
  await broker.setMemoryAlarm(false);
  await deployment.expectAllReady();
});

test.each([
  ['restarts', () => database.stop()],
  ['crashes', () => database.crash()],
])('while the database %s, web responds with 503, and no card is lost', async (_, takeDown) => {
  await deployment.putInFlight();
  const { web } = deployment.latest;
  const logged = web.output().length;
  await takeDown();
  deployment.site.release();
  await expect503();
  await waitUntil('a result to meet the outage', () => web.output().slice(logged).includes('could not store a result'));
  await database.start();
  await deployment.expectAllReady();
});

test('dropped connections lose no card', async () => {
  await deployment.putInFlight();
  for (const proxy of Object.values(proxies)) proxy.disconnect();
  deployment.site.release();
  await deployment.expectAllReady();
});

test('connections to the broker that go silent are replaced, and lose no card', async () => {
  await deployment.putInFlight();
  proxies.broker.stall();
  deployment.site.release();
  await deployment.acceptNew(3);
  proxies.broker.restore();
  await deployment.expectAllReady();
});

test('connections to the database that go silent give 503, are replaced, and lose no card', async () => {
  await deployment.putInFlight();
  proxies.database.stall();
  deployment.site.release();
  await expect503();
  proxies.database.restore();
  // Only a batch needs web's background work, which has connections of its own.
  const batch = await waitUntil('a batch to be accepted', async () => {
    const response = await post(`${deployment.api()}/batches`, { urls: deployment.site.newUrls(3) });
    return response.status === 202 && response.json();
  });
  await waitUntil(
    'the batch',
    async () => (await (await fetch(`${deployment.api()}/batches/${batch.id}?wait=5`)).json()).ready === 3,
  );
  await deployment.expectAllReady();
});
