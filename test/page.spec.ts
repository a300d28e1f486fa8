import { execSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { type SampleSites, startSampleSites } from '#sample-sites';
import { createClient } from '../libs/sdk/src/client.ts';
import { launchChromium } from './support/chromium.ts';
import { type Linkcard, startLinkcard } from './support/linkcard.ts';
import { startPageSite, UNSAFE_TITLE } from './support/page-site.ts';
import { createDatabase, createVhost } from './support/shared-servers.ts';
import { waitUntil } from './support/wait-until.ts';

const TIMEOUT_MS = 180_000;
const AXE_SOURCE = readFileSync('node_modules/axe-core/axe.min.js', 'utf8');
const ADMIN_KEY = 'the-admin-key';
/** Each test is a client of its own, so that it starts with an empty history. */
const CLIENT_KEYS = Array.from({ length: 30 }, (_, index) => `a+key/for=client-${index}`);
const SETTINGS = {
  LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8',
  LINKCARD_API_KEYS: CLIENT_KEYS.map((secret, index) => `client-${index}:${secret}`).join(),
  LINKCARD_ADMIN_KEYS: `root:${ADMIN_KEY}`,
  LINKCARD_PAGE_TIMEOUT_SECONDS: '120',
  LINKCARD_LEASE_SECONDS: '600',
};

const dataDirectory = mkdtempSync(join(tmpdir(), 'linkcard-page-'));
let browser: Browser;
let sites: SampleSites;
let site: Awaited<ReturnType<typeof startPageSite>>;
let service: Linkcard;
let consoleErrors: string[];
let clientIndex = -1;
let key: string;

const startService = (PORT = '0') => startLinkcard('serve', { ...SETTINGS, PORT, LINKCARD_DATA_DIR: dataDirectory });
const getClient = () => createClient({ url: service.url, key });

beforeAll(async () => {
  [browser, sites, site, service] = await Promise.all([
    launchChromium(),
    startSampleSites(),
    startPageSite(),
    startService(),
  ]);
}, 600_000);
afterAll(async () => {
  await Promise.all([browser?.close(), service?.kill(), sites?.close(), site?.close()]);
  rmSync(dataDirectory, { recursive: true });
});
beforeEach(() => {
  key = CLIENT_KEYS[++clientIndex];
  consoleErrors = [];
});
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  expect(consoleErrors).toEqual([]);
});

const pageTest = (name: string, run: () => Promise<void>) => test(name, run, TIMEOUT_MS);

/** Any script error, Content Security Policy violation or request to another origin fails the test. */
async function open(fragment = `#key=${key}`, options: BrowserContextOptions = {}, origin = service.url) {
  const permissions = ['clipboard-read', 'clipboard-write'];
  const context = await browser.newContext({ locale: 'en-US', reducedMotion: 'reduce', permissions, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(90_000);
  page.on('pageerror', (error) => consoleErrors.push(error.message));
  page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && consoleErrors.push(line.text()));
  page.on('request', (request) => new URL(request.url()).origin !== origin && consoleErrors.push(request.url()));
  const response = await page.goto(`${origin}/${fragment}`);
  expect(response!.headers()['content-security-policy']).toMatch(/^default-src 'none'(?!.*unsafe)/);
  return page;
}

const getButton = (scope: Page | Locator, name: string) => scope.getByRole('button', { name, exact: true });
const getField = (scope: Page | Locator, label: string) =>
  scope.getByLabel(label, { exact: true }).filter({ visible: true });
const goTo = (page: Page, view: string) => page.locator('nav').getByText(view, { exact: true }).click();
const waitForText = (scope: Page | Locator, text: string | RegExp) =>
  scope.getByText(text).filter({ visible: true }).first().waitFor();
const waitForCount = (locator: Locator, count: number) =>
  waitUntil(`${count} of ${locator}`, async () => (await locator.count()) === count);

async function paste(page: Page, ...urls: string[]) {
  await page.locator('textarea.links').fill(urls.join('\r\n'));
  await page.keyboard.press('Enter');
}

async function enterKey(page: Page, text: string) {
  await page.locator('dialog input').fill(text);
  await page.keyboard.press('Enter');
}

const waitForImage = (page: Page, height: number, selector = '.current img') =>
  page.waitForFunction(
    ([query, expected]) => document.querySelector<HTMLImageElement>(query)?.naturalHeight === expected,
    [selector, height] as const,
  );

async function copy(page: Page, label: string, scope: Page | Locator = page) {
  await page.evaluate(() => navigator.clipboard.writeText(''));
  await getButton(scope, label).first().click();
  return waitUntil('the copy', () => page.evaluate(() => navigator.clipboard.readText()));
}

const runCommand = (command: string) =>
  JSON.parse(execSync(command, { env: { PATH: process.env.PATH, LINKCARD_API_KEY: key }, stdio: 'pipe' }).toString());

/** Runs axe-core in light at 1280 pixels and in dark at 375, where nothing may overflow. */
async function expectAccessible(page: Page) {
  await page.evaluate(AXE_SOURCE);
  for (const [colorScheme, width] of [
    ['dark', 375],
    ['light', 1280],
  ] as const) {
    await Promise.all([page.emulateMedia({ colorScheme }), page.setViewportSize({ width, height: 800 })]);
    const { violations } = await page.evaluate<any>(`axe.run({ preload: false, resultTypes: ['violations'] })`);
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
  }
}

async function openOperation(page: Page, method: string, path: string) {
  const panel = page.locator('.operations > details', {
    has: page.locator('summary', { hasText: new RegExp(`^${method} ${path} `) }),
  });
  await panel.locator('summary').first().click();
  return panel;
}

describe('cards', () => {
  pageTest('a card is ready while 20 earlier dead URLs are pending', async () => {
    const page = await open();
    expect(page.url()).not.toContain('key');
    const hosts = await Promise.all(Array.from({ length: 20 }, (_, index) => sites.openHost(index)));
    await paste(page, ...hosts.map((origin) => `${origin}/dead`), '', 'ftp://nowhere', sites.url('fast', { id: 1 }));
    await waitForText(page, '1 ready, 1 failed, 20 waiting');
    await page.locator('.tile[data-status=ready]').scrollIntoViewIfNeeded();
    await waitForImage(page, 630);
    expect(await page.locator('.tile[data-status=failed]').innerText()).toContain('must start with http');
    expect(await page.locator('.waterfall').innerText()).toMatch(/Queue.*Page.*Image.*Rendering.*Total/s);

    await goTo(page, 'Status');
    for (const text of ['With workers 20', 'fetcher 1', 'browser 1', /^p99 \d/]) await waitForText(page, text);
  });

  pageTest('the keyboard changes render options, refreshes and downloads a card', async () => {
    const page = await open();
    await page.locator('textarea:focus').waitFor();
    await page.keyboard.type(sites.url('fast', { id: 2 }));
    await page.keyboard.press('Enter');
    await waitForImage(page, 630);
    await page.keyboard.press('Tab');
    await page.keyboard.press('ArrowRight');
    await waitForImage(page, 300);

    const tile = page.locator('.current .tile');
    await tile.and(page.locator('[data-state=ready]')).waitFor();
    await Promise.all([page.waitForResponse(/v1\/cards$/), getButton(tile, 'Refresh').press('Enter')]);
    await waitUntil('the refresh', () => sites.hits('fast', 2) === 2);
    await tile.and(page.locator('[data-state=ready]')).waitFor();
    expect(await page.locator(':focus').innerText()).toBe('Refresh');

    await page.locator('.history .tile').waitFor();
    const names = [];
    for (const link of await page.getByText('Download').all()) {
      const [download] = await Promise.all([page.waitForEvent('download'), link.press('Enter')]);
      names.push(download.suggestedFilename());
      expect(readFileSync(await download.path()).subarray(0, 2)).toEqual(Buffer.from([0xff, 0xd8]));
    }
    expect([...new Set(names)]).toEqual(Array(2).fill(expect.stringMatching(/^127-0-0-1-fast-2-\w{8}\.jpg$/)));
  });

  pageTest("a page's text is escaped in the DOM and in copied snippets", async () => {
    const url = `${site.origin}/unsafe/it's$(exit)`;
    const page = await open();
    await paste(page, url);
    await waitForImage(page, 630);
    expect(await copy(page, 'Copy as HTML')).toContain(`alt="a &quot;b&quot; [c](d) ' &amp; e"`);
    expect(await copy(page, 'Copy as Markdown')).toMatch(
      /^\[!\[a "b" \\\[c\\\]\(d\) ' \\& e\]\(http.*\.jpg\)\]\(.*%28exit%29\)$/,
    );
    const command = await copy(page, 'Copy as curl');
    expect(command).not.toContain(key);
    expect(runCommand(command)).toMatchObject({ url, preview: { title: UNSAFE_TITLE } });
  });

  pageTest('the tiles follow the text box, with one tile for each page', async () => {
    const [a, b, c] = ['a', 'b', 'c'].map((name) => `${site.origin}/page/${name}`);
    const page = await open();
    const addresses = page.locator('.current .address');
    await paste(page, a);
    await page.keyboard.type(`${b};${a.replace('http', 'HTTP')}?utm_source=x my note`);
    await page.keyboard.press('Enter');
    await waitForText(page, '2 ready, 0 failed, 0 waiting');
    expect(await addresses.allInnerTexts()).toEqual([a, b]);

    await page.locator('textarea').fill(c);
    await page.getByLabel('Compact').check();
    await waitForImage(page, 300);
    expect(await addresses.allInnerTexts()).toEqual([c]);
  });

  pageTest('each control sets its option', async () => {
    const page = await open();
    await page.locator('textarea').fill('ftp://rejected');
    const getBody = async (change: () => Promise<unknown>) => {
      const isCreation = (request) => request.method() === 'POST';
      return (await Promise.all([page.waitForRequest(isCreation), change()]))[0].postDataJSON();
    };
    await getField(page, 'Language').fill('ja');
    expect(await getBody(() => page.keyboard.press('Tab'))).toMatchObject({ language: 'ja' });
    expect(await getBody(() => getField(page, 'Accent color').selectOption('custom'))).toMatchObject({
      accentColor: '#2563eb',
    });
    expect(await getBody(() => getField(page, 'Color').fill('#ff8800'))).toMatchObject({ accentColor: '#ff8800' });
    expect(await getBody(() => getField(page, 'JavaScript').selectOption('never'))).toMatchObject({
      javascript: 'never',
    });
    expect(await getBody(() => page.getByLabel('Screenshot').check())).not.toHaveProperty('accentColor');
    await getField(page, 'Width').fill('400');
    expect(await getBody(() => page.keyboard.press('Tab'))).toMatchObject({ layout: 'screenshot', width: 400 });
    await getBody(() => page.getByLabel('Picture').check());
    expect(await getBody(() => getField(page, 'Fit').selectOption('cover'))).toMatchObject({
      fit: 'cover',
      width: 400,
    });
  });

  pageTest('a tile has one state, with its cause', async () => {
    const longUrls = ['one', 'two'].map((name) => `${site.origin}/gone/${'long/'.repeat(60)}${name}`);
    const page = await open();
    const getTile = (state: string) => page.locator(`.current [data-state=${state}]`);
    await paste(page, ...['missing-image', 'busy', 'once'].map((name) => `${site.origin}/${name}`), ...longUrls);
    await waitForText(page, '2 ready, 2 failed, 1 waiting');
    expect(await getTile('imageFailed').innerText()).toMatch(/Image failed.*status 404/s);
    expect(await getTile('retrying').innerText()).toMatch(/status 429.*Next attempt at \d.*in 5 minutes/s);
    expect(await getTile('failed').locator('.address').allInnerTexts()).toEqual([
      expect.stringMatching(/one$/),
      expect.stringMatching(/two$/),
    ]);

    await getButton(getTile('ready'), 'Refresh').click();
    expect(await getTile('refreshFailed').innerText()).toMatch(/^Refresh failed(?!.*Ready).*earlier card.*status 500/s);
    expect(await getTile('refreshFailed').locator('img').count()).toBe(1);
    await expectAccessible(page);

    await paste(page, `${site.origin}/missing-image`);
    await page.getByLabel('Picture').check();
    await waitForText(getTile('imageFailed'), /^Picture/);
    expect(await getTile('imageFailed').innerText()).not.toContain('no image');
  });

  pageTest('a restart and a reload lose no link, option or waiting card', async () => {
    const [ready, waiting, unsent] = [
      sites.url('fast', { id: 4 }),
      `${site.origin}/busy/2`,
      `${site.origin}/page/unsent`,
    ];
    const page = await open();
    await page.getByLabel('Compact').check();
    await paste(page, ready, waiting);
    await waitForImage(page, 300);
    await waitForText(page, 'Next attempt');

    await service.kill();
    const tile = page.locator('.current .tile').first();
    await getButton(tile, 'Refresh').click();
    await waitForText(tile, 'Waiting for the service');
    await waitForText(page, 'The service does not respond');
    await tile.locator('img').dispatchEvent('error');
    await paste(page, ready, waiting, unsent);
    expect(await page.locator('[data-status=failed]').count()).toBe(0);

    service = await startService(new URL(service.url).port);
    await waitForText(page, '2 ready, 0 failed, 1 waiting');
    await waitForImage(page, 300);
    expect(sites.hits('fast', 4)).toBe(2);
    expect(await page.getByText('does not respond').count()).toBe(0);

    await page.locator('textarea').pressSequentially('a draft');
    await page.reload();
    await waitForText(page, '2 ready, 0 failed, 1 waiting');
    await waitForText(page, 'Next attempt');
    expect(await page.locator('textarea').inputValue()).toBe([ready, waiting, unsent, 'a draft'].join('\n'));
    expect(await page.getByLabel('Compact').isChecked()).toBe(true);
  });

  pageTest('the history lists, filters and searches 2,000 cards', async () => {
    const client = getClient();
    const urls = Array.from({ length: 1998 }, (_, index) => `${site.origin}/page/number-${index}-of-many`);
    await client.getBatch((await client.createBatch(urls, { layout: 'none' })).id, { wait: Infinity });
    await client.card(`${site.origin}/gone`);
    await client.card(sites.url('fast', { id: 5 }), { layout: 'picture', width: 100 });
    const page = await open();
    const tiles = page.locator('.history .tile');
    await waitUntil('every page', async () => {
      await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
      return (await tiles.count()) === 2000;
    });
    const addresses = await tiles.locator('.address').allTextContents();
    expect([new Set(addresses).size, ...addresses.slice(0, 2)]).toEqual([
      2000,
      sites.url('fast', { id: 5 }),
      `${site.origin}/gone`,
    ]);

    await page.locator('input[type=search]').fill('NUMBER-1234-');
    await waitForCount(tiles, 1);
    await page.locator('input[type=search]').fill('');
    await getField(page, 'Status').selectOption('failed');
    await waitForText(tiles, 'status 404');
    await waitForCount(tiles, 1);
    await getField(page, 'Status').selectOption('');
    await getButton(tiles.filter({ hasText: '/fast/5' }), 'Refresh').click();
    await waitUntil('the refresh', () => sites.hits('fast', 5) === 2);
    expect((await client.listCards({ q: '/fast/5' })).items).toHaveLength(1);
  });
});

describe('keys', () => {
  pageTest('20 links prompt once, and the dialog can be canceled and opened again', async () => {
    const page = await open('');
    await paste(page, ...Array.from({ length: 20 }, (_, index) => `${site.origin}/gone/${index}`));
    await expectAccessible(page);
    await getButton(page, 'Cancel').click();
    await waitForCount(page.getByText('Needs a key', { exact: true }), 20);
    await goTo(page, 'Status');
    expect(await page.locator('dialog').count()).toBe(0);
    await getButton(page, 'Enter a key').click();
    await enterKey(page, key);
    await waitForText(page, 'Live');
    await goTo(page, 'Cards');
    await waitForText(page, '0 ready, 20 failed, 0 waiting');
  });

  pageTest('a wrong key replaces nothing, and forgetting a key clears every view', async () => {
    const page = await open();
    await paste(page, `${site.origin}/page/private`);
    await waitForImage(page, 630);
    for (const wrongKey of ['wrong', encodeURIComponent('열쇠')]) {
      await page.goto(`${service.url}/#key=${wrongKey}`);
      await waitForText(page, 'That key was refused.');
      await getButton(page, 'Cancel').click();
      await waitForCount(page.locator('dialog'), 0);
    }
    await page.reload();
    await waitForImage(page, 630);
    await goTo(page, 'Status');
    await waitForText(page, 'Live');
    await goTo(page, 'API');
    await getButton(await openOperation(page, 'GET', '/v1/cards'), 'Send').click();
    await waitForText(page, 'page/private');

    await getButton(page, 'Forget key').click();
    await getButton(page, 'Key').click();
    await enterKey(page, 'wrong');
    await waitForText(page, 'That key was refused.');
    expect(await page.locator('.tile, .figures, .response').count()).toBe(0);
    expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toMatch(/private|client-/);
  });
});

pageTest('the inspector explains each field and image, and stores nothing', async () => {
  const page = await open(`#inspector&key=${key}`);
  await getField(page, 'Link').fill(`${site.origin}/redirect`);
  await page.keyboard.press('Enter');
  await waitForImage(page, 630, 'img.rendered');
  expect(await page.locator('.fields').innerText()).toMatch(
    /title\s+Many candidates\s+<title>.*meta description.*photo\.jpg.*og:image.*Not loaded/s,
  );
  expect(await page.locator('ol.list li').allInnerTexts()).toEqual(
    [
      /^Failed.*missing\.jpg.*status 404/s,
      /^Blank.*300 × 300/s,
      /^Used.*photo\.jpg/s,
      /^Not needed/,
      /^Not an image/,
    ].map(expect.stringMatching),
  );
  expect(await page.locator('.redirects li').allInnerTexts()).toEqual([
    `${site.origin}/redirect`,
    `${site.origin}/candidates`,
  ]);
  await expectAccessible(page);
  const client = getClient();
  expect((await client.listCards()).items).toEqual([]);
  expect(await client.inspect(`${site.origin}/gone`)).toMatchObject({ error: { code: 'http_error' }, preview: null });

  await goTo(page, 'Cards');
  await paste(page, `${site.origin}/missing-image`);
  await page.getByRole('link', { name: 'Inspect', exact: true }).click();
  await waitForText(page.locator('.fields'), 'A missing image');
});

pageTest('the template editor previews, marks errors, keeps drafts and signs a link', async () => {
  const page = await open(`#templates&key=${key}`);
  const source = getField(page, 'HTML and CSS');
  await waitForImage(page, 630, '.preview img');
  for (const [html, line] of [
    ['<p>\n{% if %}', 2],
    ['<p>\n\n{{ data.missing }}</p>', 3],
  ] as const) {
    await source.fill(html);
    await getButton(page, `Go to line ${line}`).click();
  }
  expect(await page.evaluate(() => getSelection()!.toString())).toBe('{{ data.missing }}</p>');
  await expectAccessible(page);

  const html =
    '<style>h1 { colour: red }</style><img src="asset:card.jpg"><h1>{{ data.title }} {{ preview.title }}</h1>';
  await source.fill(html);
  await getField(page, 'Page URL (optional)').fill(`${site.origin}/candidates`);
  await getField(page, 'Height').fill('200');
  await getField(page, 'Upload a file').setInputFiles('docs/gallery/card.jpg');
  await waitForText(page.locator('.list'), 'asset:card.jpg');
  await getField(page, 'Template').selectOption('release');
  await waitForText(page, 'signature=');
  await page.reload();
  await getField(page, 'Template').selectOption('');
  await waitForImage(page, 200, '.preview img');
  await waitForText(page, 'colour is not supported');
  const client = getClient();
  expect((await client.listCards()).items).toEqual([]);
  await expect(client.previewTemplate({ html: '{{ data.a }}' })).rejects.toMatchObject({
    code: 'template_error',
    status: 422,
  });

  await getField(page, 'Name').fill('mine');
  await getButton(page, 'Save').click();
  const link = await copy(page, 'Copy link');
  const { status, headers } = await fetch(link);
  expect([status, headers.get('content-type'), headers.get('linkcard-error')]).toEqual([200, 'image/jpeg', null]);
  expect(await client.getTemplate('mine')).toMatchObject({ html, height: 200 });
});

pageTest('administration counts the cards before it blocks or purges a host', async () => {
  const origin = await sites.openHost(30);
  const { hostname } = new URL(origin);
  await Promise.all([1, 2].map((id) => getClient().card(`${origin}/fast/${id}`, { layout: 'none' })));
  const admin = createClient({ url: service.url, key: ADMIN_KEY }).admin;
  const page = await open(`#admin&key=${key}`);
  await getButton(page, 'Enter a key').click();
  await enterKey(page, ADMIN_KEY);
  await page.getByRole('row', { name: `client-${clientIndex} 2 0` }).waitFor();
  await getField(page, 'Host').fill(hostname);
  const confirm = async (label: string, text: string) => {
    await waitForText(page.locator('dialog'), text);
    await getButton(page.locator('dialog'), label).click();
  };

  await getButton(page, 'Block…').click();
  await confirm('Block', 'This hides 2 cards');
  await getButton(page, `Unblock: ${hostname}`).waitFor();
  await expectAccessible(page);
  await getButton(page, `Unblock: ${hostname}`).click();
  await confirm('Unblock', '2 cards');
  await waitForText(page, 'No host is blocked.');
  await getButton(page, 'Purge…').click();
  await confirm('Cancel', 'This deletes 2 cards');
  expect(await admin.getHostUsage(hostname)).toMatchObject({ cards: 2 });
  await getButton(page, 'Purge…').click();
  await confirm('Purge', 'This deletes 2 cards');
  await waitForText(page, `Deleted 2 cards of ${hostname}.`);
  await goTo(page, 'Cards');
  await waitForText(page, 'No cards are stored yet.');
});

describe('the API view', () => {
  // The examples name a real host, so each test replaces it before it sends.
  pageTest('runs examples, also as curl, and shows headers and a busy state', async () => {
    const page = await open(`#api&key=${key}`);
    const creation = await openOperation(page, 'POST', '/v1/cards');
    const example = JSON.parse(await getField(creation, 'Body').inputValue());
    expect(example.url).toBe('https://example.com/');
    await getField(creation, 'Body').fill(JSON.stringify({ ...example, url: sites.url('fast', { id: 3 }) }));
    await getButton(creation, 'Send').click();
    await waitForText(creation, '"status": "ready"');
    expect(runCommand(await copy(page, 'Copy as curl', creation)).status).toBe('ready');
    const image = await openOperation(page, 'GET', '/v1/images/{file}');
    await getButton(image, 'Send').click();
    await waitForImage(page, 630, 'img.rendered');
    expect(sites.hits('fast', 3)).toBe(1);

    await getField(creation, 'Body').fill(JSON.stringify({ url: sites.url('dead') }));
    await getButton(creation, 'Send').click();
    await waitForText(creation, 'Waiting for the response');
    expect(await creation.locator('.response').count()).toBe(0);

    const render = await openOperation(page, 'GET', '/v1/render');
    await getField(render, 'url').fill(`${site.origin}/gone`);
    await getButton(render, 'Send').click();
    await waitForText(render, 'linkcard-error: http_error');
    await waitForText(render, 'A rate limit was exceeded.');
    await expectAccessible(page);

    const upload = await openOperation(page, 'PUT', '/v1/assets/{name}');
    await getField(upload, 'name').fill('logo');
    await getField(upload, 'Choose a file').setInputFiles('docs/gallery/card.jpg');
    await getButton(upload, 'Send').click();
    await waitForText(upload, '"contentType": "image/jpeg"');
  });

  pageTest('recovers from an outage, keeps its state in Korean, and closes its streams', async () => {
    const page = await open();
    await page.locator('textarea').waitFor();
    await page.route('**/{openapi.json,readyz}', (route) => route.abort());
    await goTo(page, 'API');
    await getButton(page, 'Try again').waitFor();
    await page.unrouteAll();

    const creation = await openOperation(page, 'POST', '/v1/cards');
    await getField(creation, 'Body').fill('{"typed": true}');
    const events = await openOperation(page, 'GET', '/v1/events');
    await getButton(events, 'Send').click();
    await waitForText(events, 'The stream is open.');
    await getButton(page, '한국어').click();
    expect(await getField(creation, '본문').inputValue()).toBe('{"typed": true}');
    await waitForText(events, '스트림이 열려 있습니다.');

    await page.evaluate(() => document.querySelectorAll('details').forEach((details) => (details.open = true)));
    await waitForCount(page.locator('.pairs'), await page.locator('.operations > details').count());
    const prose = await page.locator('.operations :is(.quiet, .pairs dd, .field small)').allTextContents();
    expect(prose.filter((text) => !/[가-힣]/.test(text))).toEqual([]);
    await Promise.all([
      page.waitForEvent('requestfailed', (request) => request.url().includes('events')),
      goTo(page, '카드'),
    ]);
  });
});

pageTest('a narrow Korean page requests Korean cards, and translates errors', async () => {
  const page = await open('', { locale: 'ko-KR', viewport: { width: 360, height: 740 }, isMobile: true });
  await paste(page, `${site.origin}/bilingual`, `${site.origin}/gone`, 'ftp://nowhere');
  await enterKey(page, key);
  await waitForText(page, '완료 1, 실패 2, 대기 0');
  expect(await page.locator('.current img').getAttribute('alt')).toBe('안녕하세요');
  expect(await page.locator('.current .notice').allInnerTexts()).toEqual([
    '서버가 상태 코드 404(으)로 응답했습니다. http_error',
    '주소는 http:// 또는 https://로 시작해야 합니다. invalid_url',
  ]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);

  await getButton(page, 'English').click();
  await page.reload();
  await waitForText(page, '1 ready, 2 failed, 0 waiting');
});

describe('two web replicas of a public service, on RabbitMQ and PostgreSQL', () => {
  let processes: Linkcard[] = [];
  beforeAll(async () => {
    const [LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL] = await Promise.all([createVhost(), createDatabase()]);
    const shared = { ...SETTINGS, LINKCARD_AMQP_URL };
    const web = { ...shared, LINKCARD_DATABASE_URL, LINKCARD_PUBLIC: 'true' };
    processes = await Promise.all([
      startLinkcard('web', web),
      startLinkcard('web', web),
      startLinkcard('fetcher', shared),
      startLinkcard('renderer', shared),
    ]);
  }, 300_000);
  afterAll(() => Promise.all(processes.map((child) => child.kill())));

  pageTest('Status counts the cards of both, and is marked stale while its replica is frozen', async () => {
    const clients = processes.slice(0, 2).map(({ url }) => createClient({ url, key }));
    const urls = [
      ...Array.from({ length: 20 }, (_, index) => `${site.origin}/page/${index}`),
      ...Array.from({ length: 12 }, (_, index) => `${site.origin}/gone/${index}`),
      ...[1, 2, 3].map((id) => sites.url('dead', { id })),
    ];
    await Promise.all(urls.map((url, index) => clients[index % 2].card(url, { layout: 'none', wait: 0 })));
    const page = await open('#status', {}, processes[0].url);
    await getButton(page, 'Key').click();
    await enterKey(page, key);
    await waitForText(page, /Ready20Failed12Waiting3/);
    await waitForText(page, 'web 2');
    for (const name of ['fetch.live 0 1', 'render.bulk 0 1', 'browse.live 0 0', 'result 0 2']) {
      await page.getByRole('row', { name }).waitFor();
    }
    await expectAccessible(page);

    process.kill(processes[0].pid, 'SIGSTOP');
    await waitForText(page, 'Stale').finally(() => process.kill(processes[0].pid, 'SIGCONT'));
    await page.getByText('Live', { exact: true }).waitFor();
  });

  pageTest('an inspection returns to the replica that started it', async () => {
    // The replicas take results in turn, so some of these arrive at the other one.
    const client = createClient({ url: processes[0].url, key });
    const urls = ['a', 'b', 'c', 'd'].map((name) => `${site.origin}/page/${name}`);
    const reports = await Promise.all(urls.map((url) => client.inspect(url)));
    expect(reports.map(({ preview, rules, image }) => [preview?.url, rules.title, image?.height])).toEqual(
      urls.map((url) => [url, 'og:title', 630]),
    );
  });
});
