import type { MessageOf, Queue } from '#contracts';
import { PublishRejectedError, type QueueState } from '../broker.ts';
import type { BrokerCall, BrokerReply } from './protocol.ts';

const CLOSED_REPLY = { kind: 'reply', error: { message: 'The consumer has exited.', isRejection: true } } as const;

/** The calling side of `handleBrokerCall`: the queues of another process or thread. */
export class RemoteQueues {
  readonly #send: (call: BrokerCall) => void;
  readonly #pendingCalls = new Map<number, (reply: BrokerReply) => void>();
  #lastCallId = 0;
  #isClosed = false;

  constructor(send: (call: BrokerCall) => void) {
    this.#send = send;
  }

  async publish<Q extends Queue>(queue: Q, message: MessageOf<Q>, ttlMs: number): Promise<void> {
    const { error, sourceImage } = await this.#call({ kind: 'publish', id: ++this.#lastCallId, queue, message, ttlMs });
    if (sourceImage) Object.assign(message, { sourceImage });
    if (error) throw new (error.isRejection ? PublishRejectedError : Error)(error.message);
  }

  async inspect(queue: Queue): Promise<QueueState | null> {
    return (await this.#call({ kind: 'inspect', id: ++this.#lastCallId, queue })).state ?? null;
  }

  receiveReply(reply: BrokerReply): void {
    this.#pendingCalls.get(reply.id)?.(reply);
    this.#pendingCalls.delete(reply.id);
  }

  /** Pending and later calls end as they do on a disconnected broker. */
  close(): void {
    this.#isClosed = true;
    for (const id of this.#pendingCalls.keys()) this.receiveReply({ ...CLOSED_REPLY, id });
  }

  #call(call: BrokerCall): Promise<BrokerReply> {
    if (this.#isClosed) return Promise.resolve({ ...CLOSED_REPLY, id: call.id });
    return new Promise((resolve) => {
      this.#pendingCalls.set(call.id, resolve);
      this.#send(call);
    });
  }
}
