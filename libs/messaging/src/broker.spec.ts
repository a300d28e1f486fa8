import { randomBytes } from 'node:crypto';
import { QUEUES } from '#contracts';
import { log } from '#telemetry';
import { createVhost } from '../../../test/support/shared-servers.ts';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { startTestConsumer, waitForQueueState } from '../test/test-consumer.ts';
import { createFetchJob, createRenderJob, createTemplateJob } from '../test/messages.ts';
import { type Broker, openBroker, PublishRejectedError } from './index.ts';

log.level = 'silent';

describe.each([
  ['in memory', async () => undefined],
  ['on RabbitMQ', createVhost],
])('the broker %s', (_, makeUrl) => {
  let broker: Broker;
  const publish = (count: number) =>
    Promise.all(Array.from({ length: count }, (_, n) => broker.publish('fetch.live', createFetchJob(`${n}`), 120_000)));

  beforeEach(async () => {
    broker = await openBroker({ LINKCARD_AMQP_URL: await makeUrl() });
    await waitUntil('the connection', () => broker.connected);
  }, 180_000);
  afterEach(() => broker.close());

  test('delivers image bytes unchanged', async () => {
    const { sourceImage, ...rest } = createRenderJob('a', randomBytes(3_000_000));
    await broker.publish('render.live', { ...rest, sourceImage }, 60_000);
    const { deliveries, waitForDeliveries } = startTestConsumer(broker, 'render.live', 1);
    await waitForDeliveries(1);
    expect(deliveries[0].message).toMatchObject(rest);
    expect(Buffer.compare(deliveries[0].message.sourceImage, sourceImage!)).toBe(0);
    expect(deliveries[0].delivery.redelivered).toBe(false);
  });

  test('queues messages beyond the prefetch limit, and delivers them in order', async () => {
    await publish(10);
    const { deliveries, waitForDeliveries } = startTestConsumer(broker, 'fetch.live', 4);
    await waitForDeliveries(4);
    await waitForQueueState(broker, 'fetch.live', { ready: 6, consumers: 1 });
    deliveries[1].finish();
    await waitForDeliveries(5);
    await waitForQueueState(broker, 'fetch.live', { ready: 5, consumers: 1 });
    expect(deliveries.map(({ id }) => id)).toEqual(['0', '1', '2', '3', '4']);
  });

  test('delivers one message for each released prefetch slot', async () => {
    await publish(20);
    const { deliveries, waitForDeliveries } = startTestConsumer(broker, 'fetch.live', 8);
    await waitForDeliveries(8);
    deliveries[0].delivery.releasePrefetch();
    deliveries[0].delivery.releasePrefetch();
    await waitForDeliveries(9);
    deliveries[0].finish();
    deliveries[1].finish();
    await waitForDeliveries(10);
    await waitForQueueState(broker, 'fetch.live', { ready: 10, consumers: 1 });
    expect(deliveries).toHaveLength(10);
  });

  test('holds thousands of released deliveries with a small prefetch, and can acknowledge them all', async () => {
    const { deliveries, waitForDeliveries, subscription } = startTestConsumer(broker, 'fetch.live', 16, {
      releasesPrefetch: true,
    });
    await publish(2000);
    await waitForDeliveries(2000);
    for (const { finish } of deliveries) finish();
    await subscription.drain();
    await waitForQueueState(broker, 'fetch.live', { ready: 0, consumers: 0 });
    expect(new Set(deliveries.map(({ id }) => id)).size).toBe(2000);
    expect(deliveries.filter(({ delivery }) => delivery.redelivered)).toEqual([]);
  });

  test('redelivers a message whose handler rejected', async () => {
    await publish(1);
    const { deliveries, waitForDeliveries } = startTestConsumer(broker, 'fetch.live', 1);
    await waitForDeliveries(1);
    deliveries[0].fail();
    await waitForDeliveries(2);
    expect(deliveries[1]).toMatchObject({ id: '0', delivery: { redelivered: true } });
  });

  test('drops a message after its TTL', async () => {
    await broker.publish('fetch.live', createFetchJob('stale'), 1);
    await waitForQueueState(broker, 'fetch.live', { ready: 0 });
    await publish(1);
    const { deliveries, waitForDeliveries } = startTestConsumer(broker, 'fetch.live', 4);
    await waitForDeliveries(1);
    expect(deliveries[0].id).toBe('0');
  });

  test('rejects a publish to a full queue, and keeps the older messages', async () => {
    const { maxMessages: messages } = QUEUES['render.bulk'];
    const add = () => broker.publish('render.bulk', createRenderJob('a'), 120_000);
    await Promise.all(Array.from({ length: messages }, add));
    await expect(add()).rejects.toThrow(PublishRejectedError);
    expect(await broker.inspect('render.bulk')).toEqual({ ready: messages, consumers: 0 });
  });

  test("counts a template's downloaded images toward the queue's byte limit", async () => {
    const job = createTemplateJob({ remoteImages: [{ url: 'http://127.0.0.1/', bytes: new Uint8Array(10 << 20) }] });
    const fillQueue = async () => {
      for (let count = 0; count < 15; count++) await broker.publish('render.bulk', job, 120_000);
    };
    await expect(fillQueue()).rejects.toThrow(PublishRejectedError);
    expect(await broker.inspect('render.bulk')).toEqual({ ready: 12, consumers: 0 });
  });

  test('a drain aborts the signal, stops deliveries and waits for those in flight', async () => {
    await publish(3);
    const { deliveries, waitForDeliveries, subscription } = startTestConsumer(broker, 'fetch.live', 1);
    await waitForDeliveries(1);
    let drained = false;
    const draining = subscription.drain().then(() => (drained = true));
    await waitUntil('the signal', () => deliveries[0].delivery.draining.aborted);
    await waitForQueueState(broker, 'fetch.live', { ready: 2, consumers: 0 });
    expect(drained).toBe(false);
    deliveries[0].finish();
    await draining;
    expect(deliveries).toHaveLength(1);
  });

  test('rejects publishes after close', async () => {
    await broker.close();
    await expect(publish(1)).rejects.toThrow(PublishRejectedError);
    expect(await broker.inspect('result')).toBeNull();
  });
});
