import type { FastifyReply } from 'fastify';

/** Calls `callback` when the response has been sent or the connection has closed. */
export function onResponseClosed({ raw: response, request }: FastifyReply, callback: () => void): void {
  const { socket } = request.raw;
  if (socket.destroyed) return callback();
  if (response.socket) return void response.once('close', callback);
  // A pipelined response has no socket until earlier ones end, and emits no `close` if the connection closes first.
  const onClose = () => {
    socket.off('close', onClose);
    response.off('close', onClose);
    callback();
  };
  socket.setMaxListeners(0).once('close', onClose);
  response.once('close', onClose);
}
