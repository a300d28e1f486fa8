import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { build } from 'rolldown';
import { buildSamplePath } from '#sample-sites';
import type { Bench } from './bench.ts';
import { installPeers } from './servers.ts';

export const APP_NAMES = ['react', 'vue', 'plain', 'preact'];
const API_DELAY_MS = 50;
const PARAGRAPH = 'The harbor reopened on Monday after a winter of repairs, and the first ferry left at dawn. '.repeat(
  4,
);

export const getArticleTitle = (id: number | string) => `The harbor reopens, part ${id}`;

async function bundleApp(name: string): Promise<string> {
  const { output } = await build({
    input: join(import.meta.dirname, `peers/apps/${name}.js`),
    transform: { define: { 'process.env.NODE_ENV': '"production"' } },
    output: { minify: true },
    write: false,
  });
  return output[0].code;
}

/** Serves each app's empty shell at `/NAME?id=N`, with its production bundle and its API. */
export async function startApps(bench: Bench) {
  installPeers();
  const bundles = new Map<string, string>(
    await Promise.all(APP_NAMES.map(async (name) => [`/${name}.js`, await bundleApp(name)] as const)),
  );
  const image = bench.sites.origin + buildSamplePath('photo', { id: 1 });
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'http://localhost');
    const send = (type: string, body: string) => response.setHeader('content-type', type).end(body);
    if (bundles.has(pathname)) return send('text/javascript', bundles.get(pathname)!);
    if (bundles.has(`${pathname}.js`)) {
      const head = `<meta charset="utf-8"><title>App</title><script type="module" src="${pathname}.js"></script>`;
      return send('text/html', `<!doctype html><html><head>${head}</head><body><div id="root"></div></body></html>`);
    }
    if (pathname !== '/api') return response.writeHead(404, { 'content-length': 0 }).end();
    const title = getArticleTitle(searchParams.get('id')!);
    const article = { title, description: PARAGRAPH.slice(0, 89), image, paragraphs: Array(12).fill(PARAGRAPH) };
    return setTimeout(send, API_DELAY_MS, 'application/json', JSON.stringify(article));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    getUrl: (name: string, id: number, host = '127.0.0.1') => `http://${host}:${port}/${name}?id=${id}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
export type Apps = Awaited<ReturnType<typeof startApps>>;
