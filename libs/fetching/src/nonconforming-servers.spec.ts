import { brotliCompressSync, gzipSync } from 'node:zlib';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { createImage, createTestFetcher, head, html, redirect, send, site, status } from '../test/site.ts';

const PAGE = `${head('Expected')}<p>Text.</p>`;
const GZIPPED = gzipSync(PAGE);
const HTML_HEADER = 'content-type: text/html';
const PNG = await createImage(300, 200).png().toBuffer();

const sendRaw = (text: string) => (response) => response.socket.end(text, 'latin1');
const withHeaders = (...lines: string[]) => sendRaw(`HTTP/1.1 200 OK\r\n${lines.join('\r\n')}\r\n\r\n${PAGE}`);
/** Sends `body` as gzip to a client that accepts gzip. */
const withBrokenGzip = (body: string | Buffer) => (response, request) =>
  (request.headers['accept-encoding'].includes('gzip') ? html(body, { 'content-encoding': 'gzip' }) : html(PAGE))(
    response,
    request,
  );

async function fetchFrom(handler) {
  return createTestFetcher().get((await site({ '/': handler, '/target': html(PAGE) })).url());
}

test.each([
  ['x-gzip', html(GZIPPED, { 'content-encoding': 'x-gzip' })],
  ['two content codings', html(brotliCompressSync(GZIPPED), { 'content-encoding': ['gzip', 'br'] })],
  ['a charset as Content-Encoding', html(PAGE, { 'content-encoding': 'UTF-8' })],
  ['gzip without its trailer', html(GZIPPED.subarray(0, -8), { 'content-encoding': 'gzip' })],
  ['gzip with a wrong checksum', withBrokenGzip(Buffer.concat([GZIPPED.subarray(0, -8), Buffer.alloc(8)]))],
  ['a comment after the gzip stream', withBrokenGzip(Buffer.concat([GZIPPED, Buffer.from('<!-- cached -->')]))],
  ['plain text labeled as gzip', withBrokenGzip(PAGE)],
  ['a redirect body labeled as gzip', html('Moved', { 'content-encoding': 'gzip', location: '/target' }, 301)],
  ['a space in a header name', withHeaders('X Frame Options: deny', HTML_HEADER)],
  ['a space before the colon', withHeaders('content-type : text/html')],
  ['a header line without a colon', withHeaders(HTML_HEADER, 'nonsense')],
  ['a repeated Content-Length', withHeaders(HTML_HEADER, ...Array(2).fill(`content-length: ${PAGE.length}`))],
  ['100 KB of headers', withHeaders(HTML_HEADER, `content-security-policy: ${'a'.repeat(100_000)}`)],
  ['two Content-Type headers', withHeaders('content-type: text/plain', HTML_HEADER)],
  ['only a charset as Content-Type', withHeaders('content-type: charset=utf-8')],
  ['a quoted Content-Type', withHeaders('content-type: "text/html"')],
  ['unknown/unknown', withHeaders('content-type: unknown/unknown')],
  ['XHTML as application/xml', send('application/xml', '<?xml version="1.0"?><html><title>Expected</title></html>')],
  ['a Refresh header without "url="', html('', { refresh: '0; /target' })],
  ['a delayed Refresh header and no body', html('', { refresh: '2;URL=/target', 'content-length': 0 })],
  ['status 300 with a Location', status(300, { location: '/target' })],
  ['a stray percent sign in Location', redirect('/target?a=b c%')],
  ['a control character in a cookie', sendRaw('HTTP/1.1 302 F\r\nlocation: /target\r\nset-cookie: a=b\x7fc\r\n\r\n')],
  ['status 103 first', sendRaw(`HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n${HTML_HEADER}\r\n\r\n${PAGE}`)],
])('a response with %s gives the page', async (_kind, handler) => {
  expect((await fetchFrom(handler)).preview.title).toBe('Expected');
});

test.each(['text/html', 'application/force-download', 'png'])('a PNG sent as %s is an image', async (contentType) => {
  const { preview } = await fetchFrom(send(contentType, PNG));
  expect(preview).toMatchObject({ type: 'image', image: { width: 300 } });
});

test.each([
  ['a PDF sent as text/html', html('%PDF-1.7'), 'pdf'],
  ['a feed with embedded XHTML', send('text/xml', '<?xml version="1.0"?><feed><html></html></feed>'), 'file'],
])('%s is a file', async (_kind, handler, type) => {
  expect((await fetchFrom(handler)).preview.type).toBe(type);
});

test('a delayed Refresh header does not replace a page that has a body', async () => {
  const { preview } = await fetchFrom(html(head('Own'), { refresh: '2; url=/target' }));
  expect(preview.title).toBe('Own');
});

test.each([
  ['status 101', 'HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: x\r\n\r\n'],
  ['endless status 103', `${'HTTP/1.1 103 Early Hints\r\n\r\n'.repeat(50)}HTTP/1.1 200 OK\r\n\r\n${PAGE}`],
  ['conflicting lengths', 'HTTP/1.1 200 OK\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\nab'],
  ['headers over the limit', `HTTP/1.1 200 OK\r\nx: ${'a'.repeat(300_000)}`],
])('%s is retried once, then fails and leaves no connection', async (_kind, text) => {
  const server = await site({ '/': sendRaw(text) });
  expect(await createTestFetcher().fail(server.url())).toMatchObject({ code: 'invalid_response' });
  expect(server.paths()).toEqual(['/', '/']);
  await waitUntil('the sockets to close', () => server.open() === 0);
});

test('a Location over the length limit is rejected before it is parsed', async () => {
  // Parsing would remove the dot segments, and give a short URL.
  const { url } = await site({ '/': redirect(`${'/.'.repeat(3000)}/target`), '/target': html(PAGE) });
  expect((await createTestFetcher().fail(url())).message).toContain('longer than 4096 characters');
});

test.each([
  [60, 10, 60],
  [500, 10, 180],
  [50, 4000, 8],
])('of %d cookies of %d bytes, %d are sent back', async (count, length, expectedCount) => {
  const cookies = Array.from({ length: count }, (_, index) => `c${index}=`.padEnd(length, 'a'));
  const server = await site({ '/': redirect('/target', { 'set-cookie': cookies }), '/target': html(PAGE) });
  Object.assign(server.server, { maxHeaderSize: 2 ** 20 });
  await createTestFetcher().get(server.url());
  expect(server.requests[1].headers.cookie!.split('; ')).toHaveLength(expectedCount);
});

test('no request of a job goes to one of its blockedHosts', async () => {
  const blocked = await site({ '*': html(PAGE) }, { host: '127.0.0.2' });
  const { url } = await site({ '/moved': redirect(blocked.url()), '/': html(head('A', blocked.url('/a.png'))) });
  const { get, fail } = createTestFetcher({ ALLOW_NETWORKS: '127.0.0.0/8' });
  const request = { blockedHosts: ['127.0.0.2'] };
  expect(await fail(url('/moved'), request)).toMatchObject({
    code: 'forbidden_host',
    message: expect.stringContaining('administrator'),
  });
  expect(await get(url(), request)).toMatchObject({ pictureFailed: true });
  expect(blocked.connections()).toBe(0);
});
