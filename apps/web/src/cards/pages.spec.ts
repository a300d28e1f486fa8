import { randomBytes } from 'node:crypto';
import { createEmptyPreview, createPreviewImage } from '#contracts';
import {
  bearerHeader,
  createImage,
  createPostgresStore,
  createSqliteStore,
  startWeb,
  STORES,
  waitFor,
} from '../../test/harness.ts';

const url = 'https://site.test/a';
const VARIANTS = [
  {},
  { theme: 'dark' },
  { layout: 'compact' },
  { layout: 'picture', width: 300, height: 300, fit: 'cover' },
  { layout: 'none' },
];
const details = { images: [], icons: [], redirects: [], isPartial: false };
const createPreview = (title: string, imageUrl?: string) => ({
  ...createEmptyPreview(url),
  title,
  image: imageUrl ? createPreviewImage({ url: imageUrl }) : null,
});
const getPageRequests = (...replicas) => replicas.flatMap(({ workers }) => workers.jobs.filter((job) => !job.page));
const postAll = (web, query = '?wait=20') =>
  Promise.all(VARIANTS.map(async (options) => (await web.post({ url, ...options }, query)).json));

/** Each page request gives the next title. A job with a stored page keeps that page's title. */
function numberPageVersions(web, changes = {}) {
  let version = 0;
  web.workers.onJob = (job) =>
    web.workers.ready(
      job,
      job.page
        ? { preview: job.page.preview }
        : { preview: createPreview(`Version ${++version}`), pageDetails: details, ...changes },
    );
  return web;
}

describe.each(STORES)('the cards of a page on %s', (_, createStore) => {
  test('cost one page request and one rate-limit unit, together or in turn', async () => {
    const web = numberPageVersions(await startWeb({ ...(await createStore()), LINKCARD_CLIENT_CARDS_PER_MINUTE: '2' }));
    expect((await postAll(web)).map((card) => card.preview.title)).toEqual(VARIANTS.map(() => 'Version 1'));
    expect((await web.post({ url, format: 'png' }, '?wait=20')).json.preview.title).toBe('Version 1');
    expect(getPageRequests(web)).toHaveLength(1);
    expect((await web.post({ url, language: 'de' }, '?wait=20')).json.preview.title).toBe('Version 2');
  });

  test('share one image download', async () => {
    const sourceImage = randomBytes(1000);
    const web = numberPageVersions(await startWeb(await createStore()), { sources: { sourceImage, icon: null } });
    await web.post({ url }, '?wait=20');
    expect((await postAll(web)).map((card) => card.status)).toEqual(VARIANTS.map(() => 'ready'));
    expect(web.workers.jobs).toHaveLength(1);
    expect(web.workers.renderJobs.map((job) => job.sourceImage)).toEqual([sourceImage, sourceImage, sourceImage]);
    expect(web.workers.renderJobs.map((job) => job.renderOptions)).toContainEqual(expect.objectContaining(VARIANTS[3]));
  });

  test('cost one page request in concurrent batches', async () => {
    const web = numberPageVersions(await startWeb(await createStore()));
    const batches = await Promise.all(
      VARIANTS.map((options) => web.call('POST', '/v1/batches', { urls: [url], ...options })),
    );
    for (const { json } of batches) expect((await web.get(`/v1/batches/${json.id}?wait=20`)).json.ready).toBe(1);
    expect(getPageRequests(web)).toHaveLength(1);
  });

  test('all show the new version after a refresh through one of them', async () => {
    const web = numberPageVersions(await startWeb(await createStore()));
    const before = await postAll(web);
    await web.post({ url, layout: 'none', refresh: true }, '?wait=20');
    const after = await postAll(web);
    expect(after.map(({ id, preview }) => [id, preview.title])).toEqual(before.map(({ id }) => [id, 'Version 2']));
    expect(getPageRequests(web)).toHaveLength(2);
    expect((await web.get(before[0].image.url)).status).toBe(200);
  });

  test('share the retry and the error of a failing page', async () => {
    const web = await startWeb({ ...(await createStore()), LINKCARD_RETRIES: '1' });
    const cards = await postAll(web, '');
    await web.workers.fail(await web.workers.job(1), 'http_error', 1500);
    for (const { id } of cards) {
      const retry = await waitFor(async () => (await web.get(`/v1/cards/${id}`)).json.retry);
      expect(retry).toEqual({
        at: expect.stringMatching(/^20.*Z$/),
        error: { code: 'http_error', message: 'It failed.' },
      });
    }
    await web.workers.fail(await web.workers.job(2), 'timeout');
    const failed = [...(await postAll(web)), (await web.post({ url, format: 'png' })).json];
    for (const card of failed)
      expect(card).toMatchObject({ status: 'failed', error: { code: 'timeout' }, retry: null });
    expect(web.workers.jobs).toHaveLength(2);
  });

  test('do not wait for an image that they do not show, or for a deleted card', async () => {
    const web = await startWeb(await createStore());
    const { json: first } = await web.post({ url });
    const { json: second } = await web.post({ url, theme: 'dark' });
    const pageDetails = { ...details, redirects: [`${url}/moved`] };
    await web.workers.publishResult(await web.workers.job(1), {
      kind: 'fetched',
      preview: createPreview('Early'),
      pageDetails,
    });
    expect((await web.post({ url, layout: 'none' }, '?wait=20')).json).toMatchObject({
      status: 'ready',
      preview: { title: 'Early' },
      redirects: [`${url}/moved`],
    });
    await web.completeAllJobs().delete(`/v1/cards/${first.id}`);
    expect((await web.get(`/v1/cards/${second.id}?wait=20`)).json.status).toBe('ready');
  });

  test('are fetched again after their URL is deleted', async () => {
    const web = numberPageVersions(await startWeb(await createStore()));
    await postAll(web);
    await web.delete(`/v1/cards?url=${url}`);
    expect((await web.post({ url, layout: 'none' }, '?wait=20')).json.preview.title).toBe('Version 2');
  });

  test('a partial card is served at once, and completed with an event', async () => {
    const web = await startWeb(await createStore());
    const getEvents = await web.events();
    const response = web.post({ url }, '?wait=20');
    await web.workers.ready(await web.workers.job(1), {
      preview: createPreview('Partial'),
      pageDetails: { ...details, isPartial: true },
    });
    expect((await response).json).toMatchObject({ status: 'ready', refreshing: true, preview: { title: 'Partial' } });
    expect((await web.post({ url }, '?wait=20')).json.preview.title).toBe('Partial');

    const job = await web.workers.job(2);
    expect([job.isBackground, job.page]).toEqual([true, undefined]);
    await web.workers.ready(job, { preview: createPreview('Complete'), pageDetails: details });
    await waitFor(() => getEvents().some((card) => card.preview?.title === 'Complete' && !card.refreshing));
  });

  test('a late icon is added without another page request', async () => {
    const web = await startWeb(await createStore());
    web.workers.onJob = (job) =>
      web.workers.ready(job, {
        preview: { ...createPreview('A'), icon: { url: `${url}.ico`, storedUrl: null } },
        ...(job.isBackground ? { icon: createImage('png') } : { isIconPending: true }),
      });
    const { json: card } = await web.post({ url }, '?wait=20');
    expect(card.preview.icon.storedUrl).toBeNull();
    expect((await web.get(`/v1/cards/${card.id}?wait=20`)).json.preview.icon.storedUrl).toMatch(/\.png$/);
    expect(getPageRequests(web)).toHaveLength(1);
  });

  test('a card that is requested after a late icon has arrived has that icon', async () => {
    const web = await startWeb(await createStore());
    const preview = { ...createPreview('A'), icon: { url: `${url}.ico`, storedUrl: null } };
    const withoutIcon = { preview, isIconPending: true, sources: { sourceImage: null, icon: null } };
    web.workers.onJob = (job) =>
      web.workers.ready(job, web.workers.jobs.length === 1 ? withoutIcon : { preview, icon: createImage('png') });
    const { json: card } = await web.post({ url }, '?wait=20');
    await web.get(`/v1/cards/${card.id}?wait=20`);
    const { json: dark } = await web.post({ url, theme: 'dark' }, '?wait=5');
    expect(dark.preview.icon.storedUrl).toMatch(/\.png$/);
  });

  test.each([
    ['new text and another image', 'New', 'b.jpg', { isImageKept: false, previewImage: null }],
    ['new text and the same image', 'New', 'a.jpg', { isImageKept: false, previewImage: 'a.jpg' }],
    ['the same text and image', 'Old', 'a.jpg', { isImageKept: true, previewImage: 'a.jpg' }],
  ])('a refresh whose image download fails, with %s', async (_, title, imageUrl, expected) => {
    const web = await startWeb(await createStore());
    web.workers.onJob = (job) => web.workers.ready(job, { preview: createPreview('Old', 'a.jpg') });
    const { json: before } = await web.post({ url }, '?wait=20');
    const imageError = { code: 'http_error', message: 'Status 404.' };
    const pageDetails = { ...details, images: [createPreviewImage({ url: imageUrl })] };
    web.workers.onJob = (job) =>
      web.workers.ready(job, { preview: createPreview(title), pictureFailed: true, imageError, pageDetails });
    const { json: after } = await web.post({ url, refresh: true }, '?wait=20');
    expect(after).toMatchObject({ preview: { title }, pictureFailed: true, imageError, refreshError: null });
    expect({
      isImageKept: after.image.url === before.image.url,
      previewImage: after.preview.image?.url ?? null,
    }).toEqual(expected);
  });
});

test('replicas share one page request', async () => {
  const env = await createPostgresStore();
  const replicas = (await Promise.all(VARIANTS.map(() => startWeb(env)))).map((web) => numberPageVersions(web));
  for (let index = 0; index < 10; index++) {
    const responses = await Promise.all(
      replicas.map((web, replica) => web.post({ url: url + index, ...VARIANTS[replica] }, '?wait=20')),
    );
    expect(responses.map(({ json }) => json.status)).toEqual(VARIANTS.map(() => 'ready'));
  }
  expect(getPageRequests(...replicas)).toHaveLength(10);
});

test('a visitor of a public service cannot fill the disk with sizes of one image', async () => {
  const env = { LINKCARD_PUBLIC: 'true', LINKCARD_API_KEYS: 'app:key', LINKCARD_ADDRESS_CARDS_PER_MINUTE: '1000' };
  const web = (await startWeb({ ...createSqliteStore(), ...env })).completeAllJobs();
  const post = (width: number, headers = {}) => web.post({ url, layout: 'picture', width }, '?wait=20', headers);
  const responses = [];
  for (let width = 100; width < 170; width++) responses.push(await post(width));
  expect(responses.filter(({ status }) => status === 200)).toHaveLength(64);
  expect(responses.filter(({ headers }) => headers.has('ratelimit'))).toHaveLength(1 + 64 - 8);
  expect(responses.at(-1).json.detail).toMatch(/at most 64 cards/);
  expect((await post(169, bearerHeader('key'))).status).toBe(200);
});
