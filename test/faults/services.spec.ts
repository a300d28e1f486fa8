import { setTimeout as sleep } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { openBroker } from '#messaging';
import { log } from '#telemetry';
import { createDeployment, type Deployment, post } from '../support/deployment.ts';
import { createDatabase, createVhost } from '../support/shared-servers.ts';
import { waitUntil } from '../support/wait-until.ts';

jest.setTimeout(300_000);
log.level = 'silent';

let deployment: Deployment;

async function deploy(env = {}, site?: { delayMs: number }) {
  const [LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL] = await Promise.all([createVhost(), createDatabase()]);
  return (deployment = await createDeployment({ LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL, ...env }, site));
}

describe('with leases that never expire during the test', () => {
  beforeAll(async () =>
    (await deploy({ LINKCARD_LEASE_SECONDS: '1000', LINKCARD_AMQP_TIMEOUT_SECONDS: '60' })).startAll(),
  );
  afterEach(() => deployment.site.release());
  afterAll(() => deployment.close());

  test('kill -9 of the fetcher loses no card', async () => {
    await deployment.putInFlight();
    await deployment.latest.fetcher.kill();
    deployment.site.release();
    await deployment.acceptNew(3);
    await deployment.start('fetcher');
    await deployment.expectAllReady();
  });

  test('kill -9 of the renderer loses no card, and no page is fetched again', async () => {
    const { site, latest } = deployment;
    const cards = await deployment.putInFlight();
    process.kill(latest.renderer.pid, 'SIGSTOP');
    site.release();
    await waitUntil('the pictures', () => cards.every(({ url }) => site.visits(`${url}.jpg`)));
    await latest.renderer.kill();
    await deployment.start('renderer');
    await deployment.expectAllReady();
    expect(cards.map(({ url }) => site.visits(url))).toEqual(cards.map(() => 1));
  });

  test('kill -9 of web loses no card, and no page is fetched again', async () => {
    const { site, latest } = deployment;
    const cards = await deployment.putInFlight();
    process.kill(latest.web.pid, 'SIGSTOP');
    site.release();
    await waitUntil('the pictures', () => cards.every(({ url }) => site.visits(`${url}.jpg`)));
    await latest.web.kill();
    await deployment.start('web');
    await deployment.expectAllReady();
    expect(cards.map(({ url }) => site.visits(url))).toEqual(cards.map(() => 1));
  });

  test('a rolling restart drops no request', async () => {
    const responses: Promise<string>[] = [];
    const requestCard = async (url: string) => {
      const response = await post(`${deployment.api()}/cards?wait=30`, { url });
      const card = await response.json();
      return `${response.ok} ${card.id ? (await waitUntil('the card', () => readFinishedCard(card.id))).status : card.code}`;
    };
    const readFinishedCard = async (id: string) => {
      const response = await fetch(`${deployment.api()}/cards/${id}?wait=5`);
      return response.status === 200 && response.json();
    };
    await deployment.latest.web.stop();
    await deployment.start('web', { LINKCARD_SHUTDOWN_DELAY_SECONDS: '2' });
    const traffic = setInterval(() => responses.push(requestCard(deployment.site.newUrls(1)[0]).catch(String)), 100);
    const exits = [];
    try {
      for (const command of ['web', 'fetcher', 'renderer'] as const) {
        const old = deployment.latest[command];
        await deployment.start(command);
        exits.push(await old.stop());
        expect(old.output()).not.toMatch(/"level":"error"|ran out of time/);
      }
    } finally {
      clearInterval(traffic);
    }
    expect(exits).toEqual([0, 0, 0]);
    expect(new Set(await Promise.all(responses))).toEqual(new Set(['true ready']));
  });

  test('a draining fetcher is unready and alive, and ends the fetches that it has started', async () => {
    const { site, latest } = deployment;
    const old = latest.fetcher;
    const cards = await deployment.putInFlight();
    const exit = old.stop();
    await waitUntil('the drain', async () => (await fetch(`${old.url}/readyz`)).status === 503);
    expect((await fetch(`${old.url}/healthz`)).status).toBe(200);
    site.release();
    expect(await exit).toBe(0);
    await deployment.expectAllReady();
    expect(cards.map(({ url }) => site.visits(url))).toEqual(cards.map(() => 1));
  });
});

describe('with short leases', () => {
  afterEach(() => deployment.close());

  test('an hour without workers fails no card, and each page is then fetched once', async () => {
    const { site, latest, start, startAll, acceptNew, expectAllReady } = await deploy({ LINKCARD_LEASE_SECONDS: '1' });
    await start('web');
    const cards = await acceptNew(20);
    await sleep(3000);
    await latest.web.stop();
    const anHourLater = 'const{now}=Date;Date.now=()=>now()+3600000';
    await startAll({ NODE_OPTIONS: `--import=data:text/javascript,${anHourLater}`, LINKCARD_LEASE_SECONDS: '120' });
    await expectAllReady();
    expect(cards.map(({ url }) => site.visits(url))).toEqual(cards.map(() => 1));
  });

  test('clocks that differ by more than the lease lose no job, in either direction', async () => {
    const { site, start, acceptNew, expectAllReady } = await deploy({ LINKCARD_LEASE_SECONDS: '50' });
    const shiftClock = (ms: number) => ({
      NODE_OPTIONS: `--import=data:text/javascript,const{now}=Date;Date.now=()=>now()+${ms}`,
    });
    await Promise.all([start('web'), start('fetcher', shiftClock(60_000)), start('renderer', shiftClock(60_000))]);
    const cards = await acceptNew(3);
    await expectAllReady();
    await deployment.latest.fetcher.stop();
    // The first web keeps running, so the replicas' clocks differ too.
    await Promise.all([start('fetcher', shiftClock(-60_000)), start('web', shiftClock(60_000))]);
    cards.push(...(await acceptNew(3)));
    await expectAllReady();
    expect(cards.map(({ url }) => site.visits(url))).toEqual(cards.map(() => 1));
  });

  test('a job that workers keep losing fails at the attempt limit, and one that waits out an outage does not', async () => {
    const LINKCARD_AMQP_URL = await createVhost();
    const { start, acceptNew, read, waitForAllCards } = await deploy({
      LINKCARD_AMQP_URL,
      LINKCARD_LEASE_SECONDS: '0.9',
    });
    const broker = await openBroker({ LINKCARD_AMQP_URL });
    const droppedIds: string[] = [];
    const subscriptions = (['fetch.live', 'fetch.bulk', 'render.live', 'render.bulk'] as const).map((queue) =>
      broker.consume(queue, 8, async ({ lease }) => void droppedIds.push(lease.cardId)),
    );
    await start('web');
    await acceptNew(1);
    expect(await waitForAllCards()).toMatchObject([{ status: 'failed', error: { code: 'internal_error' } }]);

    const [{ id }] = await acceptNew(1);
    await waitUntil('the delivery', () => droppedIds.includes(id));
    await Promise.all(subscriptions.map((subscription) => subscription.drain()));
    await broker.close();
    expect((await read(id, '?wait=6')).status).toBe('queued');
  });

  test('a backlog that outlasts the lease causes few duplicate fetches', async () => {
    // Eight at a time, these pages take at least two leases.
    const { site, startAll, api } = await deploy({ LINKCARD_LEASE_SECONDS: '6' }, { delayMs: 200 });
    await startAll();
    const urls = site.newUrls(480);
    const { id } = await (await post(`${api()}/batches`, { urls, layout: 'none' })).json();
    const readDone = async () => {
      const batch = await (await fetch(`${api()}/batches/${id}?wait=5`)).json();
      return batch.status === 'done' && batch;
    };
    expect(await waitUntil('the batch', readDone, 200_000)).toMatchObject({ ready: 480, failed: 0 });
    expect(urls.reduce((sum, url) => sum + site.visits(url), 0)).toBeLessThan(1.25 * urls.length);
  });
});
