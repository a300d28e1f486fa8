import type { Queue } from '#contracts';
import type { Broker, Delivery } from '#messaging';
import { waitUntil } from '../../../test/support/wait-until.ts';

interface HeldDelivery {
  id: string;
  message: any;
  delivery: Delivery;
  finish(): void;
  fail(): void;
}

/** A consumer that keeps each message until the test ends it. */
export function startTestConsumer(broker: Broker, queue: Queue, prefetch: number, { releasesPrefetch = false } = {}) {
  const deliveries: HeldDelivery[] = [];
  const subscription = broker.consume(queue, prefetch, (message, delivery) => {
    if (releasesPrefetch) delivery.releasePrefetch();
    return new Promise((finish, fail) =>
      deliveries.push({ id: message.lease.cardId, message, delivery, finish, fail }),
    );
  });
  return {
    deliveries,
    subscription,
    waitForDeliveries: (count: number) => waitUntil(`${count} messages`, () => deliveries.length >= count),
  };
}

export function waitForQueueState(broker: Broker, queue: Queue, expected: { ready: number; consumers?: number }) {
  return waitUntil(`${queue} to be ${JSON.stringify(expected)}`, async () => {
    const state = await broker.inspect(queue);
    return state?.ready === expected.ready && state.consumers === (expected.consumers ?? state.consumers);
  });
}
