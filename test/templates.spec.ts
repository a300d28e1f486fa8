import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import sharp from 'sharp';
import { type Client, createClient } from '#sdk';
import { runCli, useTempDirectories } from './support/command.ts';
import { startLinkcard } from './support/linkcard.ts';
import { createDatabase, createVhost } from './support/shared-servers.ts';

const createTempDirectory = useTempDirectories();
const createPng = (background: string) =>
  sharp({ create: { width: 64, height: 64, channels: 3, background } })
    .png()
    .toBuffer();
const [redPng, bluePng] = await Promise.all([createPng('red'), createPng('blue')]);
const [RED, BLUE] = ['ff0000', '0000ff'];
const getFirstPixel = async (bytes: Uint8Array) => (await sharp(bytes).raw().toBuffer()).toString('hex', 0, 3);
const createFill = (background: string) => ({
  html: `<div style="height:100%;background:${background}"></div>`,
  width: 64,
  height: 32,
});

const hits: string[] = [];
const site = createServer(({ url = '' }, response) => {
  hits.push(url);
  if (url === '/red.png') return void response.end(redPng);
  if (!url.startsWith('/page')) return void response.writeHead(404).end();
  response
    .setHeader('content-type', 'text/html')
    .end('<meta property=og:title content=blue><meta property=og:image content=/red.png>');
});
await once(site.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
afterAll(() => site.close());

describe.each(['SQLite', 'PostgreSQL and RabbitMQ'])('on %s', (store) => {
  let server: Awaited<ReturnType<typeof startLinkcard>>;
  let client: Client;
  const requestCard = (template: string, data = {}, url: string | null = null) =>
    client.card(url, { template, data, format: 'png' });
  const getCardPixel = async (card) => getFirstPixel((await client.image(card))!);

  beforeAll(async () => {
    server = await startLinkcard('serve', {
      ...(store !== 'SQLite' && {
        LINKCARD_DATABASE_URL: await createDatabase(),
        LINKCARD_AMQP_URL: await createVhost(),
      }),
      LINKCARD_API_KEYS: 'blog:blog-key,other:other-key',
      LINKCARD_PUBLIC: 'true',
      LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8',
      LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '25',
    });
    client = createClient({ url: server.url, key: 'blog-key' });
    await client.putTemplate('color', createFill('{{ data.color }}'));
  }, 120_000);
  afterAll(() => server.stop());

  test('a changed template or asset gives a new card, and earlier image URLs keep their bytes', async () => {
    await client.putTemplate('logo', createFill('url(asset:logo.png)'));
    expect(await client.putAsset('logo.png', redPng)).toEqual({
      name: 'logo.png',
      contentType: 'image/png',
      size: redPng.length,
    });
    const first = await requestCard('logo');
    expect(first).toMatchObject({
      status: 'ready',
      url: null,
      preview: null,
      template: 'logo',
      image: { width: 64, height: 32 },
    });

    await client.putAsset('logo.png', redPng);
    await client.putAsset('unused.png', bluePng);
    expect((await requestCard('logo')).id).toBe(first.id);
    await client.putAsset('logo.png', bluePng);
    expect(await getCardPixel(await requestCard('logo'))).toBe(BLUE);
    await client.putTemplate('logo', createFill('#0f0'));
    expect([await getCardPixel(await requestCard('logo')), await getCardPixel(first)]).toEqual(['00ff00', RED]);

    await client.deleteTemplate('logo');
    await expect(requestCard('logo')).rejects.toMatchObject({ status: 404 });
    await client.deleteAsset('unused.png');
    expect((await client.listAssets()).map(({ name }) => name)).toEqual(['logo.png']);
  });

  test('data may hold a long array', async () => {
    await client.putTemplate('last', createFill('{{ data.colors | last }}'));
    expect(await getCardPixel(await requestCard('last', { colors: [...Array(100).fill('red'), 'blue'] }))).toBe(BLUE);
  });

  test('remote images come through the fetcher, and a failed one is reported', async () => {
    await client.putTemplate('remote', createFill('url({{ data.src }})'));
    expect(await getCardPixel(await requestCard('remote', { src: `${origin}/red.png` }))).toBe(RED);
    expect(await requestCard('remote', { src: `${origin}/gone.png` })).toMatchObject({
      status: 'ready',
      pictureFailed: true,
      imageError: { code: 'http_error', message: expect.stringContaining('/gone.png') },
    });
  });

  test("a URL supplies the preview, with one request for all of the page's cards, in a batch too", async () => {
    const path = `/page-${store.length}`;
    await client.putTemplate('title', createFill('{{ preview.title }}'));
    await client.putTemplate('image', createFill('url({{ preview.image.url }})'));
    expect(await getCardPixel(await requestCard('title', {}, origin + path))).toBe(BLUE);
    const { id } = await client.createBatch([origin + path], { template: 'image', format: 'png' });
    await client.getBatch(id, { wait: 25 });
    const [{ card }] = await Array.fromAsync(client.batchResults(id));
    expect([await getCardPixel(card), hits.filter((hit) => hit === path)]).toEqual([RED, [path]]);
  });

  test("each item of a batch has its own data, over the batch's", async () => {
    await client.putAsset('item.png', bluePng);
    await client.putTemplate('item', createFill("{{ data.color }} url({{ data.src | default: '' }})"));
    const [url, blue] = [`${origin}/page-of-items`, { data: { color: 'blue' } }];
    const items = [
      {},
      blue,
      blue,
      { data: { src: 'asset:item.png' } },
      url,
      { url, ...blue },
      { url: 'ftp://a', ...blue },
    ];
    const { id } = await client.createBatch(items, { template: 'item', data: { color: 'red' }, format: 'png' });
    expect(await client.getBatch(id, { wait: 25 })).toMatchObject({ total: 7, ready: 6, rejected: 1 });
    const results = await Array.fromAsync(client.batchResults(id));
    expect(results.map(({ url }) => url)).toEqual([null, null, null, null, url, url, 'ftp://a']);
    const pixels = await Promise.all(results.map(async ({ card, error }) => error?.code ?? getCardPixel(card)));
    expect(pixels).toEqual([RED, BLUE, BLUE, BLUE, RED, BLUE, 'invalid_url']);
    const single = await requestCard('item', { color: 'red', src: 'asset:item.png' });
    expect([results[1].card!.id, results[3].card!.id]).toEqual([results[2].card!.id, single.id]);
  });

  test('a signature covers the name and all data, and a visitor needs one', async () => {
    for (const data of [{ color: 'red' }, { color: 'red', tags: [1] }]) {
      const response = await fetch(client.signedLink(null, { template: 'color', data, format: 'png' }));
      expect(await getFirstPixel(await response.bytes())).toBe(RED);
    }
    const link = client.signedLink(null, { template: 'color', data: { color: 'red' } });
    const links = [
      link.replace('=red', '=blue'),
      link.replace('=color', '=event'),
      `${link}&data.a=1`,
      link.replace(/&signature.*/, ''),
    ];
    for (const link of links) expect((await fetch(link)).status).toBe(403);
  });

  test('only its own client stores or renders a template', async () => {
    const [visitor, other] = [undefined, 'other-key'].map((key) => createClient({ url: server.url, key }));
    await expect(visitor.putTemplate('a', { html: 'a' })).rejects.toMatchObject({ status: 403 });
    await expect(visitor.putAsset('a', redPng)).rejects.toMatchObject({ status: 403 });
    await expect(visitor.createBatch([origin], { template: 'event' })).rejects.toMatchObject({ status: 403 });
    await expect(other.card(null, { template: 'color' })).rejects.toMatchObject({ status: 404 });
  });

  test("an author's mistakes are named", async () => {
    const rejection = (message: string) => ({ status: 400, message: expect.stringContaining(message) });
    await expect(client.putTemplate('a', { html: '\n <p>{% if %}' })).rejects.toMatchObject(
      rejection('Line 2, column'),
    );
    await expect(client.putAsset('a', Buffer.from('text'))).rejects.toMatchObject(rejection('neither a font nor'));
    await expect(client.card(null)).rejects.toMatchObject(rejection('url: is required'));
    await expect(client.card(origin, { data: { a: 1 } })).rejects.toMatchObject(rejection('data: requires'));
    await expect(client.card(null, { template: 'color', width: 100 })).rejects.toMatchObject(rejection('width'));
    const { warnings } = await client.putTemplate('a', { html: '<p style="color:{{ data.a }};cursor:pointer">' });
    expect(warnings).toEqual(['The CSS property cursor is not supported.']);

    const error = { code: 'template_error', message: expect.stringContaining('undefined variable: data.color') };
    expect(await requestCard('color')).toMatchObject({ status: 'failed', error });
    const response = await fetch(client.signedLink(null, { template: 'color' }));
    expect([response.status, await response.json()]).toMatchObject([422, { code: error.code, detail: error.message }]);
  });

  if (store === 'SQLite') {
    test('a batch of rows that exceed one request body is split, and a failed image is reported', async () => {
      const cwd = createTempDirectory();
      const rows = Array.from({ length: 200 }, (_, id) => ({ id, src: 'asset:none', text: '가'.repeat(16_000) }));
      await client.putTemplate('large-rows', createFill('url({{ data.src }})'));
      const { stdout, stderr } = await runCli(
        ['batch', '-', '--template', 'large-rows', '--out', '.', '--server', server.url],
        { cwd, env: { LINKCARD_API_KEY: 'blog-key' }, input: JSON.stringify(rows) },
      );
      expect(stdout).toContain('200 made');
      expect(stderr).toContain('asset:none could not be loaded');
    }, 120_000);

    test('the CLI uploads a template, and a batch renders its rows on the server', async () => {
      const options = {
        cwd: createTempDirectory(),
        env: { LINKCARD_API_KEY: 'blog-key' },
        input: 'id,color\na,red\nb,blue',
      };
      writeFileSync(join(options.cwd, 'row.html'), createFill('{{ data.color }}').html);
      await runCli(['upload', 'row.html', '--server', server.url], options);
      for (const [content, message] of [
        ['{% if %}', 'bad.html: Line 1, column'],
        [Buffer.from('Café', 'latin1'), 'bad.html: the file is in another encoding'],
      ] as const) {
        writeFileSync(join(options.cwd, 'bad.html'), content);
        expect((await runCli(['upload', 'bad.html', '--server', server.url], options)).stderr).toContain(message);
      }
      const args = ['batch', '-', '--template', 'row', '--format', 'png', '--out', '.', '--server', server.url];
      expect((await runCli(args, options)).stdout).toContain('2 made');
      const manifest = JSON.parse(readFileSync(join(options.cwd, 'manifest.json'), 'utf8'));
      expect(await getFirstPixel(readFileSync(join(options.cwd, manifest.b.image.file)))).toBe(BLUE);
    });
  }
});
