import type { Environment } from '#config';
import type { Broker } from './broker.ts';
import { MemoryBroker } from './memory/memory-broker.ts';
import { readMessagingSettings } from './settings.ts';

/** RabbitMQ if LINKCARD_AMQP_URL is set, otherwise in-memory queues. Does not wait for the connection. */
export async function openBroker(env: Environment): Promise<Broker> {
  const { amqpUrl, amqpTimeoutMs } = readMessagingSettings(env);
  if (!amqpUrl) return new MemoryBroker();
  const { AmqpBroker } = await import('./amqp/amqp-broker.ts');
  return new AmqpBroker(amqpUrl, amqpTimeoutMs);
}
