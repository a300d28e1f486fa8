import 'reflect-metadata';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Controller } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Ctx, Payload } from '@nestjs/microservices';
import { jest } from '@jest/globals';
import { log } from '#telemetry';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { startTestConsumer } from '../test/test-consumer.ts';
import { createDeferredResult, createFetchJob, createRenderJob } from '../test/messages.ts';
import { BrokerServer, publishWithRetry, MemoryBroker, OnQueue, PublishRejectedError } from './index.ts';
import { createJobHandler } from './job-handling.ts';

log.level = 'silent';

describe('the Nest transport', () => {
  const handler = jest.fn<any>();
  const quarantine = { run: jest.fn<any>() };
  let broker: MemoryBroker;
  let app: { listen(): Promise<unknown>; close(): Promise<void> };

  @Controller()
  class Handlers {
    @OnQueue('fetch.live', { prefetch: () => 2 })
    onJob(@Payload() job: unknown, @Ctx() delivery: unknown) {
      return handler(job, delivery);
    }

    @OnQueue('result', { prefetch: 2 })
    onResult(@Payload() result: unknown) {
      return handler(result);
    }
  }

  beforeEach(async () => {
    jest.resetAllMocks();
    broker = new MemoryBroker();
    const options = { strategy: new BrokerServer(broker, quarantine), logger: false } as const;
    app = await NestFactory.createMicroservice({ module: class Root {}, controllers: [Handlers] }, options);
    await app.listen();
  });
  afterEach(() => app.close());

  test('drops a job whose lease has ended, but not such a result', async () => {
    const [late, job] = [createDeferredResult('late', { leaseEndsAt: 1 }), createFetchJob('good')];
    await broker.publish('fetch.live', createFetchJob('late', { leaseEndsAt: 1 }), 60_000);
    await broker.publish('fetch.live', job, 60_000);
    await broker.publish('result', late, 60_000);
    await waitUntil('both', () => handler.mock.calls.length === 2);
    expect(handler.mock.calls).toEqual([[job, expect.objectContaining({ redelivered: false })], [late]]);
  });

  test('sends a suspect straight to quarantine, and a job that threw after it', async () => {
    handler.mockRejectedValue(new Error('a bug'));
    await broker.publish('fetch.live', createFetchJob('suspect', { suspect: true }), 60_000);
    await broker.publish('fetch.live', createFetchJob('throws'), 60_000);
    await waitUntil('both', () => quarantine.run.mock.calls.length === 2);
    expect(handler.mock.calls.map(([job]: any) => job.lease.cardId)).toEqual(['throws']);
  });

  test('retries a result with backoff and no quarantine', async () => {
    const times: number[] = [];
    handler.mockImplementation(async () => {
      if (times.push(Date.now()) < 4) throw new Error('the database is unavailable');
    });
    await broker.publish('result', createDeferredResult('a', { suspect: true }), 60_000);
    await waitUntil('the fourth try', () => times.length === 4);
    expect(times[3] - times[0]).toBeGreaterThan(600);
    expect(quarantine.run).not.toHaveBeenCalled();
  });

  test('a drain requeues the result that cannot be stored', async () => {
    handler.mockRejectedValue(new Error('the database is unavailable'));
    await broker.publish('result', createDeferredResult('a'), 60_000);
    await waitUntil('a try', () => handler.mock.calls.length);
    await app.close();
    expect(await broker.inspect('result')).toEqual({ ready: 1, consumers: 0 });
  });
});

test('a redelivered job joins its original, running or finished; an unknown one is a suspect', async () => {
  const original = Promise.withResolvers<void>();
  const [work, run] = [jest.fn(() => original.promise), jest.fn<any>()];
  const handle = createJobHandler('fetch.live', work, { run });
  const deliver = (job: any, redelivered: boolean) =>
    handle({ ...job }, { redelivered, draining: new AbortController().signal, releasePrefetch() {} });
  const job = createFetchJob('a');
  let copyEnded = false;
  const both = [deliver(job, false), deliver(job, true).then(() => (copyEnded = true))];
  await nextTurn();
  expect(copyEnded).toBe(false);
  original.resolve();
  await Promise.all(both);
  await deliver(job, true);
  expect([work.mock.calls.length, run.mock.calls.length]).toEqual([1, 0]);
  await deliver(createFetchJob('b'), true);
  expect([work.mock.calls.length, run.mock.calls.length]).toEqual([1, 1]);
});

describe('publishWithRetry', () => {
  test('retries until the broker accepts the message, and sets sentAt', async () => {
    const broker = new MemoryBroker();
    const rejection = new PublishRejectedError('full');
    const publish = jest.spyOn(broker, 'publish').mockRejectedValueOnce(rejection).mockRejectedValueOnce(rejection);
    const { deliveries, waitForDeliveries } = startTestConsumer(broker, 'render.live', 1);
    const before = Date.now();
    await Promise.all([
      publishWithRetry(broker, 'render.live', createRenderJob('a', null, { sentAt: 1 })),
      waitForDeliveries(1),
    ]);
    const { sentAt, leaseEndsAt } = deliveries[0].message.lease;
    expect(sentAt).toBeGreaterThanOrEqual(before);
    expect(publish.mock.calls[2][2]).toBe(leaseEndsAt - sentAt);
  });

  test('resolves without publishing when the lease ends', async () => {
    const broker = new MemoryBroker();
    await broker.close();
    const result = createDeferredResult('a', { leaseEndsAt: Date.now() + 100 });
    await expect(publishWithRetry(broker, 'result', result)).resolves.toBeUndefined();
  });
});
