import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createListenError } from '#config';

interface Address {
  host: string;
  port: number;
  /** The setting that the error names if the port is in use. */
  setting: string;
}

/** Serves `routes` until the process exits, and returns the base URL. */
export async function serveRoutes({ host, port, setting }: Address, routes: Record<string, RequestListener>) {
  const byPath = new Map(Object.entries(routes));
  const server = createServer((request, response) => {
    const handler = byPath.get(request.url!.split('?', 1)[0]!);
    if (handler) handler(request, response);
    else response.writeHead(404).end();
  });
  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    throw createListenError(setting, host, port, error);
  });
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}
