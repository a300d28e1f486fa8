import { withTimeout } from '#async';
import type { MessageOf, Queue } from '#contracts';
import {
  Broker,
  type Handler,
  type QueueState,
  type ReplicaChannel,
  type ReplicaHandlers,
  type Subscription,
} from '../broker.ts';
import { Consumer } from './consumer.ts';
import { AmqpConnection, type Session } from './amqp-connection.ts';
import { Publisher } from './publisher.ts';
import { AmqpReplicaChannel } from './replica-channel.ts';

const INSPECT_TIMEOUT_MS = 2000;

/** The queues on RabbitMQ. Connects in the background, and reconnects after any error. */
export class AmqpBroker extends Broker {
  readonly durable = true;
  readonly #url: string;
  readonly #timeoutMs: number;
  readonly #replicaChannels: AmqpReplicaChannel[] = [];
  readonly #publisher: Publisher;
  readonly #consumerConnection: AmqpConnection;
  readonly #consumers: { attach(session: Session): void }[] = [];
  readonly #inspections = new Map<Queue, Promise<QueueState | null>>();

  constructor(url: string, timeoutMs: number) {
    super();
    this.#url = url;
    this.#timeoutMs = timeoutMs;
    this.#publisher = new Publisher(url, timeoutMs);
    this.#consumerConnection = new AmqpConnection('consumer', url, timeoutMs, (session) => {
      for (const consumer of this.#consumers) consumer.attach(session);
    });
  }

  get connected(): boolean {
    return this.#consumerConnection.session !== null && this.#publisher.connection.session !== null;
  }

  publish<Q extends Queue>(queue: Q, message: MessageOf<Q>, ttlMs: number): Promise<void> {
    return this.#publisher.publish(queue, message, ttlMs);
  }

  /** Concurrent calls for one queue share one request. */
  inspect(queue: Queue): Promise<QueueState | null> {
    const { session } = this.#consumerConnection;
    if (!session) return Promise.resolve(null);
    let inspection = this.#inspections.get(queue);
    if (!inspection) {
      const state = session.channel
        .checkQueue(session.getQueueName(queue))
        .then(({ messageCount, consumerCount }) => ({ ready: messageCount, consumers: consumerCount }))
        .catch(() => null)
        .finally(() => this.#inspections.delete(queue));
      this.#inspections.set(queue, (inspection = withTimeout(INSPECT_TIMEOUT_MS, state, null)));
    }
    return inspection;
  }

  consume<Q extends Queue>(queue: Q, prefetch: number, handler: Handler<Q>): Subscription {
    const consumer = new Consumer(queue, prefetch, handler);
    this.#consumers.push(consumer);
    if (this.#consumerConnection.session) consumer.attach(this.#consumerConnection.session);
    return consumer;
  }

  override openReplicaChannel(name: string, handlers: ReplicaHandlers): ReplicaChannel {
    const channel = new AmqpReplicaChannel(this.#url, this.#timeoutMs, `linkcard.${name}`, handlers);
    this.#replicaChannels.push(channel);
    return channel;
  }

  async close(): Promise<void> {
    const connections = [this.#publisher, ...this.#replicaChannels].map(({ connection }) => connection);
    await Promise.all([...connections, this.#consumerConnection].map((connection) => connection.close()));
  }
}
