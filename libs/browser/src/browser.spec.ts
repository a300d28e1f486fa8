import { chmodSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jest } from '@jest/globals';
import sharp from 'sharp';
import { useTempDirectories } from '../../../test/support/command.ts';
import { createTestBrowser } from '../test/browser.ts';
import { createShell, type Site, startSite } from '../test/site.ts';
import { CdpConnection } from './chromium/cdp-connection.ts';
import { findExecutable } from './chromium/find-executable.ts';
import { readBrowserSettings } from './settings.ts';

const createDirectory = useTempDirectories();
const browser = createTestBrowser();
let site: Site;
beforeAll(async () => void (site = await startSite()));
afterAll(() => Promise.all([browser.close(), site.close()]));

const getTitle = async (script: string, options = {}) =>
  (await browser.browse(site.add(createShell(script)), options)).preview.title;

async function readPixel(image: Uint8Array | null, left: number, top: number) {
  return [...(await sharp(image!).removeAlpha().extract({ left, top, width: 1, height: 1 }).raw().toBuffer())];
}

test('extracts what a script sets, and downloads the image that it names', async () => {
  const content = await browser.browse(site.add(createShell(`show('한글 <b> & title')`)));
  expect(content.preview).toMatchObject({ title: '한글 <b> & title', image: { width: 640, height: 336 } });
  expect((await sharp(content.sourceImage!).metadata()).format).toBe('jpeg');
});

test.concurrent.each([
  ['a request never ends', `fetch('/hang'); show('From the API')`],
  ['the page polls without pause', `(async () => { for (;;) await fetch('/api?ms=5') })(); show('From the API')`],
  ['the API is slow', `fetch('/api?ms=1500').then((r) => r.text()).then(show)`],
  ['generic tags come before a slow API', `show('App'); fetch('/api?ms=1500').then((r) => r.text()).then(show)`],
  ['an animation frame sets them', `requestAnimationFrame(() => show('From the API'))`],
  [
    'they wait for an element to become visible',
    `new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && show('From the API')).observe(root)`,
  ],
  ['they come from rendered text', `root.innerText = 'From the API'; show(root.innerText)`],
  ['they depend on a measurement', `root.append('Text'); show(root.offsetHeight > 0 ? 'From the API' : 'No layout')`],
  ['they wait for a view transition', `document.startViewTransition().finished.then(() => show('From the API'))`],
  [
    'they wait for the first paint',
    `root.append('Text'); new PerformanceObserver(() => show('From the API')).observe({ type: 'paint' })`,
  ],
  [
    'an animation frame replaces complete ones',
    `show('Generic'); requestAnimationFrame(() => requestAnimationFrame(() => show('From the API')))`,
  ],
  ['only a timer is pending', `setTimeout(show, 800, 'From the API')`],
  [
    'dialogs and popups open first',
    `alert(1); confirm(2); for (let i = 0; i < 50; i++) open('/hang'); show('From the API')`,
  ],
])('gets the final tags when %s', async (_, script) => {
  expect(await getTitle(script)).toBe('From the API');
});

test('follows a script redirect, and passes the hash route and the language', async () => {
  const target = site.add(createShell(`show(location.hash + ' ' + navigator.language)`));
  const { preview } = await browser.browse(site.add(createShell(`location = '${target}#/a'`)), { language: 'ko-KR' });
  expect(preview).toMatchObject({ url: `${target}#/a`, title: '#/a ko-KR' });
});

test('reports the status of an error page, and a challenge as blocked', async () => {
  const challenge = `document.title = 'Just a moment...'; root.innerHTML = '<h1>Verify you are human</h1>'`;
  await Promise.all([
    expect(getTitle(`location = '/missing'; `)).rejects.toMatchObject({ code: 'http_error' }),
    expect(getTitle(challenge)).rejects.toMatchObject({ code: 'blocked' }),
  ]);
});

test('no cookie, storage or cache entry passes to the next job', async () => {
  const cached = site.add('cached', { 'cache-control': 'max-age=3600' });
  const url = site.add(
    createShell(`(async () => {
      const found = [document.cookie, localStorage.seen, await caches.keys(), (await indexedDB.databases()).length];
      document.cookie = 'seen=1; max-age=3600';
      localStorage.seen = 1;
      await caches.open('seen');
      await new Promise((resolve) => (indexedDB.open('seen').onsuccess = resolve));
      await (await fetch('${cached}')).text();
      show('Found ' + JSON.stringify(found));
    })()`),
  );
  for (let run = 0; run < 2; run++) expect((await browser.browse(url)).preview.title).toBe('Found ["",null,[],0]');
  expect(site.requestedPaths.filter((path) => cached.endsWith(path))).toHaveLength(2);
});

test('a screenshot has the viewport and the theme, and waits for a slow image', async () => {
  const svg =
    '<svg xmlns="http://www.w3.org/2000/svg" width="50" height="50"><rect width="50" height="50" fill="lime"/></svg>';
  const image = site.add((_, response) =>
    setTimeout(() => response.setHeader('content-type', 'image/svg+xml').end(svg), 500),
  );
  const body = `<style>@media (prefers-color-scheme: dark) { html { background: blue } }</style>
    <img src="${image}" style="position: fixed; left: 0; top: 0">`;
  const options = { layout: 'screenshot', width: 500, height: 300, theme: 'dark', format: 'png' };
  const { sourceImage } = await browser.browse(site.add(createShell(`show('Shown')`, body)), options);
  expect(await sharp(sourceImage!).metadata()).toMatchObject({ width: 500, height: 300 });
  expect(await readPixel(sourceImage, 5, 5)).toEqual([0, 255, 0]);
  expect(await readPixel(sourceImage, 499, 299)).toEqual([0, 0, 255]);
});

test('a screenshot does not wait for an open event stream', async () => {
  const stream = site.add((_, response) =>
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(':\n'),
  );
  // A pending request would be waited for until this timer has run.
  const script = `fetch('${stream}').then(() => (show('Shown'), setTimeout(show, 4500, 'Waited')))`;
  expect(await getTitle(script, { layout: 'screenshot' })).toBe('Shown');
});

test('a screenshot shows a lazy image that was added during a slow frame', async () => {
  const { send } = CdpConnection.prototype;
  using sendSpy = jest.spyOn(CdpConnection.prototype, 'send');
  sendSpy.mockImplementation(async function (method, ...args) {
    const result = await send.call(this, method, ...args);
    return method === 'HeadlessExperimental.beginFrame' ? sleep(600, result) : result;
  });
  const image = '<img loading="lazy" src="/photo.jpg" style="position: fixed; left: 0; top: 0">';
  const script = `show('Shown'); fetch('/api?ms=100').then((r) => r.text()).then(() => (root.innerHTML += '${image}'))`;
  const { sourceImage } = await browser.browse(site.add(createShell(script)), { layout: 'screenshot' });
  expect(await readPixel(sourceImage, 320, 200)).toEqual([0, 128, 128].map((value) => expect.closeTo(value, -1)));
});

test('a page that needs rendering gets it again after a navigation', async () => {
  const whenVisible = (code: string) =>
    createShell(`new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && (${code})).observe(root)`);
  const target = site.add(whenVisible(`show('Second')`));
  expect((await browser.browse(site.add(whenVisible(`location = '${target}'`)))).preview.title).toBe('Second');
});

describe('a screenshot shows', () => {
  const COVER = 'position: fixed; inset: 0; width: 100%; height: 100%; border: 0';
  const LIME_PAGE = '<style>html { background: lime }</style>';
  const toOtherSite = (url: string) => url.replace('127.0.0.1', 'localhost');
  let imageUrl: string;
  beforeAll(async () => {
    const image = sharp({ create: { width: 2000, height: 2000, channels: 3, background: 'lime' } });
    const png = await image.png().toBuffer();
    imageUrl = site.add((_, response) => response.setHeader('content-type', 'image/png').end(png));
  });

  test.each<[string, () => [script: string, body?: string]]>([
    [
      'a large image with decoding=async',
      () => [`show('Shown')`, `<img decoding="async" src="${imageUrl}" style="${COVER}">`],
    ],
    [
      'an image that a script adds after decode()',
      () => [
        `const image = Object.assign(new Image(), { src: '${imageUrl}', style: '${COVER}' });
        image.decode().then(() => (document.body.append(image), show('Shown')))`,
      ],
    ],
    [
      'the end of a CSS animation',
      () => [
        `onanimationend = () => show('Shown')`,
        `<style>@keyframes fade { from { opacity: 0 } }</style><p style="${COVER}; background: lime; animation: fade 50ms">`,
      ],
    ],
    [
      'a frame of another site',
      () => [
        `onload = () => show('Shown')`,
        `<iframe src="${toOtherSite(site.add(LIME_PAGE))}" style="${COVER}"></iframe>`,
      ],
    ],
    [
      'the page after a redirect to another site',
      () => [`location = '${toOtherSite(site.add(createShell(`show('Shown')`, LIME_PAGE)))}'`],
    ],
  ])('%s, in sRGB without a profile', async (_, createPage) => {
    const { sourceImage } = await browser.browse(site.add(createShell(...createPage())), { layout: 'screenshot' });
    expect(await sharp(sourceImage!).metadata()).toMatchObject({ format: 'jpeg', hasProfile: false });
    expect(await readPixel(sourceImage, 640, 400)).toEqual([0, 255, 0].map((value) => expect.closeTo(value, -1)));
  });
});

test('a Chromium without frame control renders pages and takes screenshots', async () => {
  // Frame control is selected by the executable's name.
  const LINKCARD_BROWSER_PATH = join(createDirectory(), 'chromium');
  symlinkSync(findExecutable(readBrowserSettings({})) as string, LINKCARD_BROWSER_PATH);
  for (const path of [dirname(LINKCARD_BROWSER_PATH), dirname(dirname(LINKCARD_BROWSER_PATH))]) chmodSync(path, 0o755);
  const { browse, close } = createTestBrowser({ LINKCARD_BROWSER_PATH });
  const url = site.add(createShell(`requestAnimationFrame(() => show('Shown'))`, '<body bgcolor="blue">'));
  const { preview, sourceImage } = await browse(url, { layout: 'screenshot', format: 'png' }).finally(close);
  expect(preview.title).toBe('Shown');
  expect(await readPixel(sourceImage, 640, 400)).toEqual([0, 0, 255]);
});

test('a screenshot hides consent banners despite a CSP, clicks nothing, and keeps other overlays', async () => {
  const body = `<style nonce="n">body > div:not([id=root]) { position: fixed; inset: 0; background: red } #notice { top: 50%; background: lime }</style>
    <div id="notice"></div><div id="onetrust-consent-sdk"><button>Accept</button></div>
    <div id="CybotCookiebotDialog"></div><div id="didomi-notice"></div>`;
  const page = createShell(`onclick = () => fetch('/clicked'); show('Shown')`, body);
  const url = site.add(page, { 'content-security-policy': "style-src 'nonce-n'" });
  const { sourceImage } = await browser.browse(url, { layout: 'screenshot', format: 'png' });
  expect(await readPixel(sourceImage, 1279, 0)).toEqual([255, 255, 255]);
  expect(await readPixel(sourceImage, 1279, 799)).toEqual([0, 255, 0]);
  expect(site.requestedPaths).not.toContain('/clicked');
});

test("one host's slow pages leave a permit for another host, and a wait can be aborted", async () => {
  const controller = new AbortController();
  const gate = Promise.withResolvers<void>();
  const gated = site.add((_, response) => void gate.promise.then(() => response.end('Slow')));
  const url = site.add(createShell(`fetch('${gated}').then(() => show('Slow'))`));
  const slow = Promise.allSettled([1, 2, 3, 4].map(() => browser.browse(url, {}, { signal: controller.signal })));
  const other = await browser.browse(site.add(createShell(`show('Fast')`)).replace('127.0.0.1', 'localhost'));
  controller.abort();
  gate.resolve();
  expect(other.preview.title).toBe('Fast');
  expect((await slow).map(({ status }) => status)).toEqual(['fulfilled', 'fulfilled', 'rejected', 'rejected']);
});
