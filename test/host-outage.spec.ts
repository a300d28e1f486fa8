import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterTest, hang, page, site } from '../libs/fetching/test/site.ts';
import { runCli, useTempDirectories } from './support/command.ts';
import { runServerBatch } from './support/server-batch.ts';
import { startLinkcard } from './support/linkcard.ts';

/** Resolves to the error messages of the URLs that failed. */
type BatchRunner = (urls: string[], env: Record<string, string>) => Promise<string[]>;

const createTempDirectory = useTempDirectories();
const SETTINGS = {
  LINKCARD_ALLOW_NETWORKS: '127.0.0.1/32',
  LINKCARD_PAGE_TIMEOUT_SECONDS: '1',
  LINKCARD_STALL_SECONDS: '0.05',
  LINKCARD_HOST_DOWN_SECONDS: '2',
};
const createPaths = (prefix: string, count: number) => Array.from({ length: count }, (_, n) => `/${prefix}/${n}`);

const runInCli: BatchRunner = async (urls, env) => {
  const out = createTempDirectory();
  const flags = ['--out', out, '--layout', 'none', '--javascript', 'never'];
  await runCli(['batch', '-', ...flags], { input: urls.join('\n'), env });
  const manifest = JSON.parse(readFileSync(join(out, 'manifest.json'), 'utf8'));
  return urls.flatMap((url) => manifest[url].error?.message ?? []);
};

const runInServer: BatchRunner = async (urls, env) => {
  const server = await startLinkcard('serve', env);
  afterTest(() => server.kill());
  const cards = await runServerBatch(server.url, { urls, layout: 'none', javascript: 'never' });
  return cards.flatMap(({ error }) => error?.message ?? []);
};

/** These tests mostly wait for timeouts, so both runners go at once. */
function testBothRunners(title: string, check: (runBatch: BatchRunner) => Promise<void>) {
  test(`a batch ${title}`, () => Promise.all([check(runInCli), check(runInServer)]), 120_000);
}

testBothRunners('loses no URL to an outage that ends', async (runBatch) => {
  let closedCount = 0;
  const { url } = await site({
    '*': (response, request) =>
      closedCount >= 40 ? page('Back')(response, request) : response.on('close', () => closedCount++),
  });
  expect(await runBatch(createPaths('page', 200).map(url), SETTINGS)).toEqual([]);
});

testBothRunners('completes healthy paths behind 120 dead ones', async (runBatch) => {
  const { url } = await site({
    '*': (response, request) => request.url.startsWith('/healthy') && page('Healthy')(response, request),
  });
  const urls = [...createPaths('dead', 120), ...createPaths('healthy', 100)].map(url);
  expect(await runBatch(urls, SETTINGS)).toEqual(Array(120).fill(expect.stringContaining('in time')));
});

testBothRunners('on a dead host ends after few connections, and names the unattempted URLs', async (runBatch) => {
  const { url, paths, connections } = await site({ '*': hang });
  const env = { ...SETTINGS, LINKCARD_HOST_DOWN_SECONDS: '0.4' };
  const messages = await runBatch(createPaths('page', 300).map(url), env);
  const notAttempted = messages.filter((message) => message.includes('was not attempted'));
  expect([messages.length, notAttempted.length]).toEqual([300, 300 - new Set(paths()).size]);
  expect(connections()).toBeLessThan(150);
});
