import { randomUUID } from 'node:crypto';
import { decode, encode } from '@msgpack/msgpack';
import type { ReplicaChannel, ReplicaHandlers } from '../broker.ts';
import { AmqpConnection, type Session } from './amqp-connection.ts';
import { getTypedQueueName } from './topology.ts';

const MESSAGE_TTL_MS = 5000;

/**
 * The leader is the single active consumer of a shared queue, and each replica has an exclusive queue for replies.
 * The channel has its own connection, because a broker alarm blocks every connection that publishes.
 */
export class AmqpReplicaChannel implements ReplicaChannel {
  readonly connection: AmqpConnection;
  readonly #leaderQueue: string;
  readonly #handlers: ReplicaHandlers;
  /** Set once the session's queues exist. `id` is the name of the reply queue. */
  #member: { session: Session; id: string; leaderQueue: string; isLeader: boolean } | undefined;

  constructor(url: string, timeoutMs: number, leaderQueue: string, handlers: ReplicaHandlers) {
    this.#leaderQueue = leaderQueue;
    this.#handlers = handlers;
    const onSession = (session: Session) => void this.#join(session).catch(session.end);
    const queues = { [leaderQueue]: { 'x-single-active-consumer': true } };
    this.connection = new AmqpConnection('replica channel', url, timeoutMs, onSession, queues);
  }

  sendToLeader(message: unknown): void {
    const member = this.#member;
    if (member?.isLeader) this.#handlers.onRequest(message, member.id);
    else if (member) this.#publish(member.leaderQueue, message);
  }

  sendToReplica(replicaId: string, message: unknown): void {
    if (replicaId === this.#member?.id) this.#handlers.onReply(message);
    else this.#publish(replicaId, message);
  }

  #publish(queue: string, message: unknown): void {
    if (!this.#member || this.#member.session !== this.connection.session || this.connection.blocked) return;
    const { session, id } = this.#member;
    try {
      session.channel.sendToQueue(queue, Buffer.from(encode(message)), { replyTo: id, expiration: MESSAGE_TTL_MS });
    } catch (error) {
      session.end(error);
    }
  }

  async #join(session: Session): Promise<void> {
    const { channel, queueType } = session;
    const leaderQueue = getTypedQueueName(this.#leaderQueue, queueType);
    const member = { session, id: `${this.#leaderQueue}.${randomUUID()}`, leaderQueue, isLeader: false };
    const consume = (queue: string, handle: (message: unknown, replyTo: string) => void) =>
      channel.consume(
        queue,
        (delivery) => {
          try {
            if (!delivery) throw new Error(`The queue ${queue} was deleted.`);
            handle(decode(delivery.content), String(delivery.properties.replyTo));
          } catch (error) {
            session.end(error);
          }
        },
        { noAck: true },
      );
    await channel.assertQueue(member.id, { exclusive: true, durable: false });
    await consume(member.id, (message) => this.#handlers.onReply(message));
    this.#member = member;
    session.ended.addEventListener('abort', () => (member.isLeader = false));
    await consume(leaderQueue, (message, replicaId) => {
      member.isLeader = true;
      this.#handlers.onRequest(message, replicaId);
    });
    this.#handlers.onConnect();
  }
}
