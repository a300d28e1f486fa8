import { randomBytes } from 'node:crypto';
import { MessageChannel } from 'node:worker_threads';
import { QUEUES } from '#contracts';
import { createFetchJob, createRenderJob } from '../../test/messages.ts';
import { startTestConsumer } from '../../test/test-consumer.ts';
import { connectThread, MemoryBroker, PublishRejectedError, publishWithRetry } from '../index.ts';

let web: MemoryBroker;
let fetcher: MemoryBroker;
let channel: MessageChannel;

beforeEach(() => {
  [web, fetcher, channel] = [new MemoryBroker(), new MemoryBroker(), new MessageChannel()];
  connectThread(web, channel.port1, ['fetch.live']);
  connectThread(fetcher, channel.port2, ['render.live']);
});
afterEach(() => channel.port1.close());

test("messages reach the other thread in order, and its queue's state is visible", async () => {
  const { deliveries } = startTestConsumer(fetcher, 'fetch.live', 2);
  await Promise.all(['a', 'b', 'c'].map((id) => web.publish('fetch.live', createFetchJob(id), 60_000)));
  expect(deliveries.map(({ id }) => id)).toEqual(['a', 'b']);
  expect(await web.inspect('fetch.live')).toEqual({ ready: 1, consumers: 1 });
});

test('image bytes arrive unchanged, and a full queue rejects the publish', async () => {
  const { deliveries } = startTestConsumer(web, 'render.live', 1);
  const image = randomBytes(300_000);
  await fetcher.publish('render.live', createRenderJob('a', Buffer.from(image)), 60_000);
  expect(image.equals(deliveries[0].message.sourceImage)).toBe(true);
  for (let count = 0; count < QUEUES['render.live'].maxMessages; count++)
    await web.publish('render.live', createRenderJob('b'), 60_000);
  await expect(fetcher.publish('render.live', createRenderJob('c'), 60_000)).rejects.toThrow(PublishRejectedError);
});

test('an image is transferred unless it shares its buffer', async () => {
  const [whole, slice] = [new Uint8Array(1000), new Uint8Array(1000).subarray(1)];
  for (const image of [whole, slice]) await fetcher.publish('render.live', createRenderJob('a', image), 60_000);
  expect([whole.length, slice.length]).toEqual([0, 999]);
});

test('a retry after a rejection still has the transferred image', async () => {
  const { deliveries } = startTestConsumer(web, 'render.live', 1);
  const image = randomBytes(300_000);
  web.connected = false;
  channel.port1.once('message', () => (web.connected = true));
  await publishWithRetry(fetcher, 'render.live', createRenderJob('a', Buffer.from(image)));
  expect(image.equals(deliveries[0].message.sourceImage)).toBe(true);
});

test('calls to a thread that has exited end as on a disconnected broker', async () => {
  const pending = web.publish('fetch.live', createFetchJob('a'), 60_000);
  channel.port2.close();
  await expect(pending).rejects.toThrow(PublishRejectedError);
  expect(await web.inspect('fetch.live')).toBeNull();
});
