import { once } from 'node:events';
import { type AddressInfo, createServer, type ListenOptions, type Server } from 'node:net';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';

/** Lets a burst of new connections queue in the kernel. */
const BACKLOG = 4096;
/**
 * Node accepts one connection for each listener in an iteration of the event loop, so with one listener a busy loop
 * leaves new callers in the backlog for seconds. Only Linux distributes a port's connections among its listeners.
 */
const LISTENER_COUNT = 16;

/** Returns the listeners. All of them pass their connections to the app's server, which is the first. */
export async function listen(app: NestFastifyApplication, host: string, requestedPort: number): Promise<Server[]> {
  const server: Server = app.getHttpServer();
  const port = await findFreePort(host, requestedPort);
  const options = { port, backlog: BACKLOG, reusePort: await canReusePort(host) };
  await app.listen({ ...options, host } as never);
  if (!options.reusePort) return [server];
  const { address } = server.address() as AddressInfo;
  const others = await Array.fromAsync({ length: LISTENER_COUNT - 1 }, () =>
    openListener({ ...options, host: address }, server),
  );
  return [server, ...others];
}

export function closeListener(listener: Server): Promise<unknown> {
  return new Promise((resolve) => listener.close(resolve));
}

/** Rejects if `port` is in use. With `reusePort` alone, a second process would silently share it. */
async function findFreePort(host: string, port: number): Promise<number> {
  const probe = await openListener({ host, port });
  const address = probe.address() as AddressInfo;
  await closeListener(probe);
  return address.port;
}

/** A sandbox or an emulator of Linux may reject `SO_REUSEPORT`. */
async function canReusePort(host: string): Promise<boolean> {
  if (process.platform !== 'linux') return false;
  const probe = await openListener({ host, port: 0, reusePort: true }).catch(() => undefined);
  if (probe) await closeListener(probe);
  return probe !== undefined;
}

async function openListener(options: ListenOptions, server?: Server): Promise<Server> {
  // The socket options are those of `node:http`.
  const listener = createServer({ allowHalfOpen: true, noDelay: true }, (socket) =>
    server ? server.emit('connection', socket) : socket.destroy(),
  );
  await once(listener.listen(options), 'listening');
  return listener;
}
