import { brotliCompressSync, deflateSync, gzipSync, zstdCompressSync } from 'node:zlib';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { endless, createTestFetcher, hang, head, html, page, png, redirect, send, site, status } from '../test/site.ts';
import { parseRetryAfter } from '#contracts';

async function fetchPreview(routes, env = {}, path = '/') {
  return (await createTestFetcher(env).get((await site(routes)).url(path))).preview;
}

const raw = (response: string) => (out) => out.socket.end(response, 'latin1');

async function fetchError(handler, env = {}) {
  return createTestFetcher(env).fail((await site({ '*': handler })).url('/?token=secret'));
}

test("a request has a bot User-Agent and the card's Accept-Language", async () => {
  const { url, requests } = await site({ '/': page('A') });
  await createTestFetcher().get(url(), { language: 'ko-KR', layout: 'none' });
  await createTestFetcher({ USER_AGENT: 'ours/1 (bot)' }).get(url(), { layout: 'none' });
  expect(requests.map(({ headers }) => [headers['user-agent'], headers['accept-language']])).toEqual([
    [expect.stringMatching(/^linkcard\/.*bot/), 'ko-KR,ko;q=0.9,*;q=0.5'],
    ['ours/1 (bot)', 'en,*;q=0.5'],
  ]);
});

describe('redirects', () => {
  test('a relative image URL is resolved against the final URL', async () => {
    const path = `/${encodeURIComponent('글')}/`;
    const to = await site({ [path]: page('There', 'a.png'), [`${path}a.png`]: await png(300, 200) });
    const preview = await fetchPreview({ '/': redirect(Buffer.from(to.url('/글/#top')).toString('latin1')) });
    expect(preview).toMatchObject({ url: to.url(path), image: { url: to.url(`${path}a.png`) } });
  });

  test('ten are followed, and not eleven', async () => {
    const countdown = (out, request) => {
      const left = Number(request.url.slice(1));
      (left ? redirect(`/${left - 1}`) : page('End'))(out, request);
    };
    const { url } = await site({ '*': countdown });
    expect((await createTestFetcher().get(url('/10'))).preview.title).toBe('End');
    expect(await createTestFetcher().fail(url('/11'))).toMatchObject({ code: 'too_many_redirects' });
  });

  test('a cookie is sent back after a redirect, only to its host and only within one fetch', async () => {
    const other = await site({ '*': await png(300, 200) }, { host: '127.0.0.2' });
    const gated = await site({
      '/': (out, request) =>
        (request.headers.cookie === 'ok=1' ? page('In', other.url('/a.png')) : redirect('/gate'))(out, request),
      '/gate': redirect('/', { 'set-cookie': ['ok=1; Path=/', 'stray=1; Domain=elsewhere.test'] }),
    });
    const { get } = createTestFetcher({ ALLOW_NETWORKS: '127.0.0.0/8' });
    expect((await get(gated.url())).preview.title).toBe('In');
    await get(gated.url());
    expect(gated.paths().filter((path) => path === '/gate')).toHaveLength(2);
    expect(other.requests[0].headers.cookie).toBeUndefined();
  });

  test.each([
    ['a meta refresh', '<title>Redirecting</title><meta http-equiv="refresh" content="0; url=/real">'],
    ['a lone frame', '<title>Blog</title><body><iframe src="/real"></iframe></body>'],
  ])("%s gives its target's card", async (_kind, stub) => {
    expect((await fetchPreview({ '/': html(stub), '/real': page('Real') })).title).toBe('Real');
  });

  test('a refresh loop counts toward the redirect limit', async () => {
    const to = (path) => html(`<meta http-equiv="refresh" content="0; url=${path}">`);
    const { url } = await site({ '/a': to('/b'), '/b': to('/a') });
    expect(await createTestFetcher().fail(url('/a'))).toMatchObject({ code: 'too_many_redirects' });
  });
});

describe('bodies', () => {
  test("the header's charset reaches the extractor", async () => {
    const korean = Buffer.concat([Buffer.from('<title>'), Buffer.from('c7d1b1db', 'hex'), Buffer.from('</title>')]);
    expect((await fetchPreview({ '/': send('Text/HTML; charset=EUC-KR', korean) })).title).toBe('한글');
  });

  test.each(Object.entries({ gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync, zstd: zstdCompressSync }))(
    '%s is decoded, up to the limit and no further',
    async (encoding, compress) => {
      const text = `<title>Early</title>${' '.repeat(2 ** 20)}<meta property="og:title" content="Late">`;
      const routes = { '/': html(compress(text), { 'content-encoding': encoding }) };
      expect((await fetchPreview(routes)).title).toBe('Late');
      expect((await fetchPreview(routes, { MAX_HTML_BYTES: 2 ** 20 })).title).toBe('Early');
    },
  );

  test('a head followed by a slow body gives a card before the page timeout', async () => {
    const { url } = await site({ '/': endless('text/html', head('Drip')) });
    const { preview } = await createTestFetcher({ BODY_TIMEOUT_SECONDS: 0.1 }).get(url(), { canBePartial: true });
    expect(preview.title).toBe('Drip');
  });

  test('an endless body is read only up to the limit', async () => {
    const flood = endless('text/html', head('Flood'), '<p>more</p>'.repeat(50_000));
    expect((await fetchPreview({ '/': flood })).title).toBe('Flood');
  });

  test('a head and then a reset gives a card', async () => {
    const cut = (out) => out.writeHead(200, { 'content-type': 'text/html' }).write(head('Cut'), () => out.socket.end());
    expect((await fetchPreview({ '/': cut })).title).toBe('Cut');
  });

  test.each(['', '<?xml version="1.0"?>\n'])('a page without a content type is detected (%#)', async (start) => {
    expect((await fetchPreview({ '/': (out) => out.end(start + head('Bare')) })).title).toBe('Bare');
  });

  test.each([
    ['bare line feeds', 'x: 1\n\n'],
    ['a control character in a cookie', 'set-cookie: a=\x01b\r\n\r\n'],
    ['a folded header', 'x: 1\r\n 2\r\n\r\n'],
  ])('a response with %s is parsed, as in a browser', async (_kind, headers) => {
    const response = raw(`HTTP/1.1 200 OK\r\ncontent-type: text/html\r\n${headers}${head('Sloppy')}<p>More.`);
    expect((await fetchPreview({ '/': response })).title).toBe('Sloppy');
  });

  test('bytes after the declared length are ignored, as in a browser', async () => {
    const body = head('Long');
    const response = raw(`HTTP/1.1 200 OK\r\ncontent-length: ${body.length}\r\n\r\n${body}<!-- cached -->`);
    expect((await fetchPreview({ '/': response })).title).toBe('Long');
  });

  test.each([
    ['audio/mpeg', 'ID3', 'audio'],
    ['application/pdf', '%PDF-1.7', 'pdf'],
    ['application/octet-stream', '%PDF-1.7', 'pdf'],
    ['application/zip', 'PK', 'file'],
  ])('an endless %s is identified, and its connection is closed', async (contentType, start, type) => {
    const stream = await site({ '/thing': endless(contentType, start.padEnd(100)) });
    const { get } = createTestFetcher(type === 'pdf' ? { PICTURE_TIMEOUT_SECONDS: 0.2 } : {});
    expect((await get(stream.url('/thing'))).preview).toMatchObject({ type, title: 'thing' });
    await waitUntil('the stream to close', () => stream.open() === 0);
  });

  test.each([
    ["attachment; filename*=UTF-8''r%C3%A9sum%C3%A9.pdf", 'résumé.pdf'],
    [Buffer.from('attachment; filename="보고서.pdf"').toString('latin1'), '보고서.pdf'],
    ['attachment; filename=%EB%B3%B4%EA%B3%A0%EC%84%9C.pdf', '보고서.pdf'],
    ['attachment; filename="100% résumé.pdf"', '100% résumé.pdf'],
    ['; "=;;', 'get'],
  ])('the disposition %s names a file %s', async (disposition, title) => {
    const file = raw(`HTTP/1.1 200 OK\r\ncontent-type: application/pdf\r\ncontent-disposition: ${disposition}\r\n\r\n`);
    expect((await fetchPreview({ '/get': file }, {}, '/get')).title).toBe(title);
  });
});

const CHALLENGE = '<title>Just a moment...</title><body>Enable JavaScript and cookies to continue</body>';

describe('oEmbed', () => {
  const link = '<link rel="alternate" type="application/json+oembed" href="/oembed">';
  const response = send('application/json', JSON.stringify({ type: 'link', version: '1.0', title: 'From oEmbed' }));

  test.each([
    ['an empty shell', `<head>${link}</head><div id="app"></div>`, 'From oEmbed'],
    ['a blocked page', link + CHALLENGE, 'From oEmbed'],
    ['a page with tags', link + head('Own'), 'Own'],
  ])('with %s', async (_kind, text, title) => {
    expect((await fetchPreview({ '/': html(text), '/oembed': response })).title).toBe(title);
  });

  test('replaces a page that has an error status', async () => {
    expect((await fetchPreview({ '/': html(link + CHALLENGE, {}, 403), '/oembed': response })).title).toBe(
      'From oEmbed',
    );
  });

  test.each([status(500), send('application/json', '{'), send('application/json', '[]')])(
    'an invalid response leaves the metadata unchanged (%#)',
    async (bad) => {
      expect((await fetchPreview({ '/': html(`${link}<title>Own</title>`), '/oembed': bad })).title).toBe('Own');
    },
  );
});

test.each([
  ['a 404', status(404), 'http_error', undefined],
  ['a 500', status(500), 'http_error', undefined],
  ['a plain 403', html('<title>Forbidden</title>', {}, 403), 'http_error', undefined],
  ['a 503', status(503), 'http_error', 0],
  ['a 429', status(429, { 'retry-after': '7' }), 'http_error', 7000],
  ['a 401', status(401), 'blocked', undefined],
  ['a challenge as 200', html(CHALLENGE), 'blocked', undefined],
  ['a challenge as 403', html(CHALLENGE, {}, 403), 'blocked', undefined],
  ['a challenge as 503', html(CHALLENGE, {}, 503), 'blocked', undefined],
  ['a challenge header', status(403, { 'cf-mitigated': 'challenge' }), 'blocked', undefined],
  ['a reset', (out) => out.socket.resetAndDestroy(), 'unreachable', 0],
  ['another protocol', (out) => out.socket.end('SSH-2.0\r\n'), 'invalid_response', undefined],
  ['a broken chunk', raw('HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nzz'), 'invalid_response', undefined],
  ['broken gzip', html('not gzip at all', { 'content-encoding': 'gzip' }), 'invalid_response', undefined],
])('%s fails with its code, and without the query', async (_kind, handler, code, retryAfterMs) => {
  const error = await fetchError(handler);
  expect([error.code, error.retryAfterMs]).toEqual([code, retryAfterMs]);
  expect(error.message).not.toContain('secret');
});

test.each([hang, endless('text/html', '<head>')])(
  'a response without usable metadata times out (%#)',
  async (handler) => {
    expect(await fetchError(handler, { PAGE_TIMEOUT_SECONDS: 0.2 })).toMatchObject({ code: 'timeout' });
  },
);

test.each([
  ['120', 120_000],
  ['Thu, 01 Jan 1970 00:01:00 GMT', 59_000],
  ['Thu, 01 Jan 1970 00:00:00 GMT', 0],
  ['soon', 0],
])('Retry-After: %s is %d ms', (header, ms) => expect(parseRetryAfter(header, 1000)).toBe(ms));
