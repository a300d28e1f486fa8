import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { createImage, createTestFetcher, endless, hang, head, page, png, send, site } from '../test/site.ts';

const EARLY_HEAD = '<!doctype html><head><title>Early</title></head><body>';
const LATE_TAGS = '<meta property="og:title" content="Late"><meta property="og:image" content="/a.png">';

describe('tags that arrive after the body timeout', () => {
  async function fetchStreamedPage(request: object) {
    const requested = Promise.withResolvers<any>();
    const { url } = await site({ '/': requested.resolve, '/a.png': await png(400, 300) });
    const fetching = createTestFetcher({ BODY_TIMEOUT_SECONDS: 0.02 }).get(url(), request);
    const response = await requested.promise;
    response.writeHead(200, { 'content-type': 'text/html' }).write(EARLY_HEAD);
    return { fetching, response };
  }

  test('are missing from a partial result, which says so', async () => {
    const { fetching } = await fetchStreamedPage({ lane: 'live', canBePartial: true });
    expect(await fetching).toMatchObject({ preview: { title: 'Early' }, pageDetails: { isPartial: true } });
  });

  test.each([{ lane: 'bulk' }, {}])('are waited for by %j', async (request) => {
    const { fetching, response } = await fetchStreamedPage(request);
    await sleep(200);
    response.end(LATE_TAGS);
    expect(await fetching).toMatchObject({
      preview: { title: 'Late', image: { width: 400 } },
      pageDetails: { isPartial: false },
    });
  });
});

test('an endless body is complete at the page timeout', async () => {
  const { url } = await site({ '/': endless('text/html', head('Endless')) });
  const fetched = await createTestFetcher({ PAGE_TIMEOUT_SECONDS: 1 }).get(url(), { layout: 'none' });
  expect(fetched).toMatchObject({ preview: { title: 'Endless' }, pageDetails: { isPartial: false } });
});

test('a rendered page that is still being scanned at the page timeout keeps what was read', async () => {
  const url = (await site({})).url();
  const document = { url, html: EARLY_HEAD + '<p>a'.repeat(700_000) + LATE_TAGS };
  const fetched = await createTestFetcher({ PAGE_TIMEOUT_SECONDS: 0.02 }).get(url, { layout: 'none', document });
  expect(fetched.preview.title).toBe('Early');
});

test('a missing icon is not pending', async () => {
  const { url } = await site({ '/': page('A') });
  const fetched = await createTestFetcher().get(url(), { canBePartial: true });
  expect(fetched).toMatchObject({ icon: null, isIconPending: false, pageDetails: { isPartial: false } });
});

test('a complete result waits for a slow icon', async () => {
  const icon = await png(32, 32);
  const { url } = await site({
    '/': page('A'),
    '/favicon.ico': (response, request) => setTimeout(() => icon(response, request), 200),
  });
  const fetched = await createTestFetcher({ ICON_WAIT_SECONDS: 0.01 }).get(url());
  expect(fetched).toMatchObject({ icon: expect.any(Uint8Array), isIconPending: false });
});

test('a shared icon download that ends with its first requester is started again', async () => {
  const icon = await png(32, 32);
  let iconRequestCount = 0;
  const shared = await site({
    '/preempted': page('A', '/never.png'),
    '/never.png': hang,
    '/waiting': page('B'),
    '/favicon.ico': (response, request) => ++iconRequestCount > 1 && icon(response, request),
  });
  const other = await site({ '*': hang });
  const { get, fail } = createTestFetcher({ MAX_SOCKETS: 4, STALL_SECONDS: 0.04 });
  const preempted = fail(shared.url('/preempted'), { lane: 'live' });
  await waitUntil('the icon request', () => iconRequestCount === 1);
  const previewRead = Promise.withResolvers();
  const waiting = get(shared.url('/waiting'), {}, { onPreview: previewRead.resolve });
  await previewRead.promise;
  for (const path of ['/1', '/2']) void fail(other.url(path));

  expect(await preempted).toMatchObject({ reason: 'gave_way' });
  expect((await waiting).icon).not.toBeNull();
  expect(iconRequestCount).toBe(2);
});

test('a fetch that holds the memory budget gets an icon that another fetch downloads', async () => {
  const iconRequested = Promise.withResolvers<any>();
  const { url, paths } = await site({
    '/small': page('A'),
    '/large': page('B', '/a.jpg'),
    '/a.jpg': send('image/jpeg', Buffer.concat([await createImage(300, 200).jpeg().toBuffer()], 500_000)),
    '/favicon.ico': iconRequested.resolve,
  });
  const { get } = createTestFetcher({ BODY_BUDGET_BYTES: 65_536 });
  void get(url('/small'));
  const iconResponse = await iconRequested.promise;
  const large = get(url('/large'));
  await waitUntil('the image request', () => paths().includes('/a.jpg'));
  await sleep(100);
  (await png(32, 32))(iconResponse, null);
  expect((await large).icon).not.toBeNull();
});
