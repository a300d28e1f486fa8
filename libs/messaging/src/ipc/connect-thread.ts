import { isMarkedAsUntransferable, type MessagePort } from 'node:worker_threads';
import { batchByIteration } from '#async';
import type { Queue } from '#contracts';
import type { Broker } from '../broker.ts';
import { MemoryBroker } from '../memory/memory-broker.ts';
import { getRenderImage, handleBrokerCall, type BrokerCall, type BrokerReply } from './protocol.ts';
import { RemoteQueues } from './remote-queues.ts';

/**
 * Joins the in-memory brokers of two threads. Call it at both ends of `port`. A queue lives in the thread that consumes
 * it, so the publishing thread keeps no state for a job in flight. On RabbitMQ each thread has its own connection.
 */
export function connectThread(broker: Broker, port: MessagePort, remoteQueueNames: Queue[]): void {
  if (!(broker instanceof MemoryBroker)) return;
  // Each postMessage wakes the other thread.
  const send = batchByIteration<BrokerCall | BrokerReply>((messages) =>
    port.postMessage(messages, [...new Set(messages.flatMap(getTransferList))]),
  );
  const remoteQueues = new RemoteQueues(send);
  broker.forward(remoteQueueNames, remoteQueues);
  port.on('close', () => remoteQueues.close());
  port.on('message', (messages: (BrokerCall | BrokerReply)[]) => {
    for (const message of messages) {
      if (message.kind === 'reply') remoteQueues.receiveReply(message);
      else void handleBrokerCall(broker, message).then(send);
    }
  });
}

/** A render job's image moves to the other thread without a copy, so its publisher must not keep it. */
function getTransferList(message: BrokerCall | BrokerReply): ArrayBuffer[] {
  const image = getRenderImage(message);
  const ownsBuffer = image && image.length > 0 && image.length === image.buffer.byteLength;
  return ownsBuffer && !isMarkedAsUntransferable(image.buffer) ? [image.buffer as ArrayBuffer] : [];
}
