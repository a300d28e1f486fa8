import { execFileSync } from 'node:child_process';
import { connect, type Socket } from 'node:net';
import { type GatedSite, startGatedSite } from './support/gated-site.ts';
import { type Linkcard, startLinkcard } from './support/linkcard.ts';
import { waitUntil } from './support/wait-until.ts';

const MIB = 1024 * 1024;
const TEST_TIMEOUT_MS = 180_000;
let site: GatedSite;
let heldSite: GatedSite;
let service: Linkcard;
const sockets: Socket[] = [];

beforeAll(async () => {
  [site, heldSite] = await Promise.all([startGatedSite(), startGatedSite()]);
  service = await startLinkcard('serve', {
    LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8',
    LINKCARD_PAGE_TIMEOUT_SECONDS: '120',
    LINKCARD_LEASE_SECONDS: '600',
  });
}, TEST_TIMEOUT_MS);
afterEach(() => {
  for (const socket of sockets.splice(0)) socket.destroy();
  heldSite.release();
  expect(service.running()).toBe(true);
});
afterAll(() => Promise.all([service?.kill(), site?.close(), heldSite?.close()]));

async function call(path: string, body?: object) {
  const posting = { method: 'POST', body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
  const response = await fetch(service.url + path, body && posting);
  return { status: response.status, json: (await response.json()) as any };
}

const downloadBytes = async (path: string) => Buffer.from(await (await fetch(service.url + path)).arrayBuffer());

async function createCard(url = site.newUrls(1)[0]) {
  const { json } = await call('/v1/cards?wait=30', { url });
  expect(json).toMatchObject({ status: 'ready', preview: { title: new URL(url).pathname } });
  return json;
}

/** Sends a possibly incomplete request, and collects the response. */
function sendRawRequest(line: string, headers: string[] = [], body: string | Buffer = '') {
  const socket = connect(Number(new URL(service.url).port), '127.0.0.1');
  sockets.push(socket);
  const head = [`${line} HTTP/1.1`, 'Host: localhost', 'Content-Type: application/json', ...headers, '', ''];
  socket.write(head.join('\r\n'));
  const request = { socket, response: '', sent: new Promise((resolve) => socket.write(body, resolve)) };
  socket.on('data', (part) => (request.response += part)).on('error', () => {});
  return request;
}

/** Any user may lower and raise the soft limit of their own process. At 0, no write to a file succeeds. */
const limitFileSize = (bytes: 0 | 'unlimited') =>
  execFileSync('prlimit', [`--pid=${service.pid}`, `--fsize=${bytes}:`]);

test(
  'a full disk rejects new cards clearly, keeps the stored ones, and loses none that it accepted',
  async () => {
    const stored = await createCard();
    const image = await downloadBytes(stored.image.url);
    // From the bulk lane, so that its image is read from the disk and not from the cache.
    const [unread, rejected] = site.newUrls(2);
    const { json: batch } = await call('/v1/batches', { urls: [unread] });
    await waitUntil('the batch', async () => (await call(`/v1/batches/${batch.id}?wait=5`)).json.ready === 1);
    heldSite.hold();
    const { json: accepted } = await call('/v1/cards', { url: heldSite.newUrls(1)[0] });

    limitFileSize(0);
    try {
      heldSite.release();
      const full = { status: 507, json: { code: 'store_full', detail: expect.stringContaining('disk is full') } };
      expect(await call('/v1/cards', { url: rejected })).toMatchObject(full);
      expect(await call('/v1/batches', { urls: [rejected] })).toMatchObject(full);
      expect((await call(`/v1/cards/${accepted.id}?wait=2`)).status).toBe(202);
      expect(await createCard(stored.url)).toEqual(stored);
      expect(await downloadBytes(stored.image.url)).toEqual(image);
      expect((await downloadBytes(`/v1/render?url=${unread}`)).toString('hex')).toMatch(/^ffd8.*ffd9$/);
      expect(site.visits(rejected)).toBe(0);
    } finally {
      limitFileSize('unlimited');
    }

    await waitUntil(
      'the accepted card',
      async () => (await call(`/v1/cards/${accepted.id}`)).json.status === 'ready',
      120_000,
    );
    await createCard(rejected);
    expect((await call(`/v1/cards/${stored.id}`)).json).toEqual(stored);
  },
  TEST_TIMEOUT_MS,
);

test.each([
  ['/v1/cards', 64 * 1024],
  ['/v1/batches', 8 * MIB],
])(
  'POST %s takes a body of %d bytes, and rejects more without waiting for it',
  async (path, limit) => {
    const [url] = site.newUrls(1);
    const body = JSON.stringify(path === '/v1/cards' ? { url } : { urls: [url] }).padEnd(limit);
    const requests = [
      sendRawRequest(`POST ${path}`, [`Content-Length: ${limit}`], body),
      sendRawRequest(`POST ${path}`, [`Content-Length: ${limit + 1}`]),
      sendRawRequest(`POST ${path}`, [`Content-Length: ${10 * limit}`]),
      sendRawRequest(`POST ${path}`, ['Transfer-Encoding: chunked'], `${(10 * limit).toString(16)}\r\n${body} `),
    ];
    await createCard();
    await waitUntil('the responses', () => requests.every(({ response }) => response));
    expect(requests.map(({ response }) => response.split(' ')[1])).toEqual(['202', '413', '413', '413']);
  },
  TEST_TIMEOUT_MS,
);

test(
  'stalled bodies delay no card and no batch',
  async () => {
    const stalled = Array.from({ length: 100 }, () => [
      sendRawRequest('POST /v1/cards', ['Content-Length: 60000'], '{"url":'),
      sendRawRequest('POST /v1/batches', [`Content-Length: ${8 * MIB}`], '{"urls":['),
    ]).flat();
    await Promise.all(stalled.map(({ sent }) => sent));
    await createCard();
    expect((await call('/v1/batches', { urls: site.newUrls(1) })).status).toBe(202);
    expect(stalled.filter(({ response }) => response && !response.startsWith('HTTP/1.1 408'))).toEqual([]);
  },
  TEST_TIMEOUT_MS,
);

test(
  'large bodies share a memory budget, which is released when their clients disconnect',
  async () => {
    const upload = (bytes: number) =>
      sendRawRequest('POST /v1/batches', [`Content-Length: ${8 * MIB}`], Buffer.alloc(bytes, ' '));
    const uploads = Array.from({ length: 6 }, () => upload(7 * MIB));
    // A sender who is still writing may see only that the connection is closed.
    const isRejected = ({ response, socket }) => (response ? response.startsWith('HTTP/1.1 503') : socket.destroyed);
    await waitUntil('a rejection', () => uploads.some(isRejected));
    await createCard();

    for (const { socket } of uploads) socket.destroy();
    const urls = [site.newUrls(1)[0].padEnd(7 * MIB)];
    await waitUntil('the release of the budget', async () => (await call('/v1/batches', { urls })).status === 202);
  },
  TEST_TIMEOUT_MS,
);

test(
  'thousands of idle waiters and event streams delay no other card, and each is notified',
  async () => {
    heldSite.hold();
    const { json: held } = await call('/v1/cards', { url: heldSite.newUrls(1)[0] });
    const waiters = Array.from({ length: 1500 }, () => sendRawRequest(`GET /v1/cards/${held.id}?wait=30`));
    const streams = Array.from({ length: 1500 }, () => sendRawRequest(`GET /v1/events?id=${held.id}`));
    await waitUntil('the streams to open', () => streams.every(({ response }) => response.includes(held.id)));

    await createCard();
    expect(waiters.filter(({ response }) => response !== '')).toHaveLength(0);
    heldSite.release();
    await waitUntil('an event on each stream', () =>
      streams.every(({ response }) => response.includes('"status":"ready"')),
    );
    // A waiter whose 30 s have passed gets 202 and the card's id too, so check for the finished card.
    await waitUntil('all responses', () => waiters.every(({ response }) => response.includes(held.id)));
    expect(waiters.filter(({ response }) => !/^HTTP\/1.1 200.*"status":"ready"/s.test(response))).toHaveLength(0);
  },
  TEST_TIMEOUT_MS,
);
