import { Validator } from '@seriousme/openapi-schema-validator';
import { createSqliteStore, startWeb } from '../../test/harness.ts';

const url = 'https://site.test/a';
const longUrl = (length: number) => url.padEnd(length, 'a');

test('a bad request gets problem JSON that names the cause, and nothing is stored', async () => {
  const web = await startWeb(createSqliteStore());
  const cases: [Promise<any>, number, string, RegExp][] = [
    [web.post({}), 400, 'invalid_request', /^url/],
    [web.post({ url, layout: 'huge' }), 400, 'invalid_request', /^layout.*large/],
    [web.post({ url, them: 'dark' }), 400, 'invalid_request', /them/],
    [web.post({ url, language: 'en\r\nX: y' }), 400, 'invalid_request', /^language/],
    [web.post({ url }, '?wait=31'), 400, 'invalid_request', /^wait.*30/],
    [web.post({ url }, '?wait=soon'), 400, 'invalid_request', /^wait/],
    [web.post({ url: 'file:///etc/hosts' }), 400, 'invalid_url', /http/],
    [web.post({ url: longUrl(4097) }), 400, 'invalid_url', /4096/],
    [web.get(`/v1/render?url=${longUrl(40_960)}`), 400, 'invalid_url', /4096/],
    [web.get(`/v1/render?url=${url}?a=1&b=2`), 400, 'invalid_request', /Percent-encode/],
    [web.get(`/v1/render?url=${url}&layout=none`), 400, 'invalid_request', /no image/],
    [web.call('POST', '/v1/cards', '{"url":'), 400, 'invalid_request', /JSON/],
    [web.call('POST', '/v1/cards'), 400, 'invalid_request', /^body/],
    [web.call('POST', '/v1/cards', url, { 'content-type': 'text/plain' }), 415, 'unsupported_media_type', /JSON/],
    [web.post({ url: longUrl(70_000) }), 413, 'body_too_large', /large/],
    [web.call('POST', '/v1/batches', { urls: Array(10_001).fill(url) }), 400, 'invalid_request', /^urls.*10000/],
    [web.call('POST', '/v1/batches', `{"urls":[${'0,'.repeat(3e6)}0]}`), 400, 'invalid_request', /^urls.*10000/],
    [web.call('POST', '/v1/batches', '['.repeat(1e6)), 413, 'body_too_large', /200000 JSON values/],
    [web.call('POST', '/v1/batches?layout=none', { urls: [url] }), 400, 'invalid_request', /layout/],
    [web.get(`/v1/events?id=${[...Array(501).keys()]}`), 400, 'invalid_request', /^id.*500/],
    [web.delete('/v1/cards?url=https://site.test/*'), 400, 'invalid_request', /wildcard.*admin/],
    [web.delete('/v1/cards/x?force=1'), 400, 'invalid_request', /force/],
    [web.get('/v1/cards/%00'), 404, 'not_found', /card/],
    [web.get('/v1/cards/%zz'), 400, 'invalid_request', /valid/],
    [web.get('/v1/nothing'), 404, 'not_found', /path/],
  ];
  for (const [response, status, code, detail] of cases) {
    const { json, headers } = await response;
    expect(json).toMatchObject({ status, code, detail: expect.stringMatching(detail) });
    expect(headers.get('content-type')).toContain('application/problem+json');
  }
  expect((await web.get('/v1/status')).json.store.cards).toBe(0);
});

test('input at the limits, or with a byte order mark, is accepted', async () => {
  const web = await startWeb(createSqliteStore());
  expect((await web.post({ url: longUrl(4096) })).status).toBe(202);
  expect((await web.call('POST', '/v1/cards', `\uFEFF{"url":"${url}"}\r\n`)).status).toBe(202);
  expect((await web.call('POST', '/v1/batches', { urls: Array(10_000).fill(url) })).json.total).toBe(10_000);
  const marks = `${url}?"${',[{'.repeat(1000)}\\`;
  expect((await web.call('POST', '/v1/batches', { urls: Array(30).fill(marks) })).json.pending).toBe(30);
});

test('the OpenAPI document is valid, and each of its operations is served', async () => {
  const web = await startWeb({ ...createSqliteStore(), LINKCARD_API_KEYS: 'app:secret' });
  const { json: document } = await web.get('/v1/openapi.json');
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
  const body = document.paths['/v1/cards'].post.requestBody.content['application/json'].schema;
  expect(body).toMatchObject({
    properties: {
      url: { type: 'string' },
      template: { type: 'string' },
      layout: { enum: ['large', 'compact', 'picture', 'screenshot', 'none'], default: 'large' },
    },
  });
  expect(document.paths['/v1/cards'].post.parameters).toContainEqual(
    expect.objectContaining({ name: 'Linkcard-User', in: 'header' }),
  );
  expect(document.paths['/v1/microlink'].get.parameters.map(({ name }) => name)).toContain('screenshot');
  for (const [path, operations] of Object.entries<any>(document.paths)) {
    for (const [method, { security }] of Object.entries<any>(operations)) {
      const { status, json } = await web.call(method.toUpperCase(), path.replace(/{\w+}/, 'x'));
      if (security?.length === 0) expect(json).toMatchObject({ code: 'not_found', detail: 'There is no such image.' });
      else expect([path, status, json.code ?? json.error.code]).toEqual([path, 401, 'unauthorized']);
    }
  }
});
