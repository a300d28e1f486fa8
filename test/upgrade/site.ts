import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import sharp from 'sharp';

/** Fixed, because the fixtures contain it. */
export const ORIGIN = 'http://127.0.41.1:18471';
export const WEBHOOK_SECRET = `whsec_${Buffer.alloc(24, 'upgrade').toString('base64')}`;
export const SETTINGS = {
  LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8',
  LINKCARD_API_KEYS: 'blog:blog-key,chat:chat-key',
  LINKCARD_WEBHOOKS: `chat:${WEBHOOK_SECRET}@${ORIGIN}/webhook`,
};

const createPng = (width: number, height: number, background: string) =>
  sharp({ create: { width, height, channels: 3, background } })
    .composite([{ input: { create: { width: width / 2, height: height / 2, channels: 3, background: 'gold' } } }])
    .png()
    .toBuffer();

/** The site and the webhook receiver of the upgrade fixtures. `state` changes what they do. */
export async function startUpgradeSite() {
  const [photo, icon] = await Promise.all([createPng(640, 336, 'teal'), createPng(32, 32, 'navy')]);
  const state = { revision: 1, isStalled: false, pageRequests: [] as string[], webhooks: [] as any[] };
  const server = createServer(async (request, response) => {
    const path = request.url!;
    if (path === '/webhook') {
      if (state.isStalled) return response.writeHead(503).end();
      state.webhooks.push({ headers: request.headers, body: await text(request) });
      return response.end();
    }
    if (path.endsWith('.png')) return response.end(path === '/icon.png' ? icon : photo);
    state.pageRequests.push(path);
    if (path === '/gone') return response.writeHead(404).end();
    if (path.startsWith('/unfinished') && state.isStalled) return;
    response.setHeader('content-type', 'text/html').end(`<title>${path} revision ${state.revision}</title>
      <meta property="og:image" content="/photo.png"><link rel="icon" href="/icon.png">`);
  });
  const { hostname, port } = new URL(ORIGIN);
  await once(server.listen(Number(port), hostname), 'listening');
  return { state, close: () => server.close().closeAllConnections() };
}

export function createApi(serviceUrl: string) {
  return async (client: string, path: string, body?: object, method = body ? 'POST' : 'GET') => {
    const headers = { authorization: `Bearer ${client}-key`, ...(body && { 'content-type': 'application/json' }) };
    const response = await fetch(serviceUrl + path, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path} responded with ${response.status}: ${await response.text()}`);
    return response.status === 204 ? null : response.json();
  };
}

export async function hashResponse(url: string): Promise<string> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} responded with ${response.status}.`);
  return Buffer.from(await crypto.subtle.digest('SHA-256', await response.bytes())).toString('hex');
}
