import { normalizeUrl, toRequestUrl } from '#contracts';
import { createTestFetcher, head, html, page, png, redirect, site, status } from '../test/site.ts';
import { readFetchSettings } from './index.ts';

const image = await png(400, 300);

test.each([
  ['is not sent to a server that does not need it', false, ["/a%2fb?k=it's%3d&&s=1"]],
  ['is sent to a server that signed it', true, ["/a%2fb?k=it's%3d&&s=1", "/a%2fb?k=it's%3d&mc_eid=7&&s=1"]],
])("a request keeps the caller's escapes, and a tracking parameter %s", async (_, isSigned, expectedPaths) => {
  const target = "/a%2fb?k=it's%3d&mc_eid=7&&s=1";
  const { url, paths } = await site({
    '*': (response, request) => (isSigned && request.url !== target ? status(403) : page('A'))(response, request),
  });
  const request = { requestUrl: toRequestUrl(url(target)), layout: 'none' };
  const { preview, pageDetails } = await createTestFetcher().get(normalizeUrl(url(target)), request);
  expect([paths(), preview.url, pageDetails.redirects]).toEqual([expectedPaths, normalizeUrl(url(target)), []]);
});

test('a redirect to the normalized URL is followed as it is', async () => {
  const { url, paths } = await site({
    '/a': (response, request) => (request.url === '/a?%2F' ? page('A') : redirect('/a?%2F'))(response, request),
  });
  await createTestFetcher().get(url('/a?%2F'), { requestUrl: url('/a?%2f'), layout: 'none' });
  expect(paths()).toEqual(['/a?%2f', '/a?%2F']);
});

describe('Referer', () => {
  test.each([
    ['requires the origin of the final page', (referer, origin) => referer === origin, 1],
    ['rejects any other site', (referer) => referer === undefined, 2],
  ])('an image host that %s returns the image', async (_, isAccepted, expectedRequestCount) => {
    const cdn = await site({
      '*': (response, request) =>
        (isAccepted(request.headers.referer, news.url()) ? image : status(403))(response, request),
    });
    const news = await site({ '/secret': page('A', cdn.url('/a.png')) });
    const shortener = await site({ '/': redirect(news.url('/secret?token=1')) });
    const { sourceImage } = await createTestFetcher().get(shortener.url());
    expect(sourceImage).not.toBeNull();
    expect(cdn.requests).toHaveLength(expectedRequestCount);
    expect(news.requests[0].headers.referer).toBeUndefined();
  });
});

describe('LINKCARD_HOST_HEADERS', () => {
  const entry = { clients: ['chat'], headers: { Authorization: 'Bearer secret' } };
  const getAuthorizedPaths = ({ requests }) =>
    requests.filter(({ url, headers }) => headers.authorization && url !== '/favicon.ico').map(({ url }) => url);

  async function setUp() {
    const other = await site({ '*': (response, request) => otherRoutes[request.url](response, request) });
    const wiki = await site({
      '/page': page('Private', '/image.png'),
      '/image.png': image,
      '/external-image': page('Private', other.url('/image.png')),
      '/moved': redirect('/plain'),
      '/away': redirect(other.url('/plain')),
      '/refresh': html('<meta http-equiv=refresh content="0;url=/plain">'),
      '/plain': page('Plain'),
    });
    const otherRoutes = {
      '/image.png': image,
      '/plain': page('Plain'),
      '/to-wiki': redirect(wiki.url('/page')),
      '/embed': html(head('Public', wiki.url('/image.png'))),
    };
    const { get } = createTestFetcher({ HOST_HEADERS: JSON.stringify({ [`127.0.0.1:${wiki.port}`]: entry }) });
    return { wiki, other, get };
  }

  test.each([
    ['wiki', '/page', 'chat', ['/page', '/image.png']],
    ['wiki', '/page', 'another', []],
    ['wiki', '/page', undefined, []],
    ['wiki', '/external-image', 'chat', ['/external-image']],
    ['wiki', '/moved', 'chat', ['/moved']],
    ['wiki', '/away', 'chat', ['/away']],
    ['wiki', '/refresh', 'chat', ['/refresh']],
    ['other', '/to-wiki', 'chat', []],
    ['other', '/embed', 'chat', []],
  ])('%s%s for client %s sends them to %j', async (start, path, client, expected) => {
    const servers = await setUp();
    const result = await servers.get(servers[start].url(path), { client });
    expect(getAuthorizedPaths(servers.wiki)).toEqual(expected);
    expect(servers.other.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
    expect(JSON.stringify(result.preview)).not.toContain('secret');
  });

  test('a private icon is downloaded with them, and is not served to another client from the cache', async () => {
    const wiki = await site({
      '/': page('Wiki'),
      '/favicon.ico': (response, request) => (request.headers.authorization ? image : status(401))(response, request),
    });
    const { get } = createTestFetcher({ HOST_HEADERS: JSON.stringify({ '127.0.0.1': entry }) });
    const hasIcon = async (client: string) => (await get(wiki.url(), { client })).icon !== null;
    expect([await hasIcon('chat'), await hasIcon('another'), await hasIcon('chat')]).toEqual([true, false, true]);
  });

  test.each([
    ['Bearer secret', /must be JSON/],
    [{ 'a.example': { headers: entry.headers } }, /must be JSON/],
    [{ '*.example': entry }, /entry 1 must name one host/],
    [{ 'https://a.example': entry }, /entry 1 must name one host/],
    [{ 'a.example': { ...entry, clients: ['anonymous'] } }, /anonymous/],
    [{ 'a.example': { ...entry, headers: { Host: 'secret' } } }, /invalid header name/],
    [{ 'a.example': { ...entry, headers: { A: 'secret\r\nB: c' } } }, /one line of ASCII/],
  ])('%j is rejected without repeating the secret', (value, expected) => {
    const read = () =>
      readFetchSettings({ LINKCARD_HOST_HEADERS: typeof value === 'string' ? value : JSON.stringify(value) });
    expect(read).toThrow(expected);
    expect(read).not.toThrow(/secret/);
  });
});
