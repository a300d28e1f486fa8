// One deployment on servers like a provider's: three RabbitMQ nodes over TLS, and PostgreSQL behind PgBouncer.
import { jest } from '@jest/globals';
import { AmqpBroker } from '../../libs/messaging/src/amqp/amqp-broker.ts';
import { createCertificate } from '../../libs/sample-sites/src/certificate.ts';
import { log } from '#telemetry';
import { createDeployment, type Deployment } from '../support/deployment.ts';
import { startPgBouncer } from '../support/pgbouncer.ts';
import { query } from '../support/postgresql.ts';
import { startRabbitMqCluster } from '../support/rabbitmq.ts';
import { createDatabase } from '../support/shared-servers.ts';
import { startTcpProxy, type TcpProxy } from '../support/tcp-proxy.ts';
import { waitUntil } from '../support/wait-until.ts';

jest.setTimeout(300_000);
log.level = 'silent';

let certificate: Awaited<ReturnType<typeof createCertificate>>;
let nodes: Awaited<ReturnType<typeof startRabbitMqCluster>>;
let pooler: Awaited<ReturnType<typeof startPgBouncer>>;
let databaseUrl: string;
let loadBalancer: TcpProxy;
let deployment: Deployment;

beforeAll(async () => {
  [certificate, databaseUrl] = await Promise.all([createCertificate(), createDatabase()]);
  [nodes, pooler] = await Promise.all([startRabbitMqCluster(certificate), startPgBouncer(databaseUrl)]);
  // A classic queue is on the node that first declares it.
  loadBalancer = await startTcpProxy(nodes[1].tlsUrl);
  deployment = await createDeployment({
    LINKCARD_AMQP_URL: loadBalancer.url,
    LINKCARD_DATABASE_URL: pooler.url,
    NODE_EXTRA_CA_CERTS: certificate.file,
    // Long enough that a loaded machine neither causes the failover nor ends a second lease.
    LINKCARD_AMQP_TIMEOUT_SECONDS: '12',
    LINKCARD_LEASE_SECONDS: '20',
  });
  await deployment.startAll();
});

afterAll(async () => {
  await deployment?.close();
  loadBalancer?.close();
  await Promise.all([...nodes.map((node) => node.close()), pooler.close(), certificate.remove()]);
});

test('makes cards over amqps, and through PgBouncer in session mode', async () => {
  await deployment.acceptNew(3);
  await deployment.expectAllReady();
  expect(pooler.output()).toMatch(/login attempt: db=linkcard_/);
  expect(pooler.output()).not.toMatch(/unsupported|pooler error/);
  // The notifier's connection pings with an empty query after its LISTEN has succeeded.
  const statement =
    "select 1 from pg_stat_activity where datname = current_database() and application_name = 'linkcard' and query = ''";
  await waitUntil("web's LISTEN", async () => (await query(databaseUrl, statement)).length > 0);
});

test.each([
  ['an unknown CA', () => nodes[0].tlsUrl, /NODE_EXTRA_CA_CERTS/],
  ['a port without TLS', () => nodes[0].url.replace('amqp:', 'amqps:'), /TLS port/],
])('amqps with %s does not connect, and logs the remedy', async (_, getUrl, expectedRemedy) => {
  const warn = jest.spyOn(log, 'warn');
  const broker = new AmqpBroker(getUrl(), 30_000);
  try {
    await waitUntil('a warning', () => warn.mock.calls.length > 0);
    expect(warn.mock.calls[0][0]).toMatchObject({ remedy: expect.stringMatching(expectedRemedy) });
    expect(broker.connected).toBe(false);
  } finally {
    warn.mockRestore();
    await broker.close();
  }
});

test("on three nodes, the loss of the queues' node costs a card one lease at most, and loses none", async () => {
  const { site, latest } = deployment;
  // With the renderer stopped, these cards' render jobs are in the queue that is lost.
  process.kill(latest.renderer.pid, 'SIGSTOP');
  const queued = await deployment.acceptNew(6);
  await waitUntil('the pictures', () => queued.every(({ url }) => site.visits(`${url}.jpg`)));
  const inFlight = await deployment.putInFlight();
  const countVisits = () => [...queued, ...inFlight].map(({ url }) => site.visits(url));
  const previousCounts = countVisits();

  loadBalancer.setTargetPort(nodes[2].tlsPort);
  await nodes[1].stop('SIGKILL');
  process.kill(latest.renderer.pid, 'SIGCONT');
  site.release();
  await deployment.acceptNew(3);
  await deployment.expectAllReady();

  // Each lease fetches the page once.
  expect(Math.max(...countVisits().map((count, index) => count - previousCounts[index]))).toBeLessThanOrEqual(1);
  const connections = latest.web.logs().filter(({ msg }) => msg === 'connected to the broker');
  expect([connections[0].queueType, connections.at(-1)!.queueType]).toEqual(['classic', 'quorum']);
});
