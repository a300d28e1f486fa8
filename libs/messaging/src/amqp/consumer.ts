import type { ConsumeMessage } from 'amqplib';
import { withTimeout } from '#async';
import type { Queue } from '#contracts';
import { log } from '#telemetry';
import type { Handler, Subscription } from '../broker.ts';
import { InFlightDeliveries } from '../in-flight-deliveries.ts';
import { getRemainingLeaseMs } from '../publish.ts';
import { decodeMessage } from './codec.ts';
import type { Session } from './amqp-connection.ts';

/** The delay before a few free prefetch slots are used, in case more become free. */
const RENEW_DEBOUNCE_MS = 50;
const CANCEL_TIMEOUT_MS = 1000;

/** One `basic.consume`. `credit` is how many more messages the broker may send it. */
interface ConsumerRegistration {
  session: Session;
  credit: number;
  tag: Promise<string>;
}

/**
 * A prefetch limit with early release. RabbitMQ's counts every unacknowledged message, released or not,
 * and cannot be raised. So when its credit is used up and slots are free, a new consumer replaces the old one,
 * whose messages can still be acknowledged.
 */
export class Consumer<Q extends Queue> implements Subscription {
  readonly #queue: Q;
  readonly #prefetch: number;
  readonly #deliveries: InFlightDeliveries<Q>;
  #registration: ConsumerRegistration | undefined;
  #renewTimer: NodeJS.Timeout | undefined;
  #stopping = false;

  constructor(queue: Q, prefetch: number, handler: Handler<Q>) {
    this.#queue = queue;
    this.#prefetch = prefetch;
    this.#deliveries = new InFlightDeliveries(handler, () => this.#renewIfExhausted());
  }

  /** Starts consuming in `session`, and cancels the previous consumer. */
  attach(session: Session): void {
    if (this.#stopping) return;
    const previous = this.#registration;
    const prefetchCount = Math.max(1, this.#freeCapacity);
    const { channel } = session;
    // Sent together, so that another queue's prefetch cannot come between them.
    const tag = Promise.all([
      channel.prefetch(prefetchCount),
      channel.consume(session.getQueueName(this.#queue), (message) => this.#receive(registration, message)),
    ]).then(([, { consumerTag }]) => consumerTag);
    const registration = (this.#registration = { session, credit: prefetchCount, tag });
    tag.then(() => this.#cancel(previous), session.end);
  }

  async drain(): Promise<void> {
    this.#stopping = true;
    clearTimeout(this.#renewTimer);
    // Messages in transit are still handled: requeued, they would be redelivered and go to quarantine.
    await withTimeout(CANCEL_TIMEOUT_MS, this.#cancel(this.#registration), null);
    await this.#deliveries.drain();
  }

  get #freeCapacity(): number {
    return this.#prefetch - this.#deliveries.prefetchedCount;
  }

  async #cancel(registration: ConsumerRegistration | undefined): Promise<void> {
    if (!registration || registration.session.ended.aborted) return;
    await registration.tag.then((tag) => registration.session.channel.cancel(tag)).catch(registration.session.end);
  }

  #renewIfExhausted(isDebounced = false): void {
    const registration = this.#registration;
    if (
      !registration ||
      registration.credit > 0 ||
      this.#freeCapacity <= 0 ||
      this.#stopping ||
      registration.session.ended.aborted
    )
      return;
    if (isDebounced || this.#freeCapacity >= this.#prefetch / 2) return this.attach(registration.session);
    this.#renewTimer ??= setTimeout(() => {
      this.#renewTimer = undefined;
      this.#renewIfExhausted(true);
    }, RENEW_DEBOUNCE_MS);
  }

  #receive(registration: ConsumerRegistration, raw: ConsumeMessage | null): void {
    const { channel, end, ended } = registration.session;
    if (!raw) return end(new Error(`The queue ${this.#queue} was deleted.`));
    if (ended.aborted) return;
    const settle = (handled: boolean) => {
      registration.credit++;
      try {
        if (handled) channel.ack(raw);
        else channel.reject(raw, true);
      } catch (closed) {
        end(closed);
      }
    };
    registration.credit--;
    if (this.#deliveries.draining) return;
    let message;
    try {
      message = decodeMessage(this.#queue, raw.content);
    } catch (error) {
      const reason = error instanceof Error ? error.name : undefined;
      log.error({ queue: this.#queue, bytes: raw.content.length, reason }, 'dropped a message that could not be read');
      return settle(true);
    }
    // Pods' clocks may differ, so only the lease's duration is trusted. The broker has dropped expired messages.
    message.lease.deadline = Date.now() + getRemainingLeaseMs(message.lease, message.lease.sentAt);
    void this.#deliveries.handle(message, raw.fields.redelivered, settle);
    this.#renewIfExhausted();
  }
}
