import type { MessageOf, Queue } from '#contracts';
import { log } from '#telemetry';
import type { Handler, QueueState, Subscription } from '../broker.ts';
import { MemoryBroker } from '../memory/memory-broker.ts';
import type { ChildMessage, ParentMessage } from './protocol.ts';
import { RemoteQueues } from './remote-queues.ts';

const HEARTBEAT_MS = 250;

function sendToParent(message: ChildMessage): Promise<unknown> {
  return new Promise((resolve) => process.send!(message, undefined, {}, resolve));
}

/** The broker inside a quarantine process. Jobs come from the parent, and what is published goes to the parent. */
export class IpcBroker extends MemoryBroker {
  readonly #jobIds = new WeakMap<object, number>();
  readonly #parentQueues = new RemoteQueues((call) => void sendToParent(call));

  /** Receives jobs, and resolves when the parent requests a drain. */
  serve(): Promise<void> {
    const sendHeartbeat = () => void sendToParent({ kind: 'heartbeat' });
    setInterval(sendHeartbeat, HEARTBEAT_MS);
    sendHeartbeat();
    return new Promise((resolve) => {
      process.on('message', (message: ParentMessage) => {
        if (message.kind === 'drain') return resolve();
        if (message.kind === 'reply') return this.#parentQueues.receiveReply(message);
        const { id, queue, job } = message;
        this.#jobIds.set(job, id);
        // A full queue is not the job's error. Web sends it again when its lease ends.
        super.publish(queue, job, Infinity).catch(() => sendToParent({ kind: 'done', id }));
      });
    });
  }

  override publish<Q extends Queue>(queue: Q, message: MessageOf<Q>, ttlMs: number): Promise<void> {
    return this.#parentQueues.publish(queue, message, ttlMs);
  }

  override inspect(queue: Queue): Promise<QueueState | null> {
    return this.#parentQueues.inspect(queue);
  }

  override consume<Q extends Queue>(queue: Q, prefetch: number, handler: Handler<Q>): Subscription {
    return super.consume(queue, prefetch, async (job, delivery) => {
      const id = this.#jobIds.get(job)!;
      const releasePrefetch = () => {
        delivery.releasePrefetch();
        void sendToParent({ kind: 'releasePrefetch', id });
      };
      try {
        await handler(job, { ...delivery, releasePrefetch });
        await sendToParent({ kind: 'done', id });
      } catch (err) {
        log.error({ err, queue, cardId: job.lease.cardId }, 'a job threw in quarantine');
        await sendToParent({ kind: 'threw', id });
      }
    });
  }
}
