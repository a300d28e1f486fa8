import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import sharp from 'sharp';

/** An app shell that runs `script`. `show(title)` sets the tags and the content, as a single-page app does. */
export const createShell = (script: string, body = '') => `<!doctype html><html><head><title>App</title></head>
<body><div id="root"></div>${body}<script>
function show(title) {
  document.title = title;
  const tags = { title, description: 'What the script says about ' + title, image: location.origin + '/photo.jpg' };
  for (const [name, content] of Object.entries(tags)) {
    document.querySelector('meta[property="og:' + name + '"]')?.remove();
    const tag = Object.assign(document.createElement('meta'), { content });
    tag.setAttribute('property', 'og:' + name);
    document.head.append(tag);
  }
  root.replaceChildren(Object.assign(document.createElement('h1'), { textContent: title }));
}
${script}</script></body></html>`;

export type Site = Awaited<ReturnType<typeof startSite>>;

/** A loopback site. `/api?ms=N` responds after N ms, and `/hang` never does. */
export async function startSite() {
  const photo = await sharp({ create: { width: 640, height: 336, channels: 3, background: 'teal' } })
    .jpeg()
    .toBuffer();
  const requestedPaths: string[] = [];
  const routes = new Map<string, RequestListener>([
    ['/photo.jpg', (_, response) => response.writeHead(200, { 'content-type': 'image/jpeg' }).end(photo)],
    ['/api', ({ url }, response) => setTimeout(() => response.end('From the API'), Number(url!.split('=')[1]))],
    ['/hang', () => {}],
  ]);
  const server = createServer((request, response) => {
    requestedPaths.push(request.url!);
    const route = routes.get(request.url!.split('?')[0]!);
    if (route) route(request, response);
    else response.writeHead(404).end('Not found');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    origin,
    requestedPaths,
    /** Serves `content` at a new path, and returns its URL. */
    add(content: string | RequestListener, headers = {}): string {
      const path = `/page-${routes.size}`;
      const allHeaders = { 'content-type': 'text/html; charset=utf-8', ...headers };
      routes.set(
        path,
        typeof content === 'string' ? (_, response) => response.writeHead(200, allHeaders).end(content) : content,
      );
      return origin + path;
    },
    close: () => server.close().closeAllConnections(),
  };
}
