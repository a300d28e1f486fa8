import { afterTest, page, png, redirect, site } from '../libs/fetching/test/site.ts';
import { createClient } from '#sdk';
import { startLinkcard } from './support/linkcard.ts';

test('a block hides the images that came from the host through a redirect or a template', async () => {
  const server = await startLinkcard('serve', {
    LINKCARD_ALLOW_NETWORKS: '127.0.0.0/30',
    LINKCARD_ICON_WAIT_SECONDS: '20',
  });
  afterTest(() => server.kill());
  const client = createClient({ url: server.url });
  const cdn = await site({ '/icon.png': await png(32, 32), '*': await png(400, 300) }, { host: '127.0.0.2' });
  const { url } = await site({
    '/redirected': page('Redirected', '/moved.png'),
    '/direct': page('Direct', '/own.png'),
    '/moved.png': redirect(cdn.url('/photo.png')),
    '/own.png': await png(300, 400),
    '/favicon.ico': redirect(cdn.url('/icon.png')),
  });
  await client.putTemplate('photo', { html: '<p>{{ data.src }}</p><img src="{{ data.src }}" width="40" height="30">' });
  const direct = await client.card(url('/direct'));
  const cards = [
    await client.card(url('/redirected')),
    await client.card(url('/redirected'), { theme: 'dark' }),
    await client.card(null, { template: 'photo', data: { src: cdn.url('/photo.png') } }),
    await client.card(null, { template: 'photo', data: { src: url('/moved.png') } }),
  ];
  const paths = [...cards.map(({ image }) => image!.url), direct.preview!.icon!.storedUrl!];
  const getStatus = async (path: string) => (await fetch(new URL(path, server.url))).status;

  await client.admin.blockHost('127.0.0.2');
  expect(await Promise.all(paths.map(getStatus))).toEqual(paths.map(() => 404));
  for (const { id } of cards)
    expect(await client.getCard(id)).toMatchObject({ image: null, imageError: { code: 'forbidden_host' } });
  expect(await getStatus(direct.image!.url)).toBe(200);

  await client.admin.unblockHost('127.0.0.2');
  expect(await Promise.all(paths.map(getStatus))).toEqual(paths.map(() => 200));
}, 120_000);
