import type { IncomingMessage, ServerResponse } from 'node:http';
import { type SampleRequest, SITE_KINDS } from './sample-path.ts';
import { buildPageBody, buildPageHead, buildPhotoUrl } from './pages.ts';
import { getIcon, getPhoto } from './photos.ts';
import { SCENE_COUNT } from './scenes.ts';
import { SAMPLE_ARTICLES } from './articles.ts';

const HTML = 'text/html; charset=utf-8';
const DRIP_MS = 1000;
const TRICKLE_MS = 100;
const PADDING = ' '.repeat(63) + '\n';

export interface GzippedPage {
  contentType: string;
  chunks: Buffer[];
}

export type CustomPageSource = (id: number, photoUrl: string) => GzippedPage;

function send(response: ServerResponse, status: number, type: string, ...parts: Buffer[]): void {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  response.writeHead(status, { 'content-type': type, 'content-length': length }).cork();
  for (const part of parts) response.write(part);
  response.end();
}

function drip(response: ServerResponse, page: Buffer): void {
  let sent = 0;
  response.writeHead(200, { 'content-type': HTML }).flushHeaders();
  const timer = setInterval(
    () => (sent < page.length ? response.write(page.subarray(sent, ++sent)) : response.end()),
    DRIP_MS,
  );
  response.once('close', () => clearInterval(timer));
}

function trickle(response: ServerResponse, ms: number, start: Buffer, rest: Buffer): void {
  const endsAt = performance.now() + ms;
  response.writeHead(200, { 'content-type': HTML }).write(PADDING);
  const timer = setInterval(() => {
    if (performance.now() < endsAt) return response.write(PADDING);
    clearInterval(timer);
    response.end(Buffer.concat([start, rest]));
  }, TRICKLE_MS);
  response.once('close', () => clearInterval(timer));
}

async function respondNow(
  sample: SampleRequest,
  request: IncomingMessage,
  response: ServerResponse,
  getCustomPage?: CustomPageSource,
): Promise<void> {
  const scene = Number(/^scene-(\d)$/.exec(sample.last)?.[1] ?? 0) % SCENE_COUNT;
  if (sample.kind === 'photo') return send(response, 200, `image/${sample.type}`, await getPhoto(sample, scene));
  if (sample.kind === 'icon' || sample.kind === 'favicon.ico') {
    return send(response, 200, 'image/png', await getIcon(scene));
  }
  const kind = SITE_KINDS.find((known) => known === sample.kind);
  if (kind === 'dead') return;
  if (!kind) {
    const isProbe = ['', 'healthz', 'readyz'].includes(sample.kind);
    return send(response, isProbe ? 200 : 404, 'text/plain', Buffer.from(`Sample sites: /${SITE_KINDS.join(', /')}\n`));
  }
  const origin = `${'encrypted' in request.socket ? 'https' : 'http'}://${request.headers.host}`;
  if (sample.custom && getCustomPage) {
    const { contentType, chunks } = getCustomPage(sample.id ?? 0, buildPhotoUrl(SAMPLE_ARTICLES[kind], sample, origin));
    return send(response.setHeader('content-encoding', 'gzip'), 200, contentType, ...chunks);
  }
  const start = Buffer.from(buildPageHead(SAMPLE_ARTICLES[kind], sample, origin));
  if (kind === 'drip') drip(response, start);
  else if (sample.trickle > 0) trickle(response, sample.trickle, start, buildPageBody(sample.kib));
  else send(response, 200, HTML, start, buildPageBody(sample.kib));
}

export function respond(
  sample: SampleRequest,
  request: IncomingMessage,
  response: ServerResponse,
  getCustomPage?: CustomPageSource,
): void {
  const respondOrFail = () =>
    void respondNow(sample, request, response, getCustomPage).catch((error: unknown) =>
      send(response, 500, 'text/plain', Buffer.from(String(error))),
    );
  if (sample.delay === 0) return respondOrFail();
  const timer = setTimeout(respondOrFail, sample.delay);
  response.once('close', () => clearTimeout(timer));
}
