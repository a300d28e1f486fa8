import { type MessageOf, type Queue, QUEUES } from '#contracts';
import { type Handler, PublishRejectedError, type QueueState, type Subscription } from '../broker.ts';
import { InFlightDeliveries } from '../in-flight-deliveries.ts';

interface Entry<Q extends Queue> {
  message: MessageOf<Q>;
  bytes: number;
  expiresAt: number;
  redelivered: boolean;
}

/** Counts the images of a render job or a result. Only `maxMessages` bounds the other fields. */
function getMessageBytes(message: MessageOf<Queue>): number {
  if (!('sourceImage' in message)) return 'image' in message ? (message.image?.bytes.length ?? 0) : 0;
  const { sourceImage, icon, template } = message;
  const remoteBytes = template?.remoteImages?.reduce(
    (sum, image) => sum + ('bytes' in image ? image.bytes.length : 0),
    0,
  );
  return (sourceImage?.length ?? 0) + (icon?.length ?? 0) + (remoteBytes ?? 0);
}

export class MemoryQueue<Q extends Queue> {
  readonly #name: Q;
  readonly #entries: Entry<Q>[] = [];
  readonly #consumers = new Set<{ deliveries: InFlightDeliveries<Q>; prefetch: number }>();
  #bytes = 0;
  #isDeliveryScheduled = false;

  constructor(name: Q) {
    this.#name = name;
  }

  get state(): QueueState {
    this.#dropExpired();
    return { ready: this.#entries.length, consumers: this.#consumers.size };
  }

  add(message: MessageOf<Q>, ttlMs: number): void {
    const bytes = getMessageBytes(message);
    const { maxMessages, maxBytes } = QUEUES[this.#name];
    if (this.state.ready >= maxMessages || this.#bytes + bytes > maxBytes) {
      throw new PublishRejectedError(`The queue ${this.#name} is full.`);
    }
    this.#entries.push({ message, bytes, expiresAt: Date.now() + ttlMs, redelivered: false });
    this.#bytes += bytes;
    this.#scheduleDelivery();
  }

  consume(prefetch: number, handler: Handler<Q>): Subscription {
    const consumer = { prefetch, deliveries: new InFlightDeliveries(handler, () => this.#scheduleDelivery()) };
    this.#consumers.add(consumer);
    this.#scheduleDelivery();
    return {
      drain: () => {
        this.#consumers.delete(consumer);
        return consumer.deliveries.drain();
      },
    };
  }

  /** Handlers never run inside the call of a publisher or of another handler. */
  #scheduleDelivery(): void {
    if (this.#isDeliveryScheduled || this.#entries.length === 0) return;
    this.#isDeliveryScheduled = true;
    queueMicrotask(() => {
      this.#isDeliveryScheduled = false;
      for (const { deliveries, prefetch } of this.#consumers) {
        while (!deliveries.draining && deliveries.prefetchedCount < prefetch && this.state.ready > 0)
          this.#deliver(deliveries);
      }
    });
  }

  #deliver(deliveries: InFlightDeliveries<Q>): void {
    const entry = this.#shift();
    void deliveries.handle(entry.message, entry.redelivered, (handled) => {
      if (handled) return;
      this.#entries.unshift({ ...entry, redelivered: true });
      this.#bytes += entry.bytes;
      this.#scheduleDelivery();
    });
  }

  #dropExpired(): void {
    const now = Date.now();
    while (this.#entries[0] && this.#entries[0].expiresAt <= now) this.#shift();
  }

  #shift(): Entry<Q> {
    const entry = this.#entries.shift()!;
    this.#bytes -= entry.bytes;
    return entry;
  }
}
