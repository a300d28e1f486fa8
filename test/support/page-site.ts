import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import sharp from 'sharp';

const og = (name: string, content: string) => `<meta property="og:${name}" content="${content}">`;

export const UNSAFE_TITLE = `a "b" [c](d) ' & e`;

/** A site with the faults that the page must explain. The first segment of a path selects the response. */
export async function startPageSite() {
  const createPng = (size: number) =>
    sharp({ create: { width: size, height: size, channels: 3, background: 'white' } })
      .png()
      .toBuffer();
  const files = {
    'photo.jpg': readFileSync('docs/gallery/card.jpg'),
    'pixel.png': await createPng(1),
    'blank.png': await createPng(300),
  };
  const visitedPaths = new Set<string>();

  const server = createServer((request, response) => {
    const name = request.url!.split(/[/?]/)[1];
    const sendHtml = (html: string) => response.setHeader('content-type', 'text/html; charset=utf-8').end(html);
    const isRepeated = visitedPaths.has(request.url!);
    visitedPaths.add(request.url!);
    if (name in files) return response.end(files[name]);
    switch (name) {
      case 'page':
        return sendHtml(og('title', `Title of ${request.url}`));
      case 'unsafe':
        return sendHtml(`<title>${UNSAFE_TITLE}</title>`);
      case 'bilingual':
        return sendHtml(og('title', request.headers['accept-language']!.startsWith('ko') ? '안녕하세요' : 'Hello'));
      case 'missing-image':
        return sendHtml(og('title', 'A missing image') + og('image', '/missing.jpg'));
      case 'once':
        return isRepeated ? response.writeHead(500).end() : sendHtml(og('title', 'Only once'));
      case 'busy':
        return response.writeHead(429, { 'retry-after': '300' }).end();
      case 'redirect':
        return response.writeHead(302, { location: '/candidates' }).end();
      case 'candidates': {
        const images = ['/missing.jpg', '/blank.png', '/photo.jpg', '/pixel.png', '/clip.mp4'];
        const description = '<meta name="description" content="What the inspector explains.">';
        return sendHtml(
          `<title>Many candidates</title>${description}${images.map((url) => og('image', url)).join('')}`,
        );
      }
      default:
        return response.writeHead(404).end();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { origin, close: () => server.close().closeAllConnections() };
}
