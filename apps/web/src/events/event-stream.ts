import type { OutgoingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';
import { MIB } from '#config';
import { onResponseClosed } from '../http/on-response-closed.ts';

const HEARTBEAT_MS = 15_000;
/** A reader with more unread data is disconnected, which bounds memory. */
const MAX_UNREAD_BYTES = 2 * MIB;

/** Turns `reply` into a stream of server-sent events. */
export function openEventStream(reply: FastifyReply) {
  const response = reply.hijack().raw;
  response.writeHead(200, {
    ...(reply.getHeaders() as OutgoingHttpHeaders),
    'content-type': 'text/event-stream; charset=utf-8',
    'cache-control': 'no-store',
    'x-accel-buffering': 'no',
    connection: 'close',
  });
  const write = (message: string) => {
    if (response.writableLength > MAX_UNREAD_BYTES) response.destroy();
    else if (!response.writableEnded) response.write(`${message}\n\n`);
  };
  const heartbeat = setInterval(() => write(':'), HEARTBEAT_MS).unref();
  onResponseClosed(reply, () => clearInterval(heartbeat));
  write('retry: 1000');
  return {
    send: (name: string, json: string) => write(`event: ${name}\ndata: ${json}`),
    /** A reader that reconnects sends `lastEventId` back in the Last-Event-ID header. */
    end(lastEventId?: number) {
      if (lastEventId !== undefined) write(`id: ${lastEventId}`);
      response.end();
    },
  };
}
