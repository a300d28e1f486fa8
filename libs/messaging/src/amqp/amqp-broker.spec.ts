import { jest } from '@jest/globals';
import { type Channel, connect } from 'amqplib';
import { log } from '#telemetry';
import { createVhost } from '../../../../test/support/shared-servers.ts';
import { startTcpProxy, type TcpProxy } from '../../../../test/support/tcp-proxy.ts';
import { waitUntil } from '../../../../test/support/wait-until.ts';
import { startTestConsumer, waitForQueueState } from '../../test/test-consumer.ts';
import { createFetchJob, createRenderJob } from '../../test/messages.ts';
import { getAmqpQueueName, PublishRejectedError } from '../index.ts';
import { AmqpBroker } from './amqp-broker.ts';

log.level = 'silent';

let url: string;
let proxy: TcpProxy;
let broker: AmqpBroker;

const publish = (id: string) => broker.publish('fetch.live', createFetchJob(id), 120_000);
const publishAfterReconnect = (id: string) => waitUntil('a confirm', () => publish(id).then(() => true));

async function openBroker(brokerUrl: string, timeoutMs = 30_000) {
  await broker?.close();
  broker = new AmqpBroker(brokerUrl, timeoutMs);
}

async function withChannel(action: (channel: Channel) => unknown) {
  const connection = await connect(url);
  const channel = await connection.createChannel();
  await action(channel);
  await channel.close();
  await connection.close();
}

beforeEach(async () => {
  url = await createVhost();
  proxy = await startTcpProxy(url);
  await openBroker(proxy.url);
  await waitUntil('the connection', () => broker.connected);
}, 180_000);

afterEach(async () => {
  await broker.close();
  proxy.close();
  jest.restoreAllMocks();
});

test('starts before the broker, buffers nothing, and consumes once connected', async () => {
  proxy.refuse();
  await openBroker(proxy.url);
  const { deliveries, waitForDeliveries } = startTestConsumer(broker, 'fetch.live', 4);
  await expect(publish('early')).rejects.toThrow(PublishRejectedError);
  expect(await broker.inspect('fetch.live')).toBeNull();
  proxy.restore();
  await publishAfterReconnect('late');
  await waitForDeliveries(1);
  expect(deliveries.map(({ id }) => id)).toEqual(['late']);
});

test("after a disconnect, a late ack does not settle the new connection's message", async () => {
  await publish('a');
  const { deliveries, waitForDeliveries } = startTestConsumer(broker, 'fetch.live', 4);
  await waitForDeliveries(1);
  proxy.disconnect();
  await waitForDeliveries(2);
  expect(deliveries[1]).toMatchObject({ id: 'a', delivery: { redelivered: true } });
  deliveries[0].finish();
  await broker.inspect('fetch.live');
  await openBroker(url);
  await waitForQueueState(broker, 'fetch.live', { ready: 1 });
});

test('acknowledgements reach the broker before it closes', async () => {
  await Promise.all(Array.from({ length: 500 }, (_, n) => publish(`${n}`)));
  const { deliveries, waitForDeliveries, subscription } = startTestConsumer(broker, 'fetch.live', 500);
  await waitForDeliveries(500);
  for (const { finish } of deliveries.slice(1)) finish();
  deliveries[0].fail();
  await subscription.drain();
  await openBroker(url);
  await waitForQueueState(broker, 'fetch.live', { ready: 1, consumers: 0 });
});

test('times out on a stalled connection, bounds unconfirmed bytes, and reconnects', async () => {
  await openBroker(proxy.url, 2000);
  const { deliveries } = startTestConsumer(broker, 'fetch.live', 4);
  await waitUntil('the connection', () => broker.connected);
  proxy.stall();
  const large = createRenderJob('large', new Uint8Array(10 << 20));
  const rejections = Array.from({ length: 6 }, () =>
    broker.publish('render.live', large, 60_000).catch((error) => error),
  );
  expect((await rejections[5]).message).toBe('Over 32 MiB of messages are unconfirmed.');
  for (const rejection of await Promise.all(rejections)) expect(rejection).toBeInstanceOf(PublishRejectedError);
  expect(await broker.inspect('fetch.live')).toBeNull();
  proxy.restore();
  await publishAfterReconnect('after');
  await waitUntil('the message', () => deliveries.some(({ id }) => id === 'after'));
  await waitUntil('room for a large one', () => broker.publish('render.live', large, 1).then(() => true));
}, 120_000);

test('closes although the broker does not respond', async () => {
  proxy.stall();
  await broker.close();
  expect(broker.connected).toBe(false);
});

test('a publish to a deleted queue is rejected, and the queue is redeclared', async () => {
  await withChannel((channel) => channel.deleteQueue(getAmqpQueueName('fetch.live')));
  await expect(publish('lost')).rejects.toThrow(PublishRejectedError);
  await publishAfterReconnect('kept');
  await waitForQueueState(broker, 'fetch.live', { ready: 1 });
});

test('a consumer outlives the deletion of its queue', async () => {
  const { deliveries, waitForDeliveries } = startTestConsumer(broker, 'fetch.live', 4);
  await waitForQueueState(broker, 'fetch.live', { ready: 0, consumers: 1 });
  await withChannel((channel) => channel.deleteQueue(getAmqpQueueName('fetch.live')));
  await publishAfterReconnect('after');
  await waitForDeliveries(1);
  expect(deliveries[0].id).toBe('after');
});

test('an unreadable message is logged and dropped, and the next one arrives', async () => {
  const logged = jest.spyOn(log, 'error');
  await withChannel((channel) => channel.sendToQueue(getAmqpQueueName('fetch.live'), Buffer.from('{"not":"ours"}')));
  await waitForQueueState(broker, 'fetch.live', { ready: 1 });
  await publish('good');
  const { deliveries, waitForDeliveries } = startTestConsumer(broker, 'fetch.live', 1);
  await waitForDeliveries(1);
  expect(deliveries[0].id).toBe('good');
  expect(logged.mock.calls).toEqual([[expect.objectContaining({ bytes: 14 }), expect.stringContaining('dropped')]]);
});

test('an oversized message fails permanently, and the connection stays open', async () => {
  await expect(broker.publish('render.live', createRenderJob('a', new Uint8Array(16 << 20)), 1000)).rejects.toThrow(
    '16 MiB',
  );
  await publish('next');
});

test('a wrong password is reported without the password', async () => {
  const logged = jest.spyOn(log, 'warn');
  const wrong = Object.assign(new URL(url), { password: 'not-the-password' });
  await openBroker(wrong.href);
  await waitUntil('a warning', () => logged.mock.calls.length > 0);
  expect(JSON.stringify(logged.mock.calls)).toMatch(/ACCESS.REFUSED/);
  expect(JSON.stringify(logged.mock.calls)).not.toContain('not-the-password');
});
