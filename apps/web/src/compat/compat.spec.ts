import { extract, setProviderList } from '@extractus/oembed-extractor';
import mql from '@microlink/mql';
import { parseDocument } from 'htmlparser2';
import sharp from 'sharp';
import { createEmptyPreview, createPreviewImage } from '#contracts';
import { signRenderLink } from '#signing';
import { bearerHeader, createImage, createSqliteStore, startWeb, waitFor } from '../../test/harness.ts';

const url = 'https://site.test/a';
const DEAD_URL = 'https://dead.test/';
const MARKUP = `"><b>$& & 'x'</b>`;
const KEYS = { LINKCARD_API_KEYS: 'app:secret', LINKCARD_PREVIEW_KEYS: 'app:preview' };
const ENDPOINTS = ['iframely', 'oembed', 'editorjs', 'summaly', 'microlink'];
const ARTICLE = {
  title: 'Tides',
  description: 'When the water rises.',
  siteName: 'Harbor',
  author: 'Ann',
  language: 'en-GB',
  publishedAt: '2026-03-01T09:00:00+09:00',
  image: createPreviewImage({ url: `${url}.jpg`, width: 2400, height: 1200, dominantColor: '#102040' }),
  icon: { url: `${url}.ico`, storedUrl: null },
};
const VIDEO = {
  ...ARTICLE,
  title: MARKUP,
  embed: { url: "https://player.test/1?a=$'&b=2", width: 1280, height: 720 },
  media: { type: 'video', url: `${url}.mp4`, mimeType: 'video/mp4', durationSeconds: 90 },
};

async function encodeImage(format: 'jpeg' | 'png', width: number, height: number) {
  const pixels = sharp({ create: { width, height, channels: 3, background: '#102040' } });
  return { ...createImage(format, await pixels.toFormat(format).toBuffer()), width, height };
}

/** Every URL but DEAD_URL has `fields` as its preview, and a 2:1 image. */
async function startWithPreview(fields: object = ARTICLE, env = {}) {
  const web = await startWeb({ ...createSqliteStore(), ...env });
  const complete = async (job, changes = {}) => {
    if (job.url === DEAD_URL) return web.workers.fail(job, 'dns_failure');
    const { width = 1200, height = Infinity } = job.renderOptions;
    const fittedWidth = Math.min(width, 2 * height);
    return web.workers.ready(job, {
      preview: { ...createEmptyPreview(job.url), ...fields },
      image: await encodeImage('jpeg', fittedWidth, fittedWidth / 2),
      icon: await encodeImage('png', 32, 32),
      ...changes,
    });
  };
  web.workers.onJob = complete;
  const call = (endpoint: string, query = {}, headers = {}) =>
    web.get(`/v1/${endpoint}?${new URLSearchParams({ url, ...query })}`, headers);
  const storedUrl = expect.stringMatching(new RegExp(`^${web.url}/v1/images/\\w{32}\\.(jpg|png)$`));
  return { web, call, complete, storedUrl };
}

test('/v1/iframely returns the fields that Outline and NodeBB read, for their documented requests', async () => {
  const { call, storedUrl } = await startWithPreview();
  const sentUrl = `${url}?utm_source=post`;
  for (const query of [{ api_key: 'undefined' }, { group: 'true' }]) {
    const { status, json } = await call('iframely', { url: sentUrl, ...query });
    expect(status).toBe(200);
    expect(json).toEqual({
      url: sentUrl,
      meta: {
        title: 'Tides',
        description: ARTICLE.description,
        site: 'Harbor',
        author: 'Ann',
        date: ARTICLE.publishedAt,
        canonical: url,
      },
      links: {
        thumbnail: [
          expect.objectContaining({ href: storedUrl, type: 'image/jpeg', media: { width: 600, height: 300 } }),
        ],
        icon: [expect.objectContaining({ href: storedUrl, type: 'image/png' })],
      },
      rel: ['summary'],
    });
    expect((await fetch(json.links.icon[0].href)).status).toBe(200);
  }
});

test('html is one sandboxed iframe whose attributes hold the escaped values', async () => {
  const { call } = await startWithPreview(VIDEO);
  for (const html of [
    (await call('iframely')).json.html,
    (await call('oembed')).json.html,
    (await call('microlink', { iframe: true })).json.data.iframe.html,
  ]) {
    expect(parseDocument(html).children).toMatchObject([
      {
        name: 'iframe',
        children: [],
        attribs: { src: new URL(VIDEO.embed.url).href, title: MARKUP, sandbox: expect.not.stringContaining('top') },
      },
    ]);
    expect('post'.replace('post', html)).toBe(html);
  }
});

test.each(['http://player.test/', 'javascript:void(0)'])('a player at %s is dropped', async (playerUrl) => {
  const { call } = await startWithPreview({ embed: { url: playerUrl, width: null, height: null } });
  expect((await call('iframely')).json.html).toBeUndefined();
  expect((await call('oembed')).json.type).toBe('link');
  expect((await call('summaly')).json.player.url).toBeNull();
  expect((await call('microlink', { iframe: true })).json.data.iframe).toBeNull();
});

test('an oEmbed consumer gets a player and a thumbnail within its limits', async () => {
  const { web, call, storedUrl } = await startWithPreview(VIDEO);
  setProviderList([
    {
      provider_name: 'linkcard',
      endpoints: [{ schemes: ['https://site.test/*'], url: 'https://linkcard.test/v1/oembed' }],
    },
  ] as any);
  // The consumer calls only https endpoints.
  const fetcher = (endpoint: string) => fetch(endpoint.replace('https://linkcard.test', web.url));
  expect(await extract(url, { maxwidth: 400 }, fetcher)).toMatchObject({
    version: '1.0',
    type: 'video',
    title: MARKUP,
    width: 400,
    height: 225,
    thumbnail_url: storedUrl,
    thumbnail_width: 320,
    thumbnail_height: 160,
  });
  expect(Object.keys((await call('oembed', { maxwidth: 8 })).json).join()).not.toContain('thumbnail');
  expect((await call('oembed', { maxheight: 150 })).json).toMatchObject({ height: 150, thumbnail_height: 128 });
  expect((await call('oembed', { format: 'yaml' })).status).toBe(501);
  expect((await call('oembed', { maxwidth: 'wide' })).json.error).toMatch(/^maxwidth/);
});

test('oEmbed XML holds the same values as JSON, without characters that XML forbids', async () => {
  const { call } = await startWithPreview({ ...VIDEO, author: 'A\u0008\uFFFFnn' });
  const { headers, bytes } = await call('oembed', { format: 'XML' });
  expect(headers.get('content-type')).toBe('text/xml; charset=utf-8');
  const root: any = parseDocument(String(bytes), { xmlMode: true }).children.find((node) => node.type === 'tag');
  const expected = Object.entries({ ...(await call('oembed')).json, author_name: 'Ann' });
  expect(root.children.map(({ name, children }) => [name, children[0].data])).toEqual(
    expected.map(([name, value]) => [name, String(value)]),
  );
});

test('a link to an image is an oEmbed photo', async () => {
  const { call, storedUrl } = await startWithPreview({ ...ARTICLE, type: 'image' });
  expect((await call('oembed')).json).toMatchObject({ type: 'photo', url: storedUrl, width: 1200, height: 600 });
});

test("/v1/summaly accepts Misskey's request, with the key in the path", async () => {
  const key = 'k'.repeat(128);
  const { web, call, storedUrl } = await startWithPreview(VIDEO, { LINKCARD_PREVIEW_KEYS: `misskey:${key}` });
  const query = {
    lang: 'ja-JP',
    followRedirects: true,
    userAgent: 'Misskey',
    operationTimeout: 10_000,
    contentLengthRequired: false,
  };
  expect((await call(`summaly/${key}`, query)).json).toMatchObject({
    url,
    sitename: 'Harbor',
    icon: storedUrl,
    thumbnail: storedUrl,
    sensitive: false,
    player: { url: new URL(VIDEO.embed.url).href, width: 1280, height: 720, allow: expect.any(Array) },
  });
  expect(web.workers.jobs[0].language).toBe('ja-JP');
  expect((await call('summaly/wrong')).status).toBe(401);
});

test('each endpoint reports a dead link and a bad URL in its own format', async () => {
  const { call } = await startWithPreview();
  const code = 'dns_failure';
  const expectedErrors = {
    iframely: { status: 417, json: { status: 417, error: expect.any(String) } },
    oembed: { status: 404, json: { error: expect.any(String) } },
    editorjs: { status: 200, json: { success: 0, code } },
    summaly: { status: 500, json: { error: { code } } },
    microlink: { status: 422, json: { status: 'fail', code } },
  };
  for (const [endpoint, expected] of Object.entries(expectedErrors)) {
    expect(await call(endpoint, { url: DEAD_URL })).toMatchObject(expected);
    const invalid = await call(endpoint, { url: 'ftp://site.test' });
    expect([invalid.status, invalid.headers.get('content-type')]).toEqual([400, 'application/json; charset=utf-8']);
  }
});

test('a card with only its text at the timeout is an error, and the next request gets all of it', async () => {
  const { web, call, complete, storedUrl } = await startWithPreview();
  web.workers.onJob = (job) => web.workers.publishResult(job, { kind: 'fetched', preview: createEmptyPreview(url) });
  expect(await call('summaly', { operationTimeout: 200 })).toMatchObject({
    status: 503,
    json: { error: { code: 'not_ready' } },
  });
  await complete(await web.workers.job(1));
  expect((await call('summaly')).json.thumbnail).toEqual(storedUrl);
});

test('a card that is being completed is not served until it is complete', async () => {
  const { web, call, complete, storedUrl } = await startWithPreview();
  web.workers.onJob = (job) => web.workers.jobs.length === 1 && complete(job, { icon: null, isIconPending: true });
  await web.post({ url, layout: 'picture', width: 600 }, '?wait=20');
  expect((await call('summaly', { operationTimeout: 100 })).json.error.code).toBe('not_ready');
  const response = call('iframely');
  await complete(await web.workers.job(2));
  expect((await response).json.links.icon[0].href).toEqual(storedUrl);
});

test.each([
  ['timeout', 'No response.', 408],
  ['http_error', 'The server responded with status 503.', 408],
  ['http_error', 'The server responded with status 404.', 200],
])('a preview whose image failed with %s (%s) has status %d, and 200 after a retry', async (code, message, status) => {
  const { web, call, complete } = await startWithPreview(ARTICLE, { LINKCARD_FAILED_FRESH_SECONDS: '0.001' });
  web.workers.onJob = (job) => complete(job, { image: null, pictureFailed: true, imageError: { code, message } });
  expect((await call('iframely')).status).toBe(status);
  await waitFor(async () => (await call('iframely')).status === 200);
});

test('links use LINKCARD_PUBLIC_URL', async () => {
  const { call } = await startWithPreview(ARTICLE, { LINKCARD_PUBLIC_URL: 'https://cards.test/base/' });
  expect((await call('editorjs')).json.meta.image.url).toMatch(/^https:\/\/cards\.test\/base\/v1\/images\/\w+\.jpg$/);
});

test('a preview key works only on these endpoints, and only they accept a key in the URL', async () => {
  const { web, call } = await startWithPreview(ARTICLE, KEYS);
  const previewKey = bearerHeader('preview');
  for (const endpoint of ENDPOINTS) {
    expect((await call(endpoint)).status).toBe(401);
    expect((await call(endpoint, { api_key: 'wrong' })).status).toBe(401);
    expect((await call(endpoint, { api_key: 'preview' })).status).toBe(200);
    expect((await call(endpoint, {}, previewKey)).status).toBe(200);
  }
  const { json: document } = await web.get('/v1/openapi.json');
  for (const [path, operations] of Object.entries<any>(document.paths)) {
    if ([...ENDPOINTS, 'images'].includes(path.split('/')[2])) continue;
    for (const method of Object.keys(operations)) {
      const send = async (query: string, headers = {}) =>
        (await web.call(method.toUpperCase(), path.replace(/{\w+}/, 'x') + query, undefined, headers)).status;
      expect([method, path, await send('', previewKey), await send('?api_key=secret')]).toEqual([
        method,
        path,
        403,
        401,
      ]);
    }
  }
  expect((await web.get(signRenderLink({ key: 'preview', query: { url } }))).json.code).toBe('invalid_signature');
});

describe('@microlink/mql', () => {
  async function startMicrolink(fields: object) {
    const started = await startWithPreview(fields, KEYS);
    const endpoint = `${started.web.url}/v1/microlink`;
    return {
      ...started,
      query: (options = {}, target = url) => mql(target, { endpoint, apiKey: 'secret', ...options }),
    };
  }

  test('gets previews, and errors that name the cause', async () => {
    const { web, query, storedUrl } = await startMicrolink(ARTICLE);
    const { data } = await query({ screenshot: false });
    expect(data).toMatchObject({
      title: 'Tides',
      publisher: 'Harbor',
      lang: 'en',
      date: '2026-03-01T00:00:00.000Z',
      image: {
        url: storedUrl,
        type: 'jpg',
        width: 1200,
        height: 600,
        size: (await (await fetch(data.image.url)).bytes()).length,
      },
      logo: { url: storedUrl, type: 'png', width: 32, height: 32 },
    });
    expect((await query({ filter: 'title', force: true })).data).toEqual({ title: 'Tides' });
    expect(web.workers.jobs).toHaveLength(2);

    await expect(query({ pdf: true })).rejects.toThrow(/^unsupported_option, Not supported: pdf/);
    await expect(query({ data: { price: { selector: 'b' } } })).rejects.toThrow(/data\.price/);
    await expect(query({ ttl: 'soon' })).rejects.toThrow(/ttl: must be/);
    await expect(query({}, DEAD_URL)).rejects.toMatchObject({ status: 'fail', code: 'dns_failure' });
    await expect(query({ apiKey: 'wrong' })).rejects.toMatchObject({ code: 'unauthorized' });
  });

  test('gets a time without an offset as UTC, in any time zone', async () => {
    const { query } = await startMicrolink({ ...ARTICLE, publishedAt: '2026-03-01T09:00:00' });
    expect((await query()).data.date).toBe('2026-03-01T09:00:00.000Z');
  });

  test('gets colors, media files and a screenshot', async () => {
    const { web, query, storedUrl } = await startMicrolink(VIDEO);
    expect((await query({ palette: true, video: true, audio: true, screenshot: true })).data).toMatchObject({
      image: { palette: ['#102040'], background_color: '#102040', color: '#ffffff' },
      video: { url: `${url}.mp4`, type: 'mp4', duration: 90 },
      audio: null,
      screenshot: { url: storedUrl },
    });
    expect(web.workers.jobs.map((job) => job.renderOptions.layout).sort()).toEqual(['picture', 'screenshot']);
  });

  test('prerender selects the browser, and retry and timeout end the wait', async () => {
    const { web, query, call } = await startMicrolink(ARTICLE);
    await query({ prerender: true });
    await query({ prerender: false });
    expect(web.workers.jobs.map((job) => job.javascript)).toEqual(['always', 'never']);
    web.workers.onJob = (job) => job.url === DEAD_URL && web.workers.fail(job, 'unreachable', 300_000);
    await expect(query({ retry: 0 }, DEAD_URL)).rejects.toMatchObject({ code: 'unreachable' });
    expect((await call('microlink', { timeout: '50ms', api_key: 'preview' })).json.code).toBe('not_ready');
  });

  test('ttl refreshes only an older preview', async () => {
    const { web, query, complete } = await startMicrolink(ARTICLE);
    await query({ ttl: 0 });
    await query({ ttl: '1day' });
    expect(web.workers.jobs).toHaveLength(1);
    web.workers.onJob = (job) => complete(job, { preview: { ...createEmptyPreview(url), title: 'New' } });
    expect((await query({ ttl: '1ms' })).data.title).toBe('New');
  });

  test('embed responds with an image or with plain text', async () => {
    const { call } = await startWithPreview(VIDEO);
    expect((await sharp((await call('microlink', { embed: 'logo.url' })).bytes).metadata()).width).toBe(32);
    const title = await call('microlink', { embed: 'title' });
    expect([title.headers.get('content-type'), String(title.bytes)]).toEqual(['text/plain; charset=utf-8', MARKUP]);
    expect((await call('microlink', { embed: 'constructor' })).status).toBe(404);
  });
});
