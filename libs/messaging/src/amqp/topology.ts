// A classic queue costs the least, but is on one node, and can be neither declared nor deleted while that node is down.
// So after the first such outage, every service uses quorum queues of other names.
import type { ChannelModel, ConfirmChannel } from 'amqplib';
import { withTimeout } from '#async';
import { QUEUE_NAMES, QUEUES } from '#contracts';
import { getAmqpQueueName } from '../queues.ts';

export type QueueType = 'classic' | 'quorum';

/** Holds one message after a failover. It has no consumer. */
const FAILOVER_QUEUE = 'linkcard.failover';

class QueueStalledError extends Error {}

export const isNodeDownError = (error: unknown) =>
  error instanceof QueueStalledError ||
  /NOT_FOUND.* (is down or inaccessible|is stopped by supervisor)/.test(String(error));

export const getTypedQueueName = (name: string, type: QueueType) => (type === 'quorum' ? `${name}.quorum` : name);

export async function readQueueType(channel: ConfirmChannel): Promise<QueueType> {
  const { messageCount } = await channel.assertQueue(FAILOVER_QUEUE, {
    durable: true,
    arguments: { 'x-queue-type': 'quorum', 'x-max-length': 1 },
  });
  return messageCount > 0 ? 'quorum' : 'classic';
}

export async function recordFailover(channel: ConfirmChannel): Promise<void> {
  channel.sendToQueue(FAILOVER_QUEUE, Buffer.alloc(0), { persistent: true });
  await channel.waitForConfirms();
}

/** Queue arguments by the classic queue's name. */
export type QueueArguments = Record<string, object>;

export const STAGE_QUEUES: QueueArguments = Object.fromEntries(
  QUEUE_NAMES.map((queue) => {
    const { maxMessages, maxBytes } = QUEUES[queue];
    const limits = { 'x-max-length': maxMessages, 'x-max-length-bytes': maxBytes, 'x-overflow': 'reject-publish' };
    return [getAmqpQueueName(queue), limits];
  }),
);

/**
 * After a node has crashed, RabbitMQ takes a minute to reject the declaration of its classic queues.
 * So one that has no response after `stallMs`, while another channel has, throws a `QueueStalledError`.
 */
export async function declareQueues(
  connection: ChannelModel,
  channel: ConfirmChannel,
  { queues, type, stallMs }: { queues: QueueArguments; type: QueueType; stallMs: number },
): Promise<void> {
  for (const [name, queueArguments] of Object.entries(queues)) {
    const options = { durable: true, arguments: { 'x-queue-type': type, ...queueArguments } };
    const declaration = channel.assertQueue(getTypedQueueName(name, type), options);
    if (type === 'classic' && !(await withTimeout(stallMs, declaration, null))) {
      const probe = await connection.createConfirmChannel();
      await readQueueType(probe.on('error', () => {}));
      if (!(await withTimeout(stallMs / 2, declaration, null)))
        throw new QueueStalledError(`The queue ${name} does not respond.`);
    }
    await declaration;
  }
}
