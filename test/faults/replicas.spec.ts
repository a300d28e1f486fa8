import { jest } from '@jest/globals';
import { createDeployment, type Deployment, post } from '../support/deployment.ts';
import type { Linkcard } from '../support/linkcard.ts';
import { createDatabase, createVhost } from '../support/shared-servers.ts';
import { waitUntil } from '../support/wait-until.ts';

jest.setTimeout(300_000);

let deployment: Deployment;
let replicas: Linkcard[];

beforeAll(async () => {
  const [LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL] = await Promise.all([createVhost(), createDatabase()]);
  deployment = await createDeployment({ LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL, LINKCARD_LEASE_SECONDS: '1000' });
  // Nothing listens on this port, so the first replica stores no result and depends on notifications.
  const envs = [{ LINKCARD_AMQP_URL: 'amqp://127.0.0.1:1' }, {}, {}];
  replicas = await Promise.all(envs.map((env) => deployment.start('web', env)));
  await Promise.all([deployment.start('fetcher'), deployment.start('renderer')]);
});
afterAll(() => deployment.close());

test('replicas that start together migrate an empty database without an error', () => {
  const errorLines = replicas
    .flatMap(({ logs }) => logs())
    .filter(({ level, msg }) => level === 'error' || /waiting for the database/.test(msg));
  expect(errorLines).toEqual([]);
});

test('a waiter is woken by a result that another replica stored', async () => {
  const { id } = await (await post(`${replicas[0].url}/v1/cards`, { url: holdNewUrl() })).json();
  const waiter = fetch(`${replicas[0].url}/v1/cards/${id}?wait=30`);
  await waitUntil('the fetch', () => deployment.site.requests.length > 0);
  deployment.site.release();
  expect(await (await waiter).json()).toMatchObject({ id, status: 'ready' });
});

test('callers of one cold URL on all replicas share one card and one fetch', async () => {
  const url = holdNewUrl();
  const responses = [...replicas.slice(1), ...replicas.slice(1)].map((web) => post(`${web.url}/v1/cards`, { url }));
  const cards = await Promise.all((await Promise.all(responses)).map((response) => response.json()));
  deployment.site.release();
  expect(new Set(cards.map(({ id }) => id)).size).toBe(1);
  await waitUntil(
    'the card',
    async () => (await fetch(`${replicas[1].url}/v1/cards/${cards[0].id}?wait=5`)).status === 200,
  );
  expect(deployment.site.visits(url)).toBe(1);
});

test('a card that one replica deleted is gone from the others, with its image', async () => {
  const url = deployment.site.newUrls(1)[0];
  const card = await waitUntil('the card', async () => {
    const response = await post(`${replicas[1].url}/v1/cards?wait=5`, { url });
    return response.status === 200 && response.json();
  });
  const getStatuses = async () => {
    const paths = [`/v1/cards/${card.id}`, card.image.url];
    const responses = replicas.flatMap((web) => paths.map((path) => fetch(web.url + path, { method: 'HEAD' })));
    return [...new Set((await Promise.all(responses)).map(({ status }) => status))].join();
  };
  expect(await getStatuses()).toBe('200');
  expect((await fetch(`${replicas[2].url}/v1/cards/${card.id}`, { method: 'DELETE' })).ok).toBe(true);
  await waitUntil('every replica to forget it', async () => (await getStatuses()) === '404');
});

test('replicas that dispatch one batch fetch each page once', async () => {
  const urls = deployment.site.newUrls(100);
  const { id } = await (await post(`${replicas[0].url}/v1/batches`, { urls, layout: 'none' })).json();
  await waitUntil(
    'the batch',
    async () => (await (await fetch(`${replicas[1].url}/v1/batches/${id}?wait=5`)).json()).ready === 100,
  );
  expect(urls.map(deployment.site.visits)).toEqual(urls.map(() => 1));
});

function holdNewUrl() {
  deployment.site.hold();
  return deployment.site.newUrls(1)[0];
}
