import type { MessageOf, Queue } from '#contracts';
import { PublishRejectedError } from '../broker.ts';
import { encodeMessage } from './codec.ts';
import { AmqpConnection } from './amqp-connection.ts';

/** RabbitMQ's default `max_message_size`. It closes the channel that sends more. */
const MAX_MESSAGE_BYTES = 16 * 2 ** 20;
const MAX_UNCONFIRMED_BYTES = 2 * MAX_MESSAGE_BYTES;

/** Confirmed publishes, on a separate connection, so that a broker that blocks it still receives consumers' acks. */
export class Publisher {
  readonly connection: AmqpConnection;
  readonly #timeoutMs: number;
  #unconfirmedBytes = 0;

  constructor(url: string, timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
    this.connection = new AmqpConnection('publisher', url, timeoutMs, ({ channel, end }) => {
      channel.on('return', () => end(new Error('A queue has been deleted.')));
    });
  }

  async publish(queue: Queue, message: MessageOf<Queue>, ttlMs: number): Promise<void> {
    const { session, blocked } = this.connection;
    if (!session) throw new PublishRejectedError('The broker is disconnected.');
    if (blocked) throw new PublishRejectedError('The broker has a memory or disk alarm.');
    if (this.#unconfirmedBytes > MAX_UNCONFIRMED_BYTES)
      throw new PublishRejectedError('Over 32 MiB of messages are unconfirmed.');
    const content = encodeMessage(message);
    if (content.length > MAX_MESSAGE_BYTES)
      throw new RangeError(`A message of ${content.length} bytes exceeds 16 MiB.`);

    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const timer = setTimeout(() => {
      const timeoutError = new PublishRejectedError(`No publisher confirm after ${this.#timeoutMs} ms.`);
      reject(timeoutError);
      if (!this.connection.blocked) session.end(timeoutError);
    }, this.#timeoutMs);
    const onConfirm = (cause: unknown) => {
      clearTimeout(timer);
      this.#unconfirmedBytes -= content.length;
      // The broker confirms an unroutable message too, just after returning it, which has ended the session.
      if (!cause && !session.ended.aborted) resolve();
      else reject(new PublishRejectedError(`The broker rejected a message for ${queue}.`, { cause }));
    };
    this.#unconfirmedBytes += content.length;
    // Lease expiry recovers what a broker restart loses, and persistence would double its CPU per message.
    const options = { mandatory: true, persistent: false, expiration: Math.max(0, Math.ceil(ttlMs)) };
    try {
      session.channel.sendToQueue(session.getQueueName(queue), content, options, onConfirm);
    } catch (closed) {
      onConfirm(closed);
    }
    return promise;
  }
}
