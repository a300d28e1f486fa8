import { randomBytes } from 'node:crypto';
import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';
import { Connector, Deadline, readGuardSettings, Session } from '#http-client';
import { ConnectionPool } from '../../http-client/src/connection-pool.ts';
import { createCertificate } from '../../sample-sites/src/certificate.ts';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { startNameServer } from '#sample-sites';
import { afterTest, createTestFetcher, head, html, page, png, send, site } from '../test/site.ts';

const certificate = await createCertificate();
const defaultRoots = tls.getCACertificates();
const DATA_ONLY = { layout: 'none', client: 'first' };

beforeAll(() => tls.setDefaultCACertificates([certificate.cert.toString()]));
afterAll(async () => {
  tls.setDefaultCACertificates(defaultRoots);
  await certificate.remove();
});

const secureSite = (routes, options = {}) => site(routes, { tls: { ...certificate, ...options } });

test("pages on separate sites share one connection to their images' host", async () => {
  const cdn = await secureSite({ '*': await png(400, 300) });
  const { get } = createTestFetcher();
  for (const name of ['a', 'b', 'c']) {
    const { url } = await site({ '/': page(name, cdn.url(`/${name}.png`)) });
    expect((await get(url())).preview.image).toMatchObject({ url: cdn.url(`/${name}.png`), width: 400 });
  }
  expect(cdn.connections()).toBe(1);
});

test('a connection is free as soon as its body has arrived, before the body is read', async () => {
  const body = randomBytes(40 * 1024);
  const server = await secureSite({ '*': send('text/plain', body) });
  const connector = new Connector(readGuardSettings({ LINKCARD_ALLOW_NETWORKS: '127.0.0.1/32' }));
  afterTest(() => connector.close());
  const session = new Session(connector, '', () => {});
  const request = () => session.get(new URL(server.url()), { headers: {} }, new Deadline(Infinity));

  const first = await request();
  await sleep(200);
  await (await request()).close();
  expect(server.connections()).toBe(1);
  const chunks = [];
  for (let chunk; (chunk = await first.read());) chunks.push(chunk);
  expect(Buffer.concat(chunks).equals(body)).toBe(true);
});

test('connections to hosts that were requested once do not displace one that was reused', () => {
  const pool = new ConnectionPool();
  afterTest(() => pool.close());
  const add = (key: string, socket = new Socket()) => pool.add(key, { socket, addresses: [] });
  add('cdn');
  add('cdn', pool.take('cdn').socket);
  for (let index = 0; index < 200; index++) add(`site ${index}`);
  expect(['cdn', 'site 0', 'site 199'].map((key) => pool.take(key) !== undefined)).toEqual([true, false, true]);
});

test('no connection, TLS session or cookie passes to another client', async () => {
  const server = await secureSite({ '*': html(head('Page'), { 'set-cookie': 'visitor=1' }) });
  const { get } = createTestFetcher();
  for (const client of ['first', 'second', 'first']) await get(server.url(), { ...DATA_ONLY, client });
  const [first, second, third] = server.requests;
  expect([third.socket === first.socket, second.socket === first.socket]).toEqual([true, false]);
  expect((second.socket as tls.TLSSocket).isSessionReused()).toBe(false);
  expect(third.headers.cookie).toBeUndefined();
});

test.each(['TLSv1.2', 'TLSv1.3'])('new connections resume a %s session', async (maxVersion) => {
  const reuses: boolean[] = [];
  const server = await secureSite({ '*': html(head('Page'), { connection: 'close' }) }, { maxVersion });
  server.server.on('secureConnection', (socket) => reuses.push(socket.isSessionReused()));
  const { get } = createTestFetcher();
  for (let count = 0; count < 3; count++) await get(server.url(), DATA_ONLY);
  expect(reuses).toEqual([false, true, true]);
});

test.each(['TLSv1.2', 'TLSv1.3'])('a certificate for another host is rejected each time on %s', async (maxVersion) => {
  const nameServer = await startNameServer();
  afterTest(() => nameServer.close());
  const { port, url } = await secureSite({ '*': page('Page') }, { maxVersion });
  const { get, fail } = createTestFetcher({ DNS_SERVERS: nameServer.address });
  await get(url(), DATA_ONLY);
  for (let count = 0; count < 2; count++)
    expect(await fail(`https://other.test:${port}/`, DATA_ONLY)).toMatchObject({ code: 'tls_failure' });
});

test('a connection that receives a response while it is idle is closed', async () => {
  const server = await secureSite({ '*': page('Real') });
  const { get } = createTestFetcher();
  await get(server.url(), DATA_ONLY);
  server.requests[0].socket.write(
    `HTTP/1.1 200 OK\r\ncontent-length: ${head('Forged').length}\r\n\r\n${head('Forged')}`,
  );
  await waitUntil('the connection to close', () => server.open() === 0, 3000);
  expect((await get(server.url(), DATA_ONLY)).preview.title).toBe('Real');
});

test('a connection that the server closes as it is reused is replaced', async () => {
  const server = await secureSite({
    '*': (response, request) =>
      server.requests.length === 2 ? request.socket.destroy() : page('Page')(response, request),
  });
  const { get } = createTestFetcher();
  for (let count = 0; count < 2; count++) expect((await get(server.url(), DATA_ONLY)).preview.title).toBe('Page');
  expect([server.requests.length, server.connections()]).toEqual([3, 2]);
});

test('a connection that carried private headers is not reused', async () => {
  const server = await secureSite({ '*': page('Page') });
  const hostHeaders = { '127.0.0.1': { clients: ['first'], headers: { authorization: 'Negotiate token' } } };
  const { get } = createTestFetcher({ HOST_HEADERS: JSON.stringify(hostHeaders) });
  for (let count = 0; count < 2; count++) await get(server.url(), DATA_ONLY);
  expect(server.connections()).toBe(2);
});
