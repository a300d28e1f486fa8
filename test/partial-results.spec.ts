import { jest } from '@jest/globals';
import { png, site } from '../libs/fetching/test/site.ts';
import { runCli } from './support/command.ts';
import { post } from './support/deployment.ts';
import { type Linkcard, startLinkcard } from './support/linkcard.ts';
import { runServerBatch } from './support/server-batch.ts';
import { waitUntil } from './support/wait-until.ts';

jest.setTimeout(120_000);

const SETTINGS = {
  LINKCARD_ALLOW_NETWORKS: '127.0.0.1/32',
  LINKCARD_BODY_TIMEOUT_SECONDS: '0.05',
  LINKCARD_ICON_WAIT_SECONDS: '0.01',
  LINKCARD_PAGE_TIMEOUT_SECONDS: '50',
  LINKCARD_PICTURE_TIMEOUT_SECONDS: '50',
  LINKCARD_BROWSER_PATH: '/nonexistent',
};
const EARLY_HEAD = '<!doctype html><head><title>Early</title></head><body>';
const LATE_TAGS = '<meta property="og:title" content="Late"><meta property="og:image" content="/a.png">';
const COMPLETE_PREVIEW = { title: 'Late', image: { width: 400 }, icon: { storedUrl: expect.any(String) } };

let server: Linkcard;
beforeAll(async () => void (server = await startLinkcard('serve', SETTINGS)));
afterAll(() => server.kill());

/** A site whose Open Graph tags and icon are sent only after `release()`. */
async function startStreamingSite() {
  const { promise: released, resolve: release } = Promise.withResolvers<void>();
  const icon = await png(32, 32);
  const { url, paths } = await site({
    '/': (response) => {
      response.writeHead(200, { 'content-type': 'text/html' }).write(EARLY_HEAD);
      void released.then(() => response.end(LATE_TAGS));
    },
    '/a.png': await png(400, 300),
    '/favicon.ico': (response, request) => released.then(() => icon(response, request)),
  });
  const waitForPageRequests = (count: number) =>
    waitUntil('the page requests', () => paths().filter((path) => path === '/').length >= count);
  return { url: url(), release, waitForPageRequests };
}

const requestCard = async (body: object): Promise<any> => (await post(`${server.url}/v1/cards?wait=30`, body)).json();

test('a live card is served before its late tags and icon, and then completed with an event', async () => {
  const { url, release } = await startStreamingSite();
  const events = await fetch(`${server.url}/v1/events`);
  const card = await requestCard({ url, javascript: 'never' });
  expect(card).toMatchObject({ status: 'ready', refreshing: true, preview: { title: 'Early', image: null } });

  release();
  let text = '';
  for await (const chunk of events.body.pipeThrough(new TextDecoderStream())) {
    if (/"title":"Late".*\n/.test((text += chunk))) break;
  }
  const completed = JSON.parse(/^data: ?(.*"title":"Late".*)$/m.exec(text)[1]);
  expect(completed).toMatchObject({ id: card.id, status: 'ready', preview: COMPLETE_PREVIEW });
  expect(completed.image.url).not.toBe(card.image.url);
});

test.each([{}, { theme: 'dark' }, { layout: 'none' }])(
  'a batch with %j waits for the complete page behind a partial card',
  async (options) => {
    const { url, release, waitForPageRequests } = await startStreamingSite();
    await requestCard({ url, javascript: 'never' });
    const batch = runServerBatch(server.url, { urls: [url], javascript: 'never', ...options });
    await waitForPageRequests(2);
    setTimeout(release, 300);
    expect(await batch).toMatchObject([{ preview: { title: 'Late', image: { url: `${url}a.png` } } }]);
  },
);

test('a batch and a one-shot command wait for the late tags and icon', async () => {
  const { url, release, waitForPageRequests } = await startStreamingSite();
  const batch = runServerBatch(server.url, { urls: [url], javascript: 'never' });
  const command = runCli([url, '--json', '--layout', 'none', '--javascript', 'never'], { env: SETTINGS });
  await waitForPageRequests(2);
  setTimeout(release, 300);
  expect(await batch).toMatchObject([{ preview: COMPLETE_PREVIEW }]);
  expect((await command).stdout).toContain('"title": "Late"');
});
