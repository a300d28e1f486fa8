import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { CRASH_SETTINGS } from '../support/crash-settings.ts';
import { createDeployment, type Deployment } from '../support/deployment.ts';
import { createDatabase, createVhost } from '../support/shared-servers.ts';
import { waitUntil } from '../support/wait-until.ts';

jest.setTimeout(300_000);

const SETTINGS = { ...CRASH_SETTINGS, LINKCARD_LEASE_SECONDS: '1000', LINKCARD_AMQP_TIMEOUT_SECONDS: '60' };
const directory = mkdtempSync(join(tmpdir(), 'linkcard-poison-'));
let deployment: Deployment;

afterEach(() => deployment.close());
afterAll(() => rmSync(directory, { recursive: true, force: true }));

async function expectOnlyFailure(id: string) {
  const cards = await deployment.waitForAllCards();
  expect(cards.map(({ status, error }) => error?.code ?? status)).toEqual(
    cards.map((card) => (card.id === id ? 'internal_error' : 'ready')),
  );
  expect(await (await fetch(`${deployment.api()}/cards?error=internal_error`)).text()).toContain(id);
}

test('a page that kills its fetcher fails alone, and the next fetcher keeps running', async () => {
  const [LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL] = await Promise.all([createVhost(), createDatabase()]);
  deployment = await createDeployment({ ...SETTINGS, LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL });
  await deployment.startAll();
  await deployment.putInFlight(3);
  const { id } = await deployment.accept(deployment.site.newUrls(1, 'kills-fetcher')[0]);
  expect(await deployment.latest.fetcher.exited).toBe('SIGKILL');
  deployment.site.release();
  const next = await deployment.start('fetcher');
  await expectOnlyFailure(id);
  expect(await next.stop()).toBe(0);
});

test('8 freezing pages among 2 healthy ones are isolated after a kill -9, although their leases end', async () => {
  const [LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL] = await Promise.all([createVhost(), createDatabase()]);
  const timeouts = { LINKCARD_LEASE_SECONDS: '12', LINKCARD_QUARANTINE_TIMEOUT_SECONDS: '1.5' };
  const servers = { LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL, LINKCARD_HOST_CONCURRENCY: '10' };
  deployment = await createDeployment({ ...SETTINGS, ...servers, ...timeouts });
  const { site, latest } = deployment;
  await deployment.startAll();
  site.hold();
  const urls = [...site.newUrls(1), ...site.newUrls(8, 'freezes-fetcher'), ...site.newUrls(1)];
  for (const url of urls) await deployment.accept(url, { layout: 'none' });
  await waitUntil('the fetches to start', () => urls.every(site.visits));
  await latest.fetcher.kill();
  site.release();
  await deployment.start('fetcher');
  const outcomes = (await deployment.waitForAllCards()).map(({ status, error }) => error?.code ?? status);
  expect(outcomes).toEqual(['ready', ...Array(8).fill('internal_error'), 'ready']);
  expect(latest.fetcher.logs().filter(({ msg }) => msg.includes('failed alone')).length).toBeGreaterThanOrEqual(8);
});

test('in one process, a page that freezes the fetcher thread fails alone, and the service keeps running', async () => {
  const timeouts = { LINKCARD_PAGE_TIMEOUT_SECONDS: '5', LINKCARD_PICTURE_TIMEOUT_SECONDS: '0.5' };
  const limits = { LINKCARD_LEASE_SECONDS: '6', LINKCARD_QUARANTINE_TIMEOUT_SECONDS: '2' };
  deployment = await createDeployment({ ...SETTINGS, ...timeouts, ...limits });
  const service = await deployment.start('serve');
  const { id } = await deployment.accept(deployment.site.newUrls(1, 'freezes-fetcher')[0], { layout: 'none' });
  await waitUntil('the replacement', () => service.output().includes('is replaced'));
  await deployment.accept(deployment.site.newUrls(1)[0], { layout: 'none' });
  await expectOnlyFailure(id);
  expect(await service.stop()).toBe(0);
});

test('in one process, a page that kills it fails alone after the restart', async () => {
  deployment = await createDeployment({ ...SETTINGS, LINKCARD_DATA_DIR: directory });
  await deployment.start('serve');
  await deployment.waitForWorkers();
  const [crashUrl] = deployment.site.newUrls(1, 'kills-renderer');
  await deployment.putInFlight(2);
  const { id } = await deployment.accept(crashUrl);
  deployment.site.release();
  expect(await deployment.latest.serve.exited).toBe('SIGKILL');
  const next = await deployment.start('serve');
  await expectOnlyFailure(id);
  expect(await next.stop()).toBe(0);
});
