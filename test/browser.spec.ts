import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import sharp from 'sharp';
import { listChromiumProcesses } from '../libs/browser/test/browser.ts';
import { createShell, type Site, startSite } from '../libs/browser/test/site.ts';
import { projectRoot } from '../scripts/programs.js';
import { runCli, startCommand, useTempDirectories } from './support/command.ts';
import { post } from './support/deployment.ts';
import { type Command, type Linkcard, startLinkcard } from './support/linkcard.ts';
import { createDatabase, createVhost } from './support/shared-servers.ts';
import { waitUntil } from './support/wait-until.ts';

jest.setTimeout(180_000);

const SETTINGS = { LINKCARD_ALLOW_NETWORKS: '127.0.0.1', LINKCARD_BROWSER_TIMEOUT_SECONDS: '25' };
const createDirectory = useTempDirectories();
let site: Site;
let app: string;

beforeAll(async () => {
  site = await startSite();
  const homeTags = '<title>Acme</title><meta property="og:title" content="Plan your trips">';
  app = site.add(createShell(`show('Route ' + location.hash)`).replace('<title>App</title>', homeTags));
});
afterAll(() => site.close());

describe('without a server', () => {
  const env = SETTINGS;

  test('a batch gives each hash route its card, also behind a redirect', async () => {
    const shortLink = site.add((_, response) => response.writeHead(302, { location: `${app}#/c` }).end());
    const cwd = createDirectory();
    const input = [`${app}#/a`, `${app}#!/b`, shortLink].join('\n');
    expect(await runCli(['batch', '-', '--out', '.'], { cwd, env, input })).toMatchObject({ code: 0 });
    const manifest = readFileSync(join(cwd, 'manifest.json'), 'utf8');
    expect(manifest.match(/(?<="title": ?")[^"]+/g)!.sort()).toEqual(['Route #!/b', 'Route #/a', 'Route #/c']);
  });

  test('the command takes a screenshot, and uses only the HTML with --javascript never', async () => {
    const [screenshot, never] = await Promise.all([
      runCli([app, '--layout=screenshot', '--width=390', '--height=844', '--format=webp', '-o', '-'], { env }),
      runCli([`${app}#/a`, '--json', '--javascript=never'], { env }),
    ]);
    expect(screenshot.stderr).toBe('');
    expect(await sharp(screenshot.bytes).metadata()).toMatchObject({ width: 390, height: 844, format: 'webp' });
    expect(JSON.parse(never.stdout).preview.title).toBe('Plan your trips');
  });

  test('a program that uses the library exits without close(), and leaves no profile directory', async () => {
    const code = `import { preview } from '${projectRoot}/dist/index.js';
      import { execSync } from 'node:child_process';
      console.log((await preview('${app}#/a')).title);
      console.log(String(execSync('cat /proc/$(cut -d" " -f1 /proc/' + process.pid + '/task/' + process.pid + '/children)/cmdline')));`;
    const options = { env: { ...env, LINKCARD_BROWSER_IDLE_SECONDS: '3600' } };
    const { stdout, code: exitCode } = await startCommand(
      process.execPath,
      ['--input-type=module', '-e', code],
      options,
    ).ended;
    expect([exitCode, stdout.split('\n')[0]]).toEqual([0, 'Route #/a']);
    const profileDirectory = /--user-data-dir=([^\0]+)/.exec(stdout)![1];
    await waitUntil('the profile to be deleted', () => !existsSync(profileDirectory));
  });
});

describe('the service', () => {
  const services: Linkcard[] = [];
  afterEach(() => Promise.all(services.splice(0).map((service) => service.kill())));

  async function start(command: Command, env = {}) {
    const service = await startLinkcard(command, { ...SETTINGS, ...env });
    services.push(service);
    return service;
  }
  const createCard = async ({ url }: Linkcard, body: object) => (await post(`${url}/v1/cards?wait=30`, body)).json();

  test("without Chromium it says once how to install it, keeps the HTML's preview, and fails a screenshot", async () => {
    // startProgram needs cat.
    const PATH = createDirectory();
    symlinkSync('/bin/cat', join(PATH, 'cat'));
    const service = await start('serve', { PATH });
    const error = { code: 'browser_unavailable', message: expect.stringContaining('apt install') };
    expect(await createCard(service, { url: `${app}#/a` })).toMatchObject({
      status: 'ready',
      preview: { title: 'Plan your trips' },
      browserError: error,
    });
    expect(await createCard(service, { url: app, layout: 'screenshot' })).toMatchObject({ status: 'failed', error });
    expect(service.logs().filter(({ msg }) => msg.includes('apt install'))).toHaveLength(1);
  });

  test('as separate services, the browser is optional, delays no static card, and drains', async () => {
    const [LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL] = await Promise.all([createVhost(), createDatabase()]);
    const env = { LINKCARD_AMQP_URL, LINKCARD_BROWSER_CONCURRENCY: '1', LINKCARD_METRICS_PORT: '0' };
    const [web] = await Promise.all([
      start('web', { ...env, LINKCARD_DATABASE_URL }),
      start('fetcher', env),
      start('renderer', env),
    ]);
    expect((await createCard(web, { url: `${app}#/absent` })).browserError.message).toContain('linkcard browser');

    const browser = await start('browser', env);
    const url = `${app}#/a`;
    expect(await createCard(web, { url })).toMatchObject({ preview: { title: 'Route #/a' }, browserError: null });
    expect((await createCard(web, { url, javascript: 'never' })).preview.title).toBe('Plan your trips');
    const screenshot = await fetch(
      `${web.url}/v1/render?${new URLSearchParams({ url, layout: 'screenshot', height: '500' })}`,
    );
    expect(await sharp(await screenshot.bytes()).metadata()).toMatchObject({ width: 1280, height: 500 });

    const gate = Promise.withResolvers<() => void>();
    const api = site.add((_, response) => gate.resolve(() => response.end()));
    const slowCard = createCard(web, { url: site.add(createShell(`fetch('${api}').then(() => show('Slow'))`)) });
    const respond = await gate.promise;
    expect(await createCard(web, { url: site.add('<title>Static page</title>') })).toMatchObject({ status: 'ready' });
    expect(await (await fetch(browser.metricsUrl!)).text()).toContain('linkcard_worker_in_flight{stage="browse"} 1');

    const groups = listChromiumProcesses(browser.pid).map(({ group }) => group);
    const exit = browser.stop();
    await waitUntil('the drain', () => browser.output().includes('draining'));
    respond();
    expect([await exit, (await slowCard).preview.title]).toEqual([0, 'Slow']);
    expect([groups.length > 0, listChromiumProcesses(0, groups)]).toEqual([true, []]);
  });
});
