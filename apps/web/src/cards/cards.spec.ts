import { setTimeout as sleep } from 'node:timers/promises';
import { cardSchema, createEmptyPreview } from '#contracts';
import { bearerHeader, createImage, startWeb, STORES, waitFor } from '../../test/harness.ts';

const url = 'https://site.test/a';

describe.each(STORES)('cards on %s', (_, store) => {
  test('a card is accepted at once, then passes through fetched to ready', async () => {
    const web = await startWeb(await store());
    const accepted = await web.post({ url: '  SITE.test/a?utm_source=x#top ', theme: 'Dark', language: 'ko_kr' });
    expect(accepted.status).toBe(202);
    expect(accepted.json).toMatchObject({ url, status: 'queued', preview: null, theme: 'dark', language: 'ko-KR' });
    const location = accepted.headers.get('location')!;
    const events = await web.events(`?id=${accepted.json.id}`);
    await waitFor(() => events().length === 1);

    const job = await web.workers.job(1);
    expect(job).toMatchObject({ url, language: 'ko-KR', renderOptions: { theme: 'dark' }, lease: { lane: 'live' } });
    const preview = { ...createEmptyPreview(url), title: 'Early', icon: { url: `${url}.ico`, storedUrl: null } };
    await web.workers.publishResult(job, { kind: 'fetched', preview });
    expect(await web.get(`${location}?wait=20&until=fetched`)).toMatchObject({
      status: 202,
      json: { status: 'fetched', preview: { title: 'Early' } },
    });

    const waiting = web.get(`${location}?wait=20`);
    const [image, icon] = [createImage(), createImage('png')];
    await web.workers.ready(job, { preview, image, icon, timings: { pageMs: 60 } });
    const { status, json: card } = await waiting;
    expect(status).toBe(200);
    expect(cardSchema.parse(card)).toMatchObject({
      status: 'ready',
      timings: { pageMs: 60, totalMs: expect.any(Number) },
    });
    expect((await web.get(card.preview.icon.storedUrl)).bytes).toEqual(icon.bytes);

    const stored = await web.get(card.image.url);
    expect(stored.bytes).toEqual(image.bytes);
    expect(stored.headers.get('content-type')).toBe('image/jpeg');
    expect(stored.headers.get('cache-control')).toContain('immutable');
    expect((await web.get(card.image.url, { 'if-none-match': stored.headers.get('etag') })).status).toBe(304);
    expect((await web.get(card.image.url.replace('.jpg', '.png'))).status).toBe(404);
    await waitFor(() => events().length === 3);
    expect(events().map((event) => event.status)).toEqual(['queued', 'fetched', 'ready']);
  });

  test('200 callers of one cold URL share one job', async () => {
    const web = (await startWeb(await store())).completeAllJobs();
    const responses = await Promise.all(Array.from({ length: 200 }, () => web.post({ url }, '?wait=20')));
    expect(new Set(responses.map(({ status, json }) => `${status} ${json.id}`)).size).toBe(1);
    expect(responses[0].status).toBe(200);
    expect(web.workers.jobs).toHaveLength(1);
  });

  test('render options and language identify a card, except options that the layout ignores', async () => {
    const web = await startWeb(await store());
    const getCardId = async (options) => (await web.post({ url, ...options })).json.id;
    const different = [{}, { theme: 'dark' }, { format: 'png' }, { language: 'ko' }, { layout: 'none' }];
    const ids = await Promise.all(different.map(getCardId));
    expect(new Set(ids).size).toBe(5);
    expect(await getCardId({ width: 320 })).toBe(ids[0]);
    expect(await getCardId({ layout: 'none', theme: 'dark' })).toBe(ids[4]);
  });

  test("a client cannot read, subscribe to or delete another client's card", async () => {
    const web = (
      await startWeb({ ...(await store()), LINKCARD_API_KEYS: 'a:old-a, a:new-a, b:key-b' })
    ).completeAllJobs();
    const eventsOfB = await web.events('', bearerHeader('key-b'));
    const { json: card } = await web.post({ url }, '?wait=20', bearerHeader('old-a'));
    expect((await web.get(`/v1/cards/${card.id}`, bearerHeader('key-b'))).status).toBe(404);
    expect((await web.delete(`/v1/cards/${card.id}`, bearerHeader('key-b'))).status).toBe(404);
    await web.delete(`/v1/cards?url=${url}`, bearerHeader('key-b'));
    const spying = await web.events(`?id=${card.id}`, bearerHeader('key-b'));
    expect(await waitFor(() => spying()[0])).toEqual({ name: 'deleted', id: card.id });
    expect((await web.get(`/v1/cards/${card.id}`, bearerHeader('new-a'))).status).toBe(200);

    const { json: own } = await web.post({ url }, '?wait=20', bearerHeader('key-b'));
    expect(own.id).not.toBe(card.id);
    await waitFor(() => eventsOfB().length > 0);
    expect(eventsOfB().map(({ id }) => id)).toEqual([own.id]);
  });

  test('a stale card is served while it refreshes, and its old image URL keeps working', async () => {
    const web = (await startWeb({ ...(await store()), LINKCARD_FRESH_SECONDS: '0.01' })).completeAllJobs();
    const { json: first } = await web.post({ url }, '?wait=20');
    web.workers.onJob = () => {};
    await sleep(20);
    const stale = await web.post({ url }, '?wait=20');
    expect(stale).toMatchObject({ status: 200, json: { status: 'ready', refreshing: true, image: first.image } });
    await web.workers.ready(await web.workers.job(2));
    const { json: second } = await web.get(`/v1/cards/${first.id}?wait=20`);
    expect(second.image.url).not.toBe(first.image.url);
    expect((await web.get(first.image.url)).status).toBe(200);

    await web.delete(`/v1/cards/${first.id}`);
    for (const { image } of [first, second]) expect((await web.get(image.url)).status).toBe(404);
  });

  test('a failed refresh keeps the card, and reports refreshError', async () => {
    const refreshError = expect.objectContaining({ code: 'blocked' });
    const web = (await startWeb(await store())).completeAllJobs();
    const { json: good } = await web.post({ url }, '?wait=20');
    web.workers.onJob = (job) => web.workers.fail(job, 'blocked');
    expect((await web.post({ url, refresh: true }, '?wait=20')).json).toEqual({ ...good, refreshError });
    expect(web.workers.jobs).toHaveLength(2);
    const { headers } = await web.get(`/v1/render?url=${url}`);
    expect([headers.get('linkcard-error'), headers.get('cache-control')]).toEqual([null, 'public, max-age=3600']);

    web.completeAllJobs();
    expect((await web.post({ url, refresh: true }, '?wait=20')).json.refreshError).toBeNull();
  });

  test('a failed card is kept briefly, is listed by its code, and is then tried again', async () => {
    const env = await store();
    const web = await startWeb({ ...env, LINKCARD_FAILED_FRESH_SECONDS: '2' });
    web.workers.onJob = (job) => web.workers.fail(job, 'internal_error');
    const failed = await web.post({ url }, '?wait=20');
    expect(failed).toMatchObject({ status: 200, json: { status: 'failed', error: { code: 'internal_error' } } });
    expect((await web.get('/v1/cards?error=internal_error')).json.items).toEqual([failed.json]);
    expect((await web.get('/v1/cards?error=timeout')).json.items).toEqual([]);

    web.completeAllJobs();
    const again = await waitFor(async () => {
      const { json } = await web.post({ url }, '?wait=20');
      return json.status === 'ready' && json;
    });
    expect(again).toMatchObject({ id: failed.json.id, error: null });
    expect(Date.parse(again.updatedAt) - Date.parse(failed.json.updatedAt)).toBeGreaterThanOrEqual(2000);
  });

  test('an image is deleted with the last card that references it', async () => {
    const web = await startWeb(await store());
    const image = createImage();
    web.workers.onJob = (job) => web.workers.ready(job, { image });
    const { json: light } = await web.post({ url }, '?wait=20');
    await web.post({ url, theme: 'dark' }, '?wait=20');
    const { json: other } = await web.post({ url: `${url}2` }, '?wait=20');

    expect((await web.delete('/v1/cards?url=SITE.test/a')).status).toBe(204);
    expect((await web.get(`/v1/cards/${light.id}`)).status).toBe(404);
    expect((await web.get(light.image.url)).status).toBe(200);
    await web.delete(`/v1/cards/${other.id}`);
    expect((await web.get(light.image.url)).status).toBe(404);
    expect((await web.get('/v1/status')).json.store).toEqual({ cards: 0, images: 0, bytes: 0 });
  });

  test('deleting a card ends its waits, and a late result does not restore it', async () => {
    const web = await startWeb(await store());
    const { json: card } = await web.post({ url });
    const waiting = web.get(`/v1/cards/${card.id}?wait=20`);
    await web.delete(`/v1/cards/${card.id}`);
    expect((await waiting).status).toBe(404);

    await web.workers.ready(await web.workers.job(1));
    await web.completeAllJobs().post({ url: `${url}2`, layout: 'none' }, '?wait=20');
    expect((await web.get('/v1/status')).json.store).toEqual({ cards: 1, images: 0, bytes: 0 });
  });

  test('/v1/render returns the image, or for a failed card a placeholder that is rendered once', async () => {
    const web = await startWeb(await store());
    const image = createImage('webp');
    web.workers.onJob = (job) => (job.url === url ? web.workers.ready(job, { image }) : web.workers.fail(job));
    const good = await web.get(`/v1/render?url=${url}&format=webp`);
    expect(good.bytes).toEqual(image.bytes);
    expect(good.headers.get('linkcard-error')).toBeNull();

    const { json: dead } = await web.post({ url: 'dead.test' }, '?wait=20');
    expect(web.workers.renderJobs).toHaveLength(0);
    for (const plain of await Promise.all([1, 2, 3].map(() => web.get('/v1/render?url=dead.test')))) {
      expect(plain.status).toBe(200);
      expect(plain.headers.get('linkcard-error')).toBe('timeout');
      expect(Number(/max-age=(\d+)/.exec(plain.headers.get('cache-control')!)![1])).toBeLessThanOrEqual(60);
    }
    expect(web.workers.renderJobs).toMatchObject([{ placeholder: true, lease: { lane: 'bulk' } }]);
    expect((await web.get(`/v1/cards/${dead.id}`)).json.image).toBeNull();
  });

  test('with a retention time, only unread cards and images are deleted', async () => {
    const web = (await startWeb({ ...(await store()), LINKCARD_RETENTION_DAYS: String(2 / 86_400) })).completeAllJobs();
    const createCard = async (path, options = {}) => (await web.post({ url: url + path, ...options }, '?wait=20')).json;
    const [unread, readAsData, readAsImage, before] = await Promise.all(
      ['1', '2', '3', '4'].map((path) => createCard(path)),
    );
    const after = await createCard('4', { refresh: true });
    await waitFor(async () => {
      await Promise.all([
        web.get(`/v1/cards/${readAsData.id}`),
        web.get(readAsImage.image.url),
        web.get(after.image.url),
      ]);
      return (await web.get('/v1/status')).json.store.images === 3;
    });
    const getStatus = async (path) => (await web.get(path)).status;
    expect(await Promise.all([`/v1/cards/${unread.id}`, unread.image.url, before.image.url].map(getStatus))).toEqual([
      404, 404, 404,
    ]);
    expect(await Promise.all([`/v1/cards/${readAsImage.id}`, readAsData.image.url].map(getStatus))).toEqual([200, 200]);
  });

  test("the copy of a data: image is the preview's image, and stays as long as its card", async () => {
    const settings = { LINKCARD_RETENTION_DAYS: String(1 / 86_400), LINKCARD_PUBLIC_URL: 'https://cards.test' };
    const web = await startWeb({ ...(await store()), ...settings });
    const inlineImage = { ...createImage(), dominantColor: '#123456', blurhash: '00TI:j' };
    web.workers.onJob = (job) => web.workers.ready(job, { inlineImage });
    await web.post({ url }, '?wait=20');
    const { json: card } = await web.post({ url, refresh: true }, '?wait=20');
    const path = `/v1/images/${inlineImage.hash}.jpg`;
    expect(card.preview.image).toMatchObject({
      url: `https://cards.test${path}`,
      width: 1200,
      dominantColor: '#123456',
    });
    await waitFor(async () => {
      await web.get(`/v1/cards/${card.id}`);
      return (await web.get('/v1/status')).json.store.images < 3;
    });
    expect((await web.get(path)).bytes).toEqual(inlineImage.bytes);
    await web.delete(`/v1/cards/${card.id}`);
    expect((await web.get(path)).status).toBe(404);
  });

  test('failed cards are removed in time, and ready ones stay', async () => {
    const web = await startWeb({ ...(await store()), LINKCARD_FAILED_RETENTION_DAYS: String(0.3 / 86_400) });
    web.workers.onJob = (job) => (job.url === url ? web.workers.ready(job) : web.workers.fail(job));
    const { json: good } = await web.post({ url }, '?wait=20');
    const { json: dead } = await web.post({ url: 'dead.test' });
    await waitFor(async () => (await web.get(`/v1/cards/${dead.id}`)).status === 404);
    expect((await web.get(`/v1/cards/${good.id}`)).status).toBe(200);
  });

  test('cards and images persist across a restart, and links use the public URL', async () => {
    const env = await store();
    const first = (await startWeb(env)).completeAllJobs();
    const { json: card } = await first.post({ url }, '?wait=20');
    await first.stop();
    const second = await startWeb({ ...env, LINKCARD_PUBLIC_URL: 'https://cards.test/' });
    expect((await second.post({ url })).json.image.url).toBe(`https://cards.test${card.image.url}`);
    expect((await second.get(card.image.url)).status).toBe(200);
    expect(second.workers.jobs).toHaveLength(0);
  });
});
