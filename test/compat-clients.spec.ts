import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { type SampleSites, startSampleSites } from '#sample-sites';
import { projectRoot } from '../scripts/programs.js';
import { launchChromium } from './support/chromium.ts';
import { type Linkcard, startLinkcard } from './support/linkcard.ts';

const KEY = 'preview-key';
let browser: Browser;
let sites: SampleSites;
let service: Linkcard;
let app: Server;
let appOrigin: string;

beforeAll(async () => {
  const [bundler, entry] = ['node_modules/rolldown/bin/cli.mjs', 'test/support/compat-clients.js'].map((path) =>
    join(projectRoot, path),
  );
  const script = execFileSync(
    process.execPath,
    [bundler, entry, '--platform=browser', '--format=iife', '--log-level=silent'],
    { maxBuffer: 1 << 26 },
  );
  app = createServer((request, response) => {
    if (request.url === '/app.js') response.setHeader('content-type', 'text/javascript; charset=utf-8').end(script);
    else response.setHeader('content-type', 'text/html').end('<div id="root"></div><script src="app.js"></script>');
  });
  await once(app.listen(0, '127.0.0.1'), 'listening');
  appOrigin = `http://127.0.0.1:${(app.address() as AddressInfo).port}`;
  [browser, sites, service] = await Promise.all([
    launchChromium(),
    startSampleSites(),
    startLinkcard('serve', {
      LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8',
      LINKCARD_PREVIEW_KEYS: `app:${KEY}`,
      LINKCARD_CORS_ORIGINS: appOrigin,
    }),
  ]);
}, 600_000);
afterAll(() => Promise.all([browser?.close(), service?.kill(), sites?.close(), app?.close()]));

/** Opens the app on its own origin, and records the loopback origins that it requests. */
async function openApp() {
  const page = await browser.newPage();
  const origins = new Set<string>();
  // @microlink/react requests its own logo from a CDN.
  await page.route(
    ({ hostname }) => hostname !== '127.0.0.1',
    (route) => route.abort(),
  );
  page.on('request', (request) => request.url().includes('//127.') && origins.add(new URL(request.url()).origin));
  await page.goto(appOrigin);
  return { page, origins, storedImage: page.waitForResponse(`${service.url}/v1/images/*.jpg`) };
}

test('@editorjs/link shows and saves a preview, and requests nothing from the linked site', async () => {
  const { page, origins, storedImage } = await openApp();
  const config = { endpoint: `${service.url}/v1/editorjs`, headers: { authorization: `Bearer ${KEY}` } };
  await page.evaluate((config) => (globalThis as any).mountEditor(config), config);
  await page.locator('.link-tool__input').fill(sites.url('fast'));
  await page.keyboard.press('Enter');

  expect((await storedImage).status()).toBe(200);
  const { blocks } = await page.evaluate(() => (globalThis as any).editor.save());
  expect(blocks[0].data).toMatchObject({ link: sites.url('fast'), meta: { title: expect.stringMatching(/\w/) } });
  expect(await page.locator('.link-tool__title').textContent()).toBe(blocks[0].data.meta.title);
  expect([...origins]).toEqual([appOrigin, service.url]);
});

test('@microlink/react shows a preview with its default props', async () => {
  const { page, origins, storedImage } = await openApp();
  const props = { url: sites.url('fast'), endpoint: `${service.url}/v1/microlink`, apiKey: KEY };
  const preview = page.waitForResponse(
    (response) => response.url().startsWith(props.endpoint) && response.request().method() === 'GET',
  );
  await page.evaluate((props) => (globalThis as any).mountMicrolink(props), props);

  const { data } = await (await preview).json();
  expect((await storedImage).url()).toBe(data.image.url);
  expect(await page.locator('.microlink_card__content_title [title]').getAttribute('title')).toBe(data.title);
  expect([...origins]).toEqual([appOrigin, service.url]);
});
