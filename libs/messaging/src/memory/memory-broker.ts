import { type MessageOf, type Queue, QUEUE_NAMES } from '#contracts';
import { Broker, type Handler, PublishRejectedError, type QueueState, type Subscription } from '../broker.ts';
import type { RemoteQueues } from '../ipc/remote-queues.ts';
import { MemoryQueue } from './memory-queue.ts';

/** In-process queues. Messages are passed by reference. */
export class MemoryBroker extends Broker {
  readonly durable: boolean = false;
  connected = true;

  readonly #queues = Object.fromEntries(QUEUE_NAMES.map((queue) => [queue, new MemoryQueue(queue)])) as {
    [Q in Queue]: MemoryQueue<Q>;
  };

  readonly #remotes = new Map<Queue, RemoteQueues>();

  /** Makes `publish` and `inspect` use `remote` for `queues`. */
  forward(queues: Queue[], remote: RemoteQueues): void {
    for (const queue of queues) this.#remotes.set(queue, remote);
  }

  publish<Q extends Queue>(queue: Q, message: MessageOf<Q>, ttlMs: number): Promise<void> {
    const remote = this.#remotes.get(queue);
    if (remote) return remote.publish(queue, message, ttlMs);
    return Promise.try(() => {
      if (!this.connected) throw new PublishRejectedError('The broker is closed.');
      this.#queues[queue].add(message, ttlMs);
    });
  }

  inspect(queue: Queue): Promise<QueueState | null> {
    return (
      this.#remotes.get(queue)?.inspect(queue) ?? Promise.resolve(this.connected ? this.#queues[queue].state : null)
    );
  }

  consume<Q extends Queue>(queue: Q, prefetch: number, handler: Handler<Q>): Subscription {
    return this.#queues[queue].consume(prefetch, handler);
  }

  close(): Promise<void> {
    this.connected = false;
    return Promise.resolve();
  }
}
