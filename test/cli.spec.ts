import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasExpectedBarcode, startSampleSites } from '#sample-sites';
import { createClient } from '#sdk';
import { version } from '#config';
import { BIN, runCli, startCli, startCommand, useTempDirectories } from './support/command.ts';
import { startLinkcard } from './support/linkcard.ts';

const createTempDirectory = useTempDirectories();
let sites: Awaited<ReturnType<typeof startSampleSites>>;
beforeAll(async () => void (sites = await startSampleSites({})));
afterAll(() => sites.close());

test('makes a card in the format of the file extension', async () => {
  const file = join(createTempDirectory(), 'card.PNG');
  const { code, stdout } = await runCli([sites.url('fast', { id: 7 }), '-o', file, '--json']);
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ status: 'ready', image: { file, width: 1200, height: 630 } });
  expect(readFileSync(file).toString('latin1', 1, 4)).toBe('PNG');
  expect(await hasExpectedBarcode(readFileSync(file), 7)).toBe(true);
});

test('names the file after the URL when there is no -o', async () => {
  const cwd = createTempDirectory();
  const { stdout } = await runCli([sites.url('no-picture'), '--layout', 'Compact'], { cwd });
  expect(stdout).toMatch(/^127-[\d-]+no-picture-[\da-f]{16}\.jpg\n$/);
  expect(readdirSync(cwd)).toEqual([stdout.trim()]);
});

test('a forbidden address exits with 1 and its error code', async () => {
  const { code, stdout, stderr } = await runCli([sites.url('fast'), '--json'], {
    env: { LINKCARD_ALLOW_NETWORKS: '' },
  });
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ status: 'failed', error: { code: 'forbidden_address' } });
  expect(stderr).toMatch(/^linkcard: forbidden_address: .*LINKCARD_ALLOW_NETWORKS.*\n$/);
});

test.each<[string[], string, object]>([
  [['serv'], 'neither a command nor a URL', {}],
  [['127.0.0.1:1', '--theme', 'blue'], '--theme: must be one of light, dark', {}],
  [['127.0.0.1:1', '-o', 'a.png', '--format', 'webp'], 'does not fit', {}],
  [['--theme', 'dark', 'batch', '-', '--out', 'x'], 'Put the options after', {}],
  [['batch', '-'], '--out', {}],
  [['sign', '127.0.0.1:1'], 'LINKCARD_API_KEY: ', {}],
  [['batch', '-', '--out', 'x'], 'contains no http or https URL', {}],
  [['serve'], 'Did you mean LINKCARD_DENY_HOSTS?', { LINKCARD_DENY_HOST: 'a.example' }],
  [['serve'], 'PORT: must be', { PORT: 'eighty' }],
])('%j is rejected in one line', async (args, message, env) => {
  const { code, stderr } = await runCli(args, { cwd: createTempDirectory(), env: { ...env } });
  expect([code, stderr.trimEnd().split('\n')]).toEqual([2, [expect.stringContaining(message)]]);
});

test('prints its version, and help for a command', async () => {
  expect(await runCli(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
  expect(await runCli(['batch', '--help'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/--theme <value> +.*light \(default\)[^]*--strict/s),
  });
});

test('extract prints a preview without terminal control characters', async () => {
  const input = '<meta charset=utf-8><title>Hi \x1b[2J\u009b\u202e there</title><meta property=og:image content=p.png>';
  const { stdout } = await runCli(['extract', '-', '--url', 'http://127.0.0.1:1/a/b'], { input });
  expect(JSON.parse(stdout)).toMatchObject({
    title: expect.stringMatching(/^Hi/),
    image: { url: 'http://127.0.0.1:1/a/p.png' },
  });
  expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
});

test('extract stops at the page size limit', async () => {
  const input = `<title>Early</title><!--${'x'.repeat(2000)}--><meta property=og:title content=Late>`;
  const env = { LINKCARD_MAX_HTML_BYTES: '1024' };
  const { stdout, stderr } = await runCli(['extract', '-', '--url', '127.0.0.1:1'], { input, env });
  expect([JSON.parse(stdout).title, stderr]).toEqual(['Early', expect.stringContaining('LINKCARD_MAX_HTML_BYTES')]);
});

test('render writes a template file with its data, and names unsupported CSS', async () => {
  const cwd = createTempDirectory();
  writeFileSync(join(cwd, 'a.html'), '\uFEFF<p style="cursor: pointer">{{ data.title }}</p>');
  const args = ['render', '--template', 'a.html', '--data', '{"title":"A"}', '--width', '300', '-o', 'a.png', '--json'];
  const { stdout, stderr } = await runCli(args, { cwd, env: { LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '25' } });
  expect(JSON.parse(stdout)).toMatchObject({ url: null, image: { file: 'a.png', width: 300, height: 630 } });
  expect(stderr).toBe('linkcard: The CSS property cursor is not supported.\n');
});

test('a closed standard output causes no error', async () => {
  const { child, ended } = startCli(['extract', '-', '--url', '127.0.0.1:1'], { input: '<title>A</title>' });
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});

test('an old Node version gets a one-line error', async () => {
  const old = join(createTempDirectory(), 'old.cjs');
  writeFileSync(old, "Object.defineProperty(process.versions, 'node', { value: '20.0.0' })");
  const { code, stderr } = await startCommand(process.execPath, ['--require', old, BIN, '--version']).ended;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^linkcard needs Node 24.*\n$/)]);
});

test('lists, blocks and purges on a server', async () => {
  const server = await startLinkcard('serve', {
    LINKCARD_API_KEYS: 'app:app-key',
    LINKCARD_ADMIN_KEYS: 'ops:admin-key',
    LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8',
    LINKCARD_USER_CARDS_PER_MINUTE: '2',
  });
  const run = async (key: string, ...args: string[]) =>
    (await runCli([...args, '--server', server.url], { env: { LINKCARD_API_KEY: key } })).stdout;
  try {
    const client = createClient({ url: server.url, key: 'app-key', user: '김 1' });
    const requestCard = (id: number, user?: string) => client.card(sites.url('fast', { id }), { layout: 'none', user });
    const [first] = [await requestCard(1), await requestCard(2)];
    await expect(requestCard(3)).rejects.toMatchObject({ code: 'rate_limited' });
    const last = await requestCard(3, 'another');
    const { hostname } = new URL(first.url);

    expect(JSON.parse(await run('app-key', 'list', '--limit', '1', '--json')).id).toBe(last.id);
    expect(await run('admin-key', 'list', '--client', 'app', '--status', 'ready')).toContain(`${first.id}  app  ready`);
    expect(JSON.parse(await run('app-key', 'status')).version).toBe(version);
    await run('admin-key', 'block', hostname);
    expect(await run('admin-key', 'block')).toBe(`${hostname}  ops\n`);
    await run('admin-key', 'unblock', hostname);
    expect((await client.getCard(first.id)).status).toBe('ready');
    expect(await run('admin-key', 'purge', hostname)).toMatch(/^Deleted [1-3] cards/);
    await expect(client.getCard(first.id)).rejects.toMatchObject({ code: 'not_found' });
  } finally {
    await server.stop();
  }
}, 120_000);
