import { readFile } from 'node:fs/promises';
import net from 'node:net';
import tls from 'node:tls';
import { startNameServer } from '#sample-sites';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { createCertificate } from '../../sample-sites/src/certificate.ts';
import { afterTest, createTestFetcher, html, page, png, redirect, send, site, status } from '../test/site.ts';

async function startDns(response?) {
  const server = await startNameServer(response);
  afterTest(server.close);
  return server;
}

async function createTestCertificate(domain?: string) {
  const made = await createCertificate(domain);
  const usual = tls.getCACertificates();
  afterTest(() => (tls.setDefaultCACertificates(usual), made.remove()));
  return { ...made, trust: () => tls.setDefaultCACertificates([made.cert.toString()]) };
}

function tunnel(client, port: number, host = '127.0.0.1') {
  const target = net.connect(port, host, () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
  client.on('error', () => {}).pipe(target.on('error', () => {}));
  target.pipe(client);
}

describe('the guard', () => {
  test.each(['127.0.0.1', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', 'localhost', 'a.LOCALHOST.'])(
    'rejects %s by default, and names the setting',
    async (host) => {
      const inside = await site({ '/': page('Inside') });
      const error = await createTestFetcher({ ALLOW_NETWORKS: '' }).fail(`http://${host}:${inside.port}/`);
      expect(error).toMatchObject({ code: 'forbidden_address', message: expect.stringContaining('ALLOW_NETWORKS') });
      expect(inside.connections()).toBe(0);
    },
  );

  test('applies to redirects, refreshes, images, icons and oEmbed', async () => {
    const inside = await site({ '*': page('Inside') }, { host: '127.0.0.2' });
    const to = inside.url();
    const outside = await site({
      '/redirect': redirect(to),
      '/header': html('', { refresh: `0; url=${to}` }),
      '/refresh': html(`<meta http-equiv="refresh" content="0;url=${to}">`),
      '/parts': html(
        `<title>Outside</title><meta property="og:image" content="${to}a.png"><meta property="og:image" content="/redirect">` +
          `<link rel="icon" href="${to}i.png"><link rel="alternate" type="application/json+oembed" href="${to}o">`,
      ),
    });
    const { get, fail } = createTestFetcher();
    for (const path of ['/redirect', '/header', '/refresh']) {
      expect(await fail(outside.url(path))).toMatchObject({ code: 'forbidden_address' });
    }
    expect(await get(outside.url('/parts'))).toMatchObject({ sourceImage: null, icon: null, pictureFailed: true });
    expect(inside.connections()).toBe(0);
  });

  test('returns the same error for an internal name as for a nonexistent one', async () => {
    const inside = await site({ '/': page('Inside') }, { host: '127.0.0.2' });
    const dns = await startDns((name) => (name === 'db.test' ? '127.0.0.2' : 'unknown'));
    const { fail } = createTestFetcher({ DNS_SERVERS: dns.address });
    const [real, absent] = await Promise.all(['db', 'no'].map((name) => fail(`http://${name}.test:${inside.port}/`)));
    expect(real.toJSON()).toEqual(absent.toJSON());
    expect(real).toMatchObject({ code: 'dns_failure', message: expect.stringContaining('LINKCARD_ALLOW_NETWORKS') });
    expect(inside.connections()).toBe(0);
  });

  test('connects to the checked address, even if DNS then returns another', async () => {
    const outside = await site({ '/': page('Outside') });
    let queries = 0;
    const dns = await startDns(() => (++queries <= 2 ? '127.0.0.1' : '127.0.0.2'));
    const { preview } = await createTestFetcher({ DNS_SERVERS: dns.address }).get(
      `http://bücher.test:${outside.port}/`,
    );
    expect(preview.title).toBe('Outside');
    expect(outside.requests[0].headers.host).toBe(`xn--bcher-kva.test:${outside.port}`);
  });

  test('rejects a redirect to a denied host without a DNS lookup', async () => {
    const dns = await startDns();
    const from = await site({ '/': redirect('http://www.denied.test./') });
    const error = await createTestFetcher({ DNS_SERVERS: dns.address, DENY_HOSTS: 'denied.test' }).fail(from.url());
    expect(error).toMatchObject({ code: 'forbidden_host', message: expect.stringContaining('LINKCARD_DENY_HOSTS') });
    expect(dns.queries('www.denied.test')).toBe(0);
  });

  test.each(['file:///nothing', 'http://user:secret@127.0.0.1:PORT/', 'http://[', `/${'a'.repeat(5000)}`])(
    'rejects a redirect to an invalid URL (%#)',
    async (location) => {
      const from = await site({ '/': (out, request) => redirect(location.replace('PORT', from.port))(out, request) });
      expect(await createTestFetcher().fail(from.url())).toMatchObject({ code: 'invalid_response' });
      expect(from.paths()).toEqual(['/']);
    },
  );
});

describe('names', () => {
  test('500 pending queries block neither another name nor the thread pool', async () => {
    const dns = await startDns();
    const healthy = await site({ '/': page('Healthy') });
    const { get, fail, load } = createTestFetcher({ DNS_SERVERS: dns.address });
    for (let n = 0; n < 500; n++) void fail(`http://silent${n}.test/`);
    await waitUntil('the queries', () => dns.queries('silent499.test'));
    await readFile(import.meta.filename);
    const { preview } = await get(`http://healthy.test:${healthy.port}/`);
    expect(preview.title).toBe('Healthy');
    expect(load().inFlight).toBeGreaterThanOrEqual(500);
  });

  test('an unresponsive name server gives dns_failure', async () => {
    const { fail } = createTestFetcher({ DNS_SERVERS: (await startDns()).address, PAGE_TIMEOUT_SECONDS: 0.2 });
    expect(await fail('http://silent.test/')).toMatchObject({ code: 'dns_failure' });
  });

  test('a host with several addresses is reached on the one that listens', async () => {
    const local = await site({ '/': page('Local') });
    const { preview } = await createTestFetcher({ ALLOW_NETWORKS: '127.0.0.1,::1' }).get(
      `http://localhost:${local.port}/`,
    );
    expect(preview.title).toBe('Local');
  });
});

test('TLS requires a trusted certificate that matches the host', async () => {
  const [made, dns] = await Promise.all([createTestCertificate(), startDns()]);
  const secure = await site({ '/': page('Secure', '/a.png'), '/a.png': await png(300, 200) }, { tls: made });
  expect(await createTestFetcher().fail(secure.url())).toMatchObject({ code: 'tls_failure' });
  made.trust();
  const { get, fail } = createTestFetcher({ DNS_SERVERS: dns.address });
  expect((await get(`https://a.sample.test:${secure.port}/`)).preview.image).toMatchObject({ width: 300 });
  expect((secure.requests[0].socket as any).servername).toBe('a.sample.test');
  expect((await get(secure.url())).preview.title).toBe('Secure');
  expect(await fail(`https://other.test:${secure.port}/`)).toMatchObject({ code: 'tls_failure' });
});

test('a proxy receives only checked addresses, and its credentials are not forwarded', async () => {
  const [made, dns] = await Promise.all([createTestCertificate(), startDns()]);
  made.trust();
  const inside = await site({}, { host: '127.0.0.2' });
  const secure = await site({ '/': page('Secure') }, { tls: made });
  const plain = await site({ '/': redirect(`https://a.sample.test:${secure.port}/`), '/in': redirect(inside.url()) });
  const proxy = await site({});
  const tunnels = new Set();
  proxy.server.on('connect', ({ url, headers }, client) => {
    if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`) return client.end('HTTP/1.1 407 No\r\n\r\n');
    tunnels.add(url);
    const [host, port] = url.split(':');
    tunnel(client, +port, host);
  });
  const { get, fail } = createTestFetcher({
    DNS_SERVERS: dns.address,
    PROXY_URL: proxy.url().replace('//', '//me:p%40ss@'),
  });
  expect((await get(`http://plain.test:${plain.port}/`)).preview.title).toBe('Secure');
  expect(await fail(plain.url('/in'))).toMatchObject({ code: 'forbidden_address' });
  expect([...tunnels]).toEqual([`127.0.0.1:${plain.port}`, `127.0.0.1:${secure.port}`]);
  expect(plain.requests[0].headers).not.toHaveProperty('proxy-authorization');
  const error = await createTestFetcher({ PROXY_URL: proxy.url() }).fail(plain.url());
  expect(error).toMatchObject({ code: 'unreachable', message: expect.stringContaining('407') });
});

// The name resolves to loopback, and the proxy maps port 443 to the test server.
test.each([
  ['an empty shell', html('<div id="app"></div>')],
  ['status 403', status(403)],
  ['a redirect to a sign-in page', redirect('/sign-in')],
])('the provider list names the oEmbed endpoint for %s', async (_kind, watch) => {
  const [made, dns, proxy] = await Promise.all([createTestCertificate('youtube.com'), startDns(), site({})]);
  made.trust();
  const link = 'https://www.youtube.com/watch?v=1';
  const response = { type: 'video', title: 'A &amp;amp; B', thumbnail_url: 'https://i.youtube.com/a.png' };
  const routes = { '/watch': watch, '/sign-in': status(401), '/a.png': await png(480, 360) };
  const provider = await site(
    { ...routes, '/oembed': send('application/json', JSON.stringify(response)) },
    { tls: made },
  );
  proxy.server.on('connect', (_request, client) => tunnel(client, provider.port));
  const { preview } = await createTestFetcher({ DNS_SERVERS: dns.address, PROXY_URL: proxy.url() }).get(link);
  expect(preview).toMatchObject({ url: link, title: 'A & B', image: { width: 480 } });
  expect(provider.paths()).toContain(`/oembed?url=${encodeURIComponent(link)}&format=json`);
});

test('a fetch reuses connections, reconnects if one was closed, and leaves none open', async () => {
  const used = new WeakSet();
  const kept = await site({ '/': redirect('/a'), '/a': redirect('/b'), '/b': page('Kept') });
  const dropped = await site({
    '/': (out, request) => (used.add(request.socket), redirect('/a')(out, request)),
    '/a': (out, request) => (used.has(request.socket) ? request.socket.destroy() : page('Again')(out, request)),
  });
  const { get } = createTestFetcher();
  await get(kept.url(), { layout: 'none' });
  expect(kept.connections()).toBe(1);
  expect((await get(dropped.url())).preview.title).toBe('Again');
  await waitUntil('closed sockets', () => kept.open() + dropped.open() === 0);
});

describe('robots.txt', () => {
  const routes = {
    '/robots.txt': send('text/plain', '\ufeffUser-agent: LinkCard\r\nDisallow: /private\r\n'),
    '/moved': redirect('/private'),
    '*': page('A page'),
  };

  test('is not read by default', async () => {
    const shy = await site(routes);
    await createTestFetcher().get(shy.url('/private'), { layout: 'none' });
    expect(shy.paths()).toEqual(['/private']);
  });

  test('is obeyed on every hop, and read once', async () => {
    const shy = await site(routes);
    const { get, fail } = createTestFetcher({ OBEY_ROBOTS: 'true', HOST_CONCURRENCY: 1 });
    await get(shy.url('/public'), { layout: 'none' });
    expect(await fail(shy.url('/moved'))).toMatchObject({ code: 'disallowed_by_robots' });
    expect(shy.paths()).toEqual(['/robots.txt', '/public', '/moved']);
  });

  test('allows everything if it is missing, and nothing if it is unavailable', async () => {
    const { get, fail } = createTestFetcher({ OBEY_ROBOTS: 'true' });
    expect((await get((await site({ '/': page('Open') })).url())).preview.title).toBe('Open');
    const broken = await site({ '/': page('Shut'), '/robots.txt': status(503) });
    expect(await fail(broken.url())).toMatchObject({ code: 'http_error', retryAfterMs: 0 });
  });
});
