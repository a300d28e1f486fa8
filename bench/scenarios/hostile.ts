import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import sharp from 'sharp';
import { MIB } from '#config';
import { createClient } from '#sdk';
import { SLOW_BLUR_HTML } from '../../libs/templates/test/slow-templates.ts';
import { landscape, SLOW_SVG } from '../../libs/rendering/test/images.ts';
import { createPdf } from '../../libs/rendering/test/pdf.ts';
import { MODE_NAMES } from '../bench.ts';
import { runOpenLoop } from '../load.ts';
import type { BackgroundLoad } from './isolation.ts';

const HOST_COUNT = 16;
/** Just under the default of LINKCARD_MAX_HTML_BYTES. */
const PAGE_BYTES = 3 * MIB - 1024;

interface HostileFile {
  type: string;
  /** Gzipped if it is HTML. */
  body: Buffer;
  /** How a page refers to the file. Without it, the link is to the file itself. */
  role?: 'image' | 'icon';
}

/** No tag settles a field, so the whole page is scanned. */
const createPage = (unit: string): HostileFile => ({
  type: 'text/html',
  body: gzipSync(`<title>A</title><body>${unit.repeat(PAGE_BYTES / unit.length)}`),
});

async function createFiles(): Promise<HostileFile[]> {
  const createImage = (type: string, body: Buffer): HostileFile => ({ type, body, role: 'image' });
  const noise = sharp(randomBytes(1280 * 840 * 3), { raw: { width: 1280, height: 840, channels: 3 } });
  const huge = () => sharp({ create: { width: 7000, height: 7000, channels: 4, background: '#c04080' } });
  return [
    createPage('<div class="author date"><a rel="author" href="/a">&amp;</a><img src="a.jpg"><time>'),
    createPage('<b a=1><i>&lt;'),
    createImage('image/svg+xml', SLOW_SVG),
    { type: 'image/svg+xml', body: SLOW_SVG, role: 'icon' },
    createImage('image/png', await huge().png({ compressionLevel: 2, progressive: true }).toBuffer()),
    // The largest that counts as ordinary, and the largest that the renderer's own process decodes.
    createImage('image/png', await landscape(2800, 1900).png().toBuffer()),
    createImage('image/jpeg', await noise.resize(2380, 1800).jpeg({ quality: 40 }).toBuffer()),
    { type: 'application/pdf', body: createPdf({ content: '0 0 m 612 792 l 0 792 l 612 0 l b* '.repeat(400_000) }) },
  ];
}

/** Serves `/page/INDEX/ID` and `/file/INDEX/ID` on HOST_COUNT loopback addresses. */
async function startHostileSites(files: HostileFile[], stack: DisposableStack): Promise<string[]> {
  return Array.fromAsync({ length: HOST_COUNT }, async (_, hostIndex) => {
    const server = createServer(({ url }, response) => {
      const [, kind, index, id] = url!.split('/');
      const file = files[Number(index)];
      if (!file) return void response.writeHead(404).end();
      const { type, body, role } = file;
      if (kind === 'page' && role) {
        const path = `/file/${index}/${id}`;
        const tag =
          role === 'icon' ? `<link rel="icon" href="${path}">` : `<meta property="og:image" content="${path}">`;
        return void response.setHeader('content-type', 'text/html').end(`<title>Page ${id}</title>${tag}`);
      }
      response.setHeader('content-type', type);
      if (type === 'text/html') return void response.setHeader('content-encoding', 'gzip').end(body);
      // The trailer defeats every cache by content.
      response.write(body);
      response.end(`<!--${id}-->`);
    });
    const address = `127.255.0.${hostIndex + 1}`;
    await once(server.listen(0, address), 'listening');
    stack.defer(() => server.close().closeAllConnections());
    return `http://${address}:${(server.address() as AddressInfo).port}`;
  });
}

/** Each kind of file, and a template that never ends, once every two seconds. */
export const hostile: BackgroundLoad = {
  name: () => 'Hostile pages, images, PDFs and templates',
  rampUpMs: 12_000,
  ratio: 1.5,
  async run(context) {
    const { bench, mode, product, name } = context;
    using stack = new DisposableStack();
    const files = await bench.memoize('hostile files', createFiles);
    const origins = await startHostileSites(files, stack);
    await createClient({ url: product.client.url.href }).putTemplate('endless', { html: SLOW_BLUR_HTML });
    let sentCount = 0;
    const statuses = await runOpenLoop((files.length + 1) / 2, context, async () => {
      const [id, index] = [bench.getNextId(), sentCount % (files.length + 1)];
      const url = `${origins[sentCount++ % HOST_COUNT]}/page/${index}/${id}`;
      const request = files[index] ? { url, javascript: 'never' } : { template: 'endless', data: { id } };
      return (await product.client.post('/v1/cards', request)).status;
    });
    bench.results.add(
      { table: 'stalled-urls', subject: name, mode: MODE_NAMES[mode] },
      { Sent: sentCount, Rejected: { value: statuses.filter((status) => status >= 300).length, atMost: 0 } },
    );
    await context.ended;
  },
};
