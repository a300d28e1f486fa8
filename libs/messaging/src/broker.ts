import type { MessageOf, Queue } from '#contracts';

export interface QueueState {
  /** Messages that have not been delivered yet. */
  ready: number;
  consumers: number;
}

export interface Delivery {
  readonly redelivered: boolean;
  /** Aborted when the service starts to drain. */
  readonly draining: AbortSignal;
  /** Frees this message's prefetch slot while it stays unacknowledged. */
  releasePrefetch(): void;
}

/** The message is acknowledged when the promise resolves. If it rejects, the message is requeued after a delay. */
export type Handler<Q extends Queue> = (message: MessageOf<Q>, delivery: Delivery) => Promise<void>;

export interface Subscription {
  /** Stops deliveries, and resolves once those in flight are settled. */
  drain(): Promise<void>;
}

/** Transient messages between an app's replicas and their leader. A message is lost if either is disconnected. */
export interface ReplicaChannel {
  sendToLeader(message: unknown): void;
  sendToReplica(replicaId: string, message: unknown): void;
}

export interface ReplicaHandlers {
  /** Called after each reconnection too. The replica then has a new id. */
  onConnect(): void;
  /** Called only in the leader. */
  onRequest(message: unknown, replicaId: string): void;
  onReply(message: unknown): void;
}

/** The broker is disconnected, or the queue is full. The message was not buffered. */
export class PublishRejectedError extends Error {
  override readonly name = 'PublishRejectedError';
}

/** The queues between the apps, in memory or on RabbitMQ. Also Nest's injection token for them. */
export abstract class Broker {
  /** Whether messages outlive this process. */
  abstract readonly durable: boolean;
  abstract readonly connected: boolean;

  /** Resolves once the broker has confirmed the message, which expires unless it is delivered within `ttlMs`. */
  abstract publish<Q extends Queue>(queue: Q, message: MessageOf<Q>, ttlMs: number): Promise<void>;

  /** Null while disconnected. */
  abstract inspect(queue: Queue): Promise<QueueState | null>;

  /** Holds at most `prefetch` messages at a time, not counting those that called `releasePrefetch`. */
  abstract consume<Q extends Queue>(queue: Q, prefetch: number, handler: Handler<Q>): Subscription;

  /** Undefined if the broker serves a single process. The channel closes with the broker. */
  openReplicaChannel?(name: string, handlers: ReplicaHandlers): ReplicaChannel;

  abstract close(): Promise<void>;
}
