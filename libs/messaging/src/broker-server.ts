import { type CustomTransportStrategy, type MessageHandler, Server } from '@nestjs/microservices';
import { isObservable, lastValueFrom } from 'rxjs';
import type { Queue } from '#contracts';
import type { Broker, Delivery, Subscription } from './broker.ts';
import { createJobHandler, type QuarantineRunner } from './job-handling.ts';
import type { QueueOptions } from './on-queue.ts';
import { createResultHandler } from './result-handling.ts';

/** The Nest transport for a `Broker`. Subscribes the `@OnQueue` handlers, and drains them on close. */
export class BrokerServer extends Server implements CustomTransportStrategy {
  readonly #broker: Broker;
  readonly #quarantine: QuarantineRunner | undefined;
  #subscriptions: Subscription[] = [];

  constructor(broker: Broker, quarantine?: QuarantineRunner) {
    super();
    this.#broker = broker;
    this.#quarantine = quarantine;
  }

  listen(onListening: () => void): void {
    this.#subscriptions = [...this.messageHandlers].map(([queue, handler]) => this.#subscribe(queue as Queue, handler));
    onListening();
  }

  async close(): Promise<void> {
    await Promise.all(this.#subscriptions.splice(0).map((subscription) => subscription.drain()));
  }

  on(): never {
    throw new Error('This transport has no events.');
  }

  unwrap<T>(): T {
    return this.#broker as T;
  }

  #subscribe(queue: Queue, handler: MessageHandler): Subscription {
    if (handler.next) throw new Error(`The queue ${queue} has more than one handler.`);
    const { prefetch } = handler.extras as QueueOptions;
    const size = typeof prefetch === 'function' ? prefetch() : prefetch;
    const call = async (message: unknown, delivery: Delivery) => {
      // Nest returns an Observable only for an error or an interceptor.
      const outcome: unknown = await handler(message, delivery);
      if (isObservable(outcome)) await lastValueFrom(outcome, { defaultValue: undefined });
    };
    return queue === 'result'
      ? this.#broker.consume(queue, size, createResultHandler(call))
      : this.#broker.consume(queue, size, createJobHandler(queue, call, this.#quarantine));
  }
}
