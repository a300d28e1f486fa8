import { bearerHeader, createSqliteStore, startWeb } from '../../test/harness.ts';

const url = 'https://site.test/a?b=1&c=2';
const client = bearerHeader('secret');

test('a signed link renders without a key, and an invalid request is not signed', async () => {
  const web = (await startWeb({ ...createSqliteStore(), LINKCARD_API_KEYS: 'app:old,app:secret' })).completeAllJobs();
  const sign = async (body: object) => (await web.call('POST', '/v1/signed-links', body, client)).json;
  const data = { title: '한글 & more', tags: ['a'] };
  for (const body of [
    { url, theme: 'dark', expiresAt: '2100-01-01T00:00:00Z' },
    { template: 'release', data },
  ]) {
    const link = await sign(body);
    expect([link.isSigned, link.url.includes('secret')]).toEqual([true, false]);
    expect((await web.get(link.url)).status).toBe(200);
    expect((await web.get(`${link.url}&format=png`)).json.code).toBe('invalid_signature');
  }
  expect(web.workers.renderJobs[0].template.data).toEqual(data);

  const invalid = [
    {},
    { url: '/' },
    { template: 'none' },
    { url, layout: 'none' },
    { url, expiresAt: '2000-01-01T00:00:00Z' },
  ];
  expect((await Promise.all(invalid.map(sign))).map(({ status }) => status)).toEqual([400, 400, 404, 400, 400]);
});

test("a card's request returns that card", async () => {
  const web = (await startWeb(createSqliteStore())).completeAllJobs();
  for (const body of [
    { url },
    { url, layout: 'compact', accentColor: 'f80', javascript: 'never', language: 'ko' },
    { url, layout: 'picture', width: 300, height: 200, fit: 'cover', format: 'png' },
    { url, layout: 'screenshot', width: 400, theme: 'dark' },
    { template: 'release', data: { title: 'A' } },
  ]) {
    const { id } = (await web.post(body)).json;
    expect((await web.post((await web.get(`/v1/cards/${id}/request`)).json)).json.id).toBe(id);
  }
});

test("a card's request shows no visitor the tracking parameters of another", async () => {
  const settings = { ...createSqliteStore(), LINKCARD_API_KEYS: 'app:secret', LINKCARD_PUBLIC: 'true' };
  const web = (await startWeb(settings)).completeAllJobs();
  const trackedUrl = `${url}&fbclid=recipient`;
  const getRequestUrl = async (headers: Record<string, string>) => {
    await web.post({ url: trackedUrl }, '?wait=20', headers);
    const { id } = (await web.post({ url }, '?wait=20', headers)).json;
    return (await web.get(`/v1/cards/${id}/request`, headers)).json.url;
  };
  expect([await getRequestUrl({}), await getRequestUrl(client)]).toEqual([url, trackedUrl]);
});
