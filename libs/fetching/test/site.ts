import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import sharp from 'sharp';
import { createFetcher, readFetchSettings } from '../src/index.ts';

type Handler = (response: http.ServerResponse, request: http.IncomingMessage) => unknown;

const cleanups: (() => unknown)[] = [];
afterEach(() => Promise.all(cleanups.splice(0).map((cleanUp) => cleanUp())));

export function afterTest(cleanUp: () => unknown) {
  cleanups.push(cleanUp);
}

/** A loopback server for one test. Routes are paths without a query; `*` matches any other path except /favicon.ico. */
export async function site(routes: Record<string, Handler>, { host = '127.0.0.1', tls = undefined as any } = {}) {
  const requests: http.IncomingMessage[] = [];
  const listener = (request, response) => {
    requests.push(request);
    const path = request.url.split('?')[0];
    (routes[path] ?? (path !== '/favicon.ico' && routes['*'] ? routes['*'] : status(404)))(response, request);
  };
  const server = tls ? https.createServer(tls, listener) : http.createServer(listener);
  const sockets = new Set<any>();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, host), 'listening');
  afterTest(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const { port } = server.address() as any;
  return {
    server,
    port,
    requests,
    url: (path = '/') => `${tls ? 'https' : 'http'}://${host}:${port}${path}`,
    paths: () => requests.map(({ url }) => url),
    connections: () => sockets.size,
    open: () => [...sockets].filter((socket) => !socket.destroyed).length,
  };
}

/** Timeouts are long unless `env` overrides them, so that tests pass on a slow machine. */
export function createTestFetcher(env: Record<string, string | number> = {}, getDownstreamCapacity?: (lane) => number) {
  const longTimeouts = ['PAGE_TIMEOUT', 'BODY_TIMEOUT', 'PICTURE_TIMEOUT', 'ICON_WAIT', 'FETCH_WAIT', 'STALL'];
  const all = {
    ALLOW_NETWORKS: '127.0.0.1/32',
    ...Object.fromEntries(longTimeouts.map((name) => [`${name}_SECONDS`, 300])),
    ...env,
  };
  const variables = Object.fromEntries(Object.entries(all).map(([name, value]) => [`LINKCARD_${name}`, String(value)]));
  const fetcher = createFetcher(readFetchSettings(variables), getDownstreamCapacity);
  afterTest(() => fetcher.close());
  const get = (url: string, request = {}, hooks = {}) =>
    fetcher.fetch({ url, language: 'en', layout: 'large', ...request }, hooks);
  const fail = (...args: Parameters<typeof get>): Promise<any> =>
    get(...args).then(
      () => 'succeeded',
      (error) => error,
    );
  return { get, fail, load: () => fetcher.getLoad(), scheduler: fetcher.scheduler, variables };
}

export const head = (title: string, ...images: string[]) =>
  `<!doctype html><head><meta property="og:title" content="${title}">` +
  images.map((url) => `<meta property="og:image" content="${url}">`).join('') +
  '</head><body>';

export const send =
  (type: string, body: string | Uint8Array, headers = {}, code = 200): Handler =>
  (response) =>
    response.writeHead(code, { 'content-type': type, ...headers }).end(body);
export const html = (body: string | Uint8Array, headers = {}, code = 200) => send('text/html', body, headers, code);
export const page = (title: string, ...images: string[]) => html(head(title, ...images));
export const status = (code: number, headers = {}) => send('text/plain', '', headers, code);
export const redirect = (location: string, headers = {}) => status(302, { location, ...headers });
export const hang: Handler = () => {};

/** Sends `start`, then repeats `piece` until the connection closes. */
export const endless =
  (type: string, start: string | Uint8Array, piece: string | Uint8Array = ' '): Handler =>
  (response) => {
    response.writeHead(200, { 'content-type': type }).write(start);
    const timer = setInterval(() => response.write(piece), 20);
    response.on('close', () => clearInterval(timer));
  };

/** Two gray bands, since the fetcher skips a blank image. */
export function createImage(width: number, height: number) {
  const pixels = Buffer.alloc(width * height, 40).fill(200, (width * height) >> 1);
  return sharp(pixels, { raw: { width, height, channels: 1 } });
}
export const png = async (width: number, height: number) =>
  send('image/png', await createImage(width, height).png().toBuffer());
