import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

export type TcpProxy = Awaited<ReturnType<typeof startTcpProxy>>;

/** A TCP proxy to the loopback server of `targetUrl`. Its `url` is that URL with the proxy's port. */
export async function startTcpProxy(targetUrl: string) {
  const url = new URL(targetUrl);
  let targetPort = Number(url.port);
  const sockets = new Set<Socket>();
  const stalledSockets = new WeakSet<Socket>();
  let state: 'open' | 'stalled' | 'refusing' = 'open';

  function relay(from: Socket, to: Socket) {
    sockets.add(from);
    if (state === 'stalled') stalledSockets.add(from);
    from.on('data', (bytes) => stalledSockets.has(from) || to.write(bytes));
    from.on('error', () => {});
    from.on('close', () => {
      sockets.delete(from);
      if (!stalledSockets.has(from)) to.end();
    });
  }

  const server = createServer({ noDelay: true }, (client) => {
    if (state === 'refusing') return client.destroy();
    const upstream = connect({ host: '127.0.0.1', port: targetPort, noDelay: true });
    relay(client, upstream);
    relay(upstream, client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url.port = String((server.address() as AddressInfo).port);

  const disconnect = () => sockets.forEach((socket) => socket.destroy());
  return {
    url: url.href,
    /** Closes the current connections. New ones work. */
    disconnect,
    /** Closes the current connections, and refuses new ones until `restore`. */
    refuse() {
      state = 'refusing';
      disconnect();
    },
    /** Discards all bytes and closes, as a lost route does. Neither peer is notified. */
    stall() {
      state = 'stalled';
      sockets.forEach((socket) => stalledSockets.add(socket));
    },
    /** Sends new connections to another port, as a load balancer does when a server fails. */
    setTargetPort(port: number) {
      targetPort = port;
    },
    /** New connections work again. Stalled ones stay stalled. */
    restore() {
      state = 'open';
    },
    close() {
      server.close();
      disconnect();
    },
  };
}
