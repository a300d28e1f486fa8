import { createEmptyPreview, createPreviewImage } from '#contracts';
import { startWeb, STORES } from '../../test/harness.ts';

test.each(STORES)('on %s, the usage of a host predicts its block and its purge', async (_, createStore) => {
  const web = await startWeb(await createStore());
  const pages = {
    'https://bad.test/': {},
    'https://www.bad.test/': { image: 'https://bad.test/a.jpg' },
    'https://short.test/to': { redirects: ['https://bad.test/'] },
    'https://short.test/through': { redirects: ['https://ads.bad.test/', 'https://good.test/'] },
    'https://good.test/image': { image: 'https://cdn.bad.test/a.jpg' },
    'https://notbad.test/?from=bad.test': { image: 'https://notbad.test/bad.test.jpg' },
  };
  web.workers.onJob = (job) => {
    const { redirects = [], image } = pages[job.url];
    return web.workers.ready(job, {
      preview: {
        ...createEmptyPreview(redirects.at(-1) ?? job.url),
        image: image ? createPreviewImage({ url: image }) : null,
      },
      pageDetails: { images: [], icons: [], redirects, isPartial: false },
    });
  };
  await Promise.all(Object.keys(pages).map((url) => web.post({ url }, '?wait=20')));

  const usage = { host: 'bad.test', cards: 3, redirectCards: 1, imageCards: 1 };
  expect((await web.get('/v1/admin/hosts/BAD.test')).json).toEqual(usage);
  expect((await web.get('/v1/admin/hosts/bad.test?client=other')).json).toMatchObject({ cards: 0, imageCards: 0 });
  await web.call('PUT', '/v1/admin/blocked-hosts/bad.test');
  const { items } = (await web.get('/v1/cards')).json;
  expect([items.filter(({ error }) => error).length, items.filter(({ imageError }) => imageError).length]).toEqual([
    4, 1,
  ]);
  expect((await web.delete('/v1/admin/cards?host=bad.test')).json).toEqual({ deleted: 3 });
});
