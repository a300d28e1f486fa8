import { getBucketSettings, s3, startSeaweedFs } from '../../../../test/support/seaweedfs.ts';
import { createImage, createSqliteStore, startWeb, STORES } from '../../test/harness.ts';

const url = 'https://site.test/a';
let seaweed: Awaited<ReturnType<typeof startSeaweedFs>>;
let bucket: string;

beforeAll(async () => void ({ bucket } = seaweed = await startSeaweedFs()), 300_000);
afterAll(() => seaweed.close());

async function listObjects({ hash }) {
  const listing = await (await s3.fetch(`${bucket}?list-type=2&prefix=${hash}`)).text();
  return listing.match(/<Key>/g)?.length ?? 0;
}

async function createCard(web, path: string, image) {
  web.workers.onJob = (job) => web.workers.ready(job, { image });
  return (await web.post({ url: url + path }, '?wait=20')).json;
}

test.each(STORES)('on %s, new images are stored in the bucket, and earlier ones are still served', async (_, store) => {
  const env = await store();
  const [earlier, later] = [createImage(), createImage()];
  const before = await startWeb(env);
  const oldCard = await createCard(before, '0', earlier);
  await before.stop();

  const writer = await startWeb({ ...env, ...getBucketSettings(bucket) });
  const [card, sameImageCard] = [await createCard(writer, '1', later), await createCard(writer, '2', later)];
  await writer.stop();
  expect([await listObjects(earlier), await listObjects(later)]).toEqual([0, 1]);

  const web = await startWeb({ ...env, ...getBucketSettings(bucket) });
  expect((await web.get(oldCard.image.url)).bytes).toEqual(earlier.bytes);
  await web.delete(`/v1/cards/${sameImageCard.id}`);
  expect((await web.get(card.image.url)).bytes).toEqual(later.bytes);
  await web.delete(`/v1/cards/${card.id}`);
  expect(await listObjects(later)).toBe(0);
  expect((await web.get(card.image.url)).status).toBe(404);
});

test('a bucket that rejects uploads loses no image', async () => {
  const env = { ...createSqliteStore(), ...getBucketSettings(bucket), LINKCARD_S3_SECRET_ACCESS_KEY: 'wrong' };
  const image = createImage();
  const first = await startWeb(env);
  const card = await createCard(first, '', image);
  await first.stop();
  expect(await listObjects(image)).toBe(0);
  expect((await (await startWeb(env)).get(card.image.url)).bytes).toEqual(image.bytes);
});
