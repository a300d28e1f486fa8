import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { landscape } from '../libs/rendering/test/images.ts';
import { runCli, startCli, useTempDirectories } from './support/command.ts';
import { startLinkcard } from './support/linkcard.ts';
import { waitUntil } from './support/wait-until.ts';

const createTempDirectory = useTempDirectories();
const hits: string[] = [];
const gone = new Set<string>();
const photo = await landscape(1200, 630).jpeg().toBuffer();
let holding = false;
const site = createServer(({ url = '' }, response) => {
  hits.push(url);
  if (holding && url.startsWith('/held')) return;
  if (gone.has(url) || url === '/favicon.ico') return void response.writeHead(404).end();
  if (url.endsWith('.jpg')) return void response.setHeader('content-type', 'image/jpeg').end(photo);
  const picture = url.startsWith('/pictured') ? `<meta property="og:image" content="${url}.jpg">` : '';
  response.setHeader('content-type', 'text/html').end(`<title>Page ${url}</title>${picture}`);
});
const at = (path: string) => `http://127.0.0.1:${(site.address() as AddressInfo).port}${path}`;
const countHits = (path: string) => hits.filter((hit) => hit.split('?')[0] === path).length;
const readManifest = (out: string) => JSON.parse(readFileSync(join(out, 'manifest.json'), 'utf8'));
const listFiles = (out: string) => readdirSync(out).map((name) => [name, statSync(join(out, name)).mtimeMs]);

beforeAll(() => once(site.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => site.close().closeAllConnections());

test('the output directory is updated across a rerun, a dead link and new options', async () => {
  const out = createTempDirectory();
  gone.add('/gone');
  const inputs = [at('/b'), at('/gone'), at('/a?utm_source=x'), at('/a')];
  const input = ['url', ...inputs, 'oops', 'http://me:secret@127.0.0.1/'].join('\r\n');
  const batch = (...flags: string[]) => runCli(['batch', '-', '--out', out, ...flags], { input });

  const first = await batch();
  expect(first).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('2 made, 0 unchanged, 0 kept, 1 failed, 2 bad'),
  });
  expect(first.stderr).toMatch(/line 6: oops: bad row[^]*line 3: .*http_error/);
  expect(first.stderr).not.toContain('secret');
  const manifest = readManifest(out);
  expect(Object.keys(manifest)).toEqual(inputs.toSorted());
  expect(manifest[at('/a?utm_source=x')]).toEqual(manifest[at('/a')]);
  const files = listFiles(out);
  expect(files).toHaveLength(3);

  expect((await batch('--strict')).code).toBe(1);
  expect([listFiles(out), countHits('/a')]).toEqual([files, 1]);

  gone.add('/b');
  expect((await batch('--refresh')).stdout).toContain('1 made, 0 unchanged, 1 kept');
  expect([listFiles(out), countHits('/a')]).toEqual([files, 2]);

  expect((await batch('--theme', 'dark')).stderr).toContain('kept, with its earlier options');
  expect(readManifest(out)[at('/a')].image.file).not.toBe(manifest[at('/a')].image.file);
  expect(readManifest(out)[at('/b')]).toEqual(manifest[at('/b')]);
}, 120_000);

test.each(['SIGINT', 'SIGKILL'] as const)(
  'rows overtake an unresponsive host, and the run resumes after %s',
  async (signal) => {
    const out = createTempDirectory();
    const held = Array.from({ length: 100 }, (_, n) => at(`/held/${n}`));
    // Another port counts as another host.
    const server = createServer((request, response) => void site.emit('request', request, response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const other = `http://127.0.0.1:${(server.address() as AddressInfo).port}/${signal}`;
    const args = ['batch', '-', '--out', out, '--layout', 'none'];
    const options = { input: [...held, other].join('\n'), env: { LINKCARD_PAGE_TIMEOUT_SECONDS: '100' } };

    holding = true;
    const { child, ended } = startCli(args, options);
    try {
      const journal = join(out, '.linkcard/journal.db-wal');
      await waitUntil('the quick row', () => readFileSync(journal).includes(`Page /${signal}`));
      expect((await runCli(args, options)).stderr).toContain('Another batch is writing');
    } finally {
      child.kill(signal);
      await ended;
      server.close().closeAllConnections();
      holding = false;
    }
    expect((await ended).code).toBe(signal === 'SIGINT' ? 130 : signal);

    expect((await runCli(args, options)).stdout).toContain('100 made, 1 unchanged');
    expect(readdirSync(out)).toEqual(['manifest.json']);
  },
  120_000,
);

test('the renditions of a URL share one fetch, and a rerun fetches nothing', async () => {
  const [out, path] = [createTempDirectory(), '/pictured-renditions'];
  const flags = ['--rendition', 'dark:theme=dark,layout=compact', '--rendition', 'small:layout=picture,width=320'];
  const runBatch = () => runCli(['batch', '-', '--out', out, ...flags], { input: `- [A post](${at(path)})` });
  expect((await runBatch()).stdout).toContain('1 made');
  expect(readManifest(out)[at(path)]).toMatchObject({
    image: { width: 1200, height: 630 },
    renditions: { dark: { image: { height: 300 } }, small: { image: { width: 320 } } },
  });
  expect((await runBatch()).stdout).toContain('1 unchanged');
  expect([countHits(path), countHits(`${path}.jpg`), readdirSync(out).length]).toEqual([1, 1, 4]);
});

test('a template batch renders only the Markdown files that changed', async () => {
  const [posts, out] = [createTempDirectory(), createTempDirectory()];
  const writePost = (name: string, title: string) =>
    writeFileSync(join(posts, name), `---\ntitle: ${title}\n---\nText`);
  const env = { LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '25' };
  const runBatch = () => runCli(['batch', posts, '--template', 'blog-post', '--out', out], { env });
  writePost('first.md', 'First');
  writePost('second.md', 'Second');
  writePost('broken.md', '[');
  expect(await runBatch()).toMatchObject({
    stdout: expect.stringContaining('2 made, 0 unchanged, 0 kept, 0 failed, 1 bad'),
    stderr: expect.stringContaining('broken.md: bad row: The front matter is invalid'),
  });
  const before = readManifest(out);
  writePost('second.md', 'Edited');
  expect((await runBatch()).stdout).toContain('1 made, 1 unchanged');
  expect(readManifest(out).first).toEqual(before.first);
  expect(readManifest(out).second.image.file).not.toBe(before.second.image.file);
});

test("a template batch names the key that a row's number shares with another row's id", async () => {
  const args = ['batch', '-', '--template', 'event', '--out', createTempDirectory()];
  const { stderr } = await runCli(args, { input: 'title,id\nFirst,2\nSecond,\n' });
  expect(stderr).toContain('line 3: bad row: An earlier row has the same manifest key, "2".');
});

test('a template batch continues after a malformed JSON line', async () => {
  const out = createTempDirectory();
  const { code, stdout, stderr } = await runCli(['batch', '-', '--template', 'event', '--out', out], {
    input: '{"title":"First"}\n{"title":\n{"title":"Third"}\n',
    env: { LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '25' },
  });
  expect(stderr).toContain('line 2: bad row: The line is not valid JSON.');
  expect(stdout).toContain('2 made, 0 unchanged, 0 kept, 0 failed, 1 bad');
  expect([code, Object.keys(readManifest(out))]).toEqual([0, ['1', '3']]);
});

test("a template batch reports a row's failed image in the manifest and on standard error", async () => {
  const out = createTempDirectory();
  gone.add('/missing.jpg');
  const { stderr } = await runCli(['batch', '-', '--template', 'product', '--out', out], {
    input: `id,title,image\nfailed,First,${at('/missing.jpg')}\nloaded,Second,${at('/present.jpg')}\n`,
    env: { LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '25' },
  });
  const { failed, loaded } = readManifest(out);
  expect(failed.imageError).toEqual({ code: 'http_error', message: expect.stringContaining('/missing.jpg') });
  expect(stderr).toContain(`line 2: ${failed.imageError.message}`);
  expect(loaded).not.toHaveProperty('imageError');
});

test("another program's manifest is not modified", async () => {
  const out = createTempDirectory();
  writeFileSync(join(out, 'manifest.json'), '{"name":"My app"}');
  expect((await runCli(['batch', '-', '--out', out], { input: at('/mine') })).code).toBe(2);
  expect([readdirSync(out), readManifest(out)]).toEqual([['manifest.json'], { name: 'My app' }]);
});

test('a server gives the same output directory, and opens a signed link', async () => {
  const server = await startLinkcard('serve', { LINKCARD_API_KEYS: 'me:k', LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8' });
  try {
    gone.add('/gone');
    const options = { input: [at('/one'), at('/gone'), at('/two')].join('\n'), env: { LINKCARD_API_KEY: 'k' } };
    const [alone, served] = [createTempDirectory(), createTempDirectory()];
    await runCli(['batch', '-', '--out', alone], options);
    const { stdout } = await runCli(['batch', '-', '--out', served, '--server', server.url], options);
    expect(stdout).toContain('2 made, 0 unchanged, 0 kept, 1 failed');
    expect([readdirSync(served), readManifest(served)]).toEqual([readdirSync(alone), readManifest(alone)]);

    const rejected = await runCli(['batch', '-', '--out', createTempDirectory(), '--server', server.url], {
      input: at('/one'),
    });
    expect(rejected).toMatchObject({ code: 1, stderr: expect.stringContaining('unauthorized') });

    const signed = await runCli(
      ['sign', at('/one'), '--server', server.url, '--format', 'png', '--expires', '1h'],
      options,
    );
    expect((await fetch(signed.stdout.trim())).headers.get('content-type')).toBe('image/png');
  } finally {
    await server.stop();
  }
}, 120_000);

test.each(['local', 'served'])(
  '%s, a failed image is fetched again, and a dead link is reported',
  async (mode) => {
    const settings = { LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8', LINKCARD_FAILED_FRESH_SECONDS: '0.01' };
    const server = mode === 'served' ? await startLinkcard('serve', settings) : undefined;
    const [out, path] = [createTempDirectory(), `/pictured-${mode}`];
    const batch = (...flags: string[]) =>
      runCli(['batch', '-', '--out', out, ...(server ? ['--server', server.url] : []), ...flags], { input: at(path) });
    try {
      gone.add(`${path}.jpg`);
      await batch();
      const { imageError, ...legacyEntry } = readManifest(out)[at(path)];
      expect(legacyEntry).toMatchObject({ status: 'ready', pictureFailed: true });
      expect(imageError).toEqual({ code: 'http_error', message: expect.stringContaining('404') });

      // Version 0.1.0 wrote no imageError.
      writeFileSync(join(out, 'manifest.json'), JSON.stringify({ [at(path)]: legacyEntry }));
      expect((await batch()).stderr).toContain(`Its earlier card is kept. ${imageError.message}`);
      expect(readManifest(out)[at(path)]).toEqual({ ...legacyEntry, imageError });
      const files = listFiles(out);
      expect([(await batch()).stdout, listFiles(out)]).toEqual([expect.stringContaining('1 unchanged'), files]);

      gone.delete(`${path}.jpg`);
      expect((await batch()).stdout).toContain('1 made');
      expect(readManifest(out)[at(path)]).toMatchObject({
        pictureFailed: false,
        preview: { image: expect.anything() },
      });
      expect(readManifest(out)[at(path)]).not.toHaveProperty('imageError');

      gone.add(path);
      expect(await batch('--refresh', '--strict')).toMatchObject({
        code: 1,
        stdout: expect.stringContaining('1 kept'),
      });
    } finally {
      await server?.stop();
    }
  },
  120_000,
);

test("the manifest records the imageError of a server's rendition", async () => {
  const server = await startLinkcard('serve', { LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8' });
  const [out, path] = [createTempDirectory(), '/pictured-rendition'];
  gone.add(`${path}.jpg`);
  const flags = ['--server', server.url, '--layout', 'none', '--rendition', 'card:layout=large'];
  await runCli(['batch', '-', '--out', out, ...flags], { input: at(path) }).finally(() => server.stop());
  expect(readManifest(out)[at(path)]).toMatchObject({ pictureFailed: true, imageError: { code: 'http_error' } });
}, 120_000);

test('a batch slows down for a rate limit and waits out an outage', async () => {
  const server = await startLinkcard('serve', { LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8' });
  const rejections = { POST: [429, 429], GET: ['reset', 502] };
  const front = createServer((incoming, out) => {
    const { method, url } = incoming;
    const rejection = rejections[method]?.shift();
    if (rejection === 'reset') return void incoming.socket.destroy();
    if (rejection) return void out.writeHead(rejection, { 'retry-after': '1' }).end();
    const headers = { ...incoming.headers, host: new URL(server.url).host };
    const relay = request(server.url + url, { method, headers });
    incoming.pipe(
      relay.on('response', (response) => response.pipe(out.writeHead(response.statusCode, response.headers))),
    );
  });
  try {
    await once(front.listen(0, '127.0.0.1'), 'listening');
    const address = `http://127.0.0.1:${(front.address() as AddressInfo).port}`;
    const input = ['/r1', '/r2'].map(at).join('\n');
    const ended = await runCli(['batch', '-', '--out', createTempDirectory(), '--server', address], { input });
    expect(ended).toMatchObject({ code: 0, stdout: expect.stringContaining('2 made') });
    expect(ended.stderr).toMatch(/Slowing down[^]*Waiting for the server/);
    expect(rejections).toEqual({ POST: [], GET: [] });
  } finally {
    front.close().closeAllConnections();
    await server.stop();
  }
}, 120_000);

test("the manifest records a server's browserError", async () => {
  const settings = { LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8', LINKCARD_BROWSER_PATH: '/bin/false' };
  const server = await startLinkcard('serve', settings);
  const out = createTempDirectory();
  const args = ['batch', '-', '--out', out, '--server', server.url, '--javascript', 'always'];
  await runCli(args, { input: at('/script') }).finally(() => server.stop());
  expect(readManifest(out)[at('/script')]).toMatchObject({ browserError: { code: 'browser_unavailable' } });
}, 120_000);
