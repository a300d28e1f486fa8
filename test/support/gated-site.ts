import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import sharp from 'sharp';

export type GatedSite = Awaited<ReturnType<typeof startGatedSite>>;

/** A healthy site that counts requests, and whose responses a test can delay. A page's title is its path. */
export async function startGatedSite({ delayMs = 0 } = {}) {
  const photo = await sharp({ create: { width: 640, height: 336, channels: 3, background: 'teal' } })
    .jpeg()
    .toBuffer();
  const requests: { path: string; headers: IncomingHttpHeaders }[] = [];
  let gate: PromiseWithResolvers<void> | undefined;
  let pages = 0;

  const server = createServer(async (request, response) => {
    const path = request.url!.split('?')[0]!;
    requests.push({ path, headers: request.headers });
    if (!path.startsWith('/pages/')) return response.writeHead(404).end();
    await sleep(delayMs);

    if (path.endsWith('.jpg')) {
      return response.writeHead(200, { 'content-type': 'image/jpeg' }).end(photo);
    }
    await gate?.promise;
    const tags = `<meta property="og:title" content="${path}"><meta property="og:image" content="${path}.jpg">`;
    response.writeHead(200, { 'content-type': 'text/html' });
    response.end(`<html><head>${tags}<meta property="og:description" content="A page."></head><body></body></html>`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  return {
    requests,
    /** URLs that no earlier call returned. */
    newUrls: (count: number, name = 'page') =>
      Array.from({ length: count }, () => `${origin}/pages/${name}-${++pages}`),
    visits: (url: string) => requests.filter(({ path }) => origin + path === url).length,
    hold() {
      gate ??= Promise.withResolvers();
    },
    release() {
      gate?.resolve();
      gate = undefined;
    },
    close: () => server.close().closeAllConnections(),
  };
}
