import { afterTest, page, site, status } from '../libs/fetching/test/site.ts';
import { post } from './support/deployment.ts';
import { startLinkcard } from './support/linkcard.ts';

const TOKEN = 'wiki-token-4711';
const KEYS = { chat: 'c'.repeat(32), blog: 'b'.repeat(32) };
const SIGNED_TARGET = '/doc?k=a%2fb%3d&s=1';

test("the service sends the caller's query, and host headers only for the named client", async () => {
  const wiki = await site({
    '*': (response, request) => {
      const isAuthorized = request.headers.authorization === TOKEN && request.url!.endsWith(SIGNED_TARGET);
      (isAuthorized ? page('Private') : status(401))(response, request);
    },
  });
  const service = await startLinkcard('serve', {
    LINKCARD_ALLOW_NETWORKS: '127.0.0.1',
    LINKCARD_API_KEYS: `chat:${KEYS.chat},blog:${KEYS.blog}`,
    LINKCARD_HOST_HEADERS: JSON.stringify({ '127.0.0.1': { clients: ['chat'], headers: { Authorization: TOKEN } } }),
    LINKCARD_LOG_LEVEL: 'debug',
  });
  afterTest(service.kill);
  const authorize = (client: keyof typeof KEYS) => ({ authorization: `Bearer ${KEYS[client]}` });
  const create = async (resource: string, body: object, client: keyof typeof KEYS) =>
    (await post(`${service.url}/v1/${resource}`, { ...body, layout: 'none' }, authorize(client))).json();

  const url = wiki.url(SIGNED_TARGET);
  const cards = [
    await create('cards?wait=30', { url: `${url}\u200b` }, 'chat'),
    await create('cards?wait=30', { url }, 'blog'),
  ];
  expect(cards).toMatchObject([
    { url: wiki.url('/doc?k=a%2Fb%3D&s=1'), preview: { title: 'Private' } },
    { preview: null, error: { code: 'blocked' } },
  ]);

  const { id } = await create('batches', { urls: [wiki.url(`/batch${SIGNED_TARGET}`)] }, 'chat');
  const batch = await fetch(`${service.url}/v1/batches/${id}?wait=30`, { headers: authorize('chat') });
  expect(await batch.json()).toMatchObject({ ready: 1 });
  expect(JSON.stringify(cards) + service.output()).not.toContain(TOKEN);
}, 90_000);
