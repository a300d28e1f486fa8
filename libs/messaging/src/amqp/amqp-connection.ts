import { setTimeout as sleep } from 'node:timers/promises';
import { type AmqpConnectionManager, connect } from 'amqp-connection-manager';
import type { ChannelModel, ConfirmChannel } from 'amqplib';
import { withTimeout } from '#async';
import type { Queue } from '#contracts';
import { log } from '#telemetry';
import { getAmqpQueueName } from '../queues.ts';
import {
  declareQueues,
  getTypedQueueName,
  isNodeDownError,
  type QueueArguments,
  type QueueType,
  readQueueType,
  recordFailover,
  STAGE_QUEUES,
} from './topology.ts';

const RECONNECT_SECONDS = 0.5;
const CLOSE_TIMEOUT_MS = 2000;
const QUEUE_TYPE_POLL_MS = 3000;
const REMEDIES: [RegExp, string][] = [
  [/self.signed certificate|unable to (verify|get local)/, "Set NODE_EXTRA_CA_CERTS to the file of the broker's CA."],
  [/does not match certificate/, "Use a host name from the broker's certificate in LINKCARD_AMQP_URL."],
  [
    /wrong version number|packet length too long/,
    "That port has no TLS. Use the broker's TLS port, usually 5671, in LINKCARD_AMQP_URL.",
  ],
];

/** One established connection. Any error ends it, and the next session redeclares the queues. */
export interface Session {
  readonly channel: ConfirmChannel;
  readonly queueType: QueueType;
  readonly getQueueName: (queue: Queue) => string;
  readonly ended: AbortSignal;
  readonly end: (reason: unknown) => void;
}

/**
 * A reconnecting RabbitMQ connection. It uses plain channels: the manager's ChannelWrapper buffers
 * without limit during an outage, and would acknowledge an old connection's messages on the new one.
 */
export class AmqpConnection {
  /** Null while disconnected. */
  session: Session | null = null;
  /** The broker has a memory or disk alarm, and has stopped reading from this connection. */
  blocked = false;

  readonly #role: string;
  readonly #queues: QueueArguments;
  readonly #manager: AmqpConnectionManager;
  readonly #onSession: (session: Session) => void;
  /** Aborting it destroys the socket, which is the only way to disconnect from an unresponsive broker. */
  #socket = new AbortController();
  #lastErrorText: string | undefined;
  #closing = false;
  /** The last session ended because the node of a classic queue is down. */
  #needsFailover = false;

  constructor(
    role: string,
    url: string,
    timeoutMs: number,
    onSession: (session: Session) => void,
    queues = STAGE_QUEUES,
  ) {
    this.#queues = queues;
    this.#role = role;
    this.#onSession = onSession;
    const clientProperties = { connection_name: `linkcard ${role}` };
    this.#manager = connect(null, {
      // Two missed heartbeats end a connection.
      heartbeatIntervalInSeconds: Math.ceil(timeoutMs / 2000),
      reconnectTimeInSeconds: RECONNECT_SECONDS,
      findServers: () => {
        if (!this.#closing) this.#socket = new AbortController();
        const connectionOptions = { noDelay: true, timeout: timeoutMs, signal: this.#socket.signal, clientProperties };
        return Promise.resolve({ url, connectionOptions });
      },
    });
    this.#manager.on('connect', ({ connection }) => void this.#openSession(connection, timeoutMs));
    this.#manager.on('connectFailed', ({ err }) => {
      // The whole broker may be restarting.
      this.#needsFailover = false;
      this.#endSession(err);
    });
    this.#manager.on('disconnect', ({ err }) => this.#endSession(err));
    this.#manager.on('blocked', ({ reason }) => {
      this.blocked = true;
      log.warn({ reason }, 'the broker has blocked publishing');
    });
    this.#manager.on('unblocked', () => {
      this.blocked = false;
      log.info('the broker has unblocked publishing');
    });
  }

  async close(): Promise<void> {
    this.#closing = true;
    const { session } = this;
    this.session = null;
    if (!session) this.#socket.abort();
    // Close the channel first, so that pending acks are flushed.
    await withTimeout(CLOSE_TIMEOUT_MS, Promise.allSettled([session?.channel.close()]), null);
    await withTimeout(session ? CLOSE_TIMEOUT_MS : 0, Promise.allSettled([this.#manager.close()]), null);
    this.#socket.abort();
  }

  async #openSession(connection: ChannelModel, timeoutMs: number): Promise<void> {
    const socket = this.#socket;
    const end = (reason: unknown) => {
      if (socket !== this.#socket) return;
      this.#needsFailover ||= isNodeDownError(reason);
      this.#endSession(reason);
    };
    const timer = setTimeout(() => end(new Error(`Declaring the queues timed out after ${timeoutMs} ms.`)), timeoutMs);
    try {
      const channel = await connection.createConfirmChannel();
      channel.on('error', end);
      const queueType = await this.#selectQueueType(channel);
      await declareQueues(connection, channel, { queues: this.#queues, type: queueType, stallMs: timeoutMs / 3 });
      socket.signal.throwIfAborted();
      const getQueueName = (queue: Queue) => getTypedQueueName(getAmqpQueueName(queue), queueType);
      this.session = { channel, queueType, getQueueName, ended: socket.signal, end };
      this.#watchQueueType(this.session, timeoutMs).catch(end);
      this.#lastErrorText = undefined;
      log.info({ role: this.#role, queueType }, 'connected to the broker');
      this.#onSession(this.session);
    } catch (error) {
      end(error);
    } finally {
      clearTimeout(timer);
    }
  }

  async #selectQueueType(channel: ConfirmChannel): Promise<QueueType> {
    const queueType = await readQueueType(channel);
    const needsFailover = this.#needsFailover && queueType === 'classic';
    this.#needsFailover = false;
    if (!needsFailover) return queueType;
    await recordFailover(channel);
    log.warn({ role: this.#role }, "a queue's broker node is down, so all services switch to quorum queues");
    return 'quorum';
  }

  /** Rejects when the session ends, or when another service has failed over, which this one may not have noticed. */
  async #watchQueueType({ channel, queueType, ended }: Session, timeoutMs: number): Promise<never> {
    for (;;) {
      await sleep(QUEUE_TYPE_POLL_MS, undefined, { signal: ended, ref: false });
      const poll = readQueueType(channel);
      // A request for a queue on a crashed node stalls the whole channel.
      if (!(await withTimeout(timeoutMs, poll, null)) && !this.blocked) {
        throw new Error(`The channel did not respond in ${timeoutMs} ms.`);
      }
      if ((await poll) !== queueType) throw new Error(`The ${queueType} queues are no longer in use.`);
    }
  }

  #endSession(reason: unknown): void {
    if (this.#socket.signal.aborted || this.#closing) return;
    this.session = null;
    this.blocked = false;
    this.#socket.abort();
    if (String(reason) === this.#lastErrorText) return;
    this.#lastErrorText = String(reason);
    const remedy = REMEDIES.find(([pattern]) => pattern.test(String(reason)))?.[1];
    log.warn({ role: this.#role, reason: this.#lastErrorText, remedy }, 'no connection to the broker, reconnecting');
  }
}
