import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { CompiledQuery } from 'kysely';
import pg from 'pg';
import { query } from '../../../../test/support/postgresql.ts';
import {
  afterTest,
  createPostgresStore,
  createImage,
  createSqliteStore,
  startWeb,
  waitFor,
} from '../../test/harness.ts';
import { ImageRepository } from '../images/image.repository.ts';
import { ChangeFeed } from './change-feed.ts';
import { isOutage } from './database.ts';
import { openDatabase } from './open-database.ts';
import { ReadCache } from './read-cache.ts';

const url = 'https://site.test/a';

test('the data directory is private, and a second process cannot open it', async () => {
  const env = { LINKCARD_DATA_DIR: join(createSqliteStore().LINKCARD_DATA_DIR, 'new') };
  await startWeb(env);
  expect(statSync(env.LINKCARD_DATA_DIR).mode & 0o077).toBe(0);
  // A journal for the lock file would need disk space, and so prevent a start on a full disk.
  expect(readdirSync(env.LINKCARD_DATA_DIR)).not.toContain('linkcard.lock-journal');
  await expect(startWeb(env)).rejects.toThrow('LINKCARD_DATA_DIR: another linkcard is using this directory');
});

test('a store from a later version is refused', async () => {
  const env = createSqliteStore();
  await (await startWeb(env)).stop();
  const file = new DatabaseSync(join(env.LINKCARD_DATA_DIR, 'linkcard.sqlite'));
  file.exec('insert into migrations select max(version) + 1 from migrations');
  file.close();
  await expect(startWeb(env)).rejects.toThrow(/from a later linkcard/);
});

test('jobs that were leased when the process stopped are published again at its next start', async () => {
  const env = createSqliteStore();
  const first = await startWeb(env);
  const { json: card } = await first.post({ url });
  await first.stop();
  const second = await startWeb(env);
  expect((await second.workers.job(1)).lease).toMatchObject({ cardId: card.id, suspect: true });
});

test("replicas that start together share one job, notify each other's subscribers and evict deleted cards", async () => {
  const env = await createPostgresStore();
  const replicas = await Promise.all([1, 2, 3].map(() => startWeb(env)));
  const accepted = await Promise.all(replicas.map((web) => web.post({ url })));
  const path = accepted[0].headers.get('location')!;
  const waiting = replicas.map((web) => web.get(`${path}?wait=20`));
  const publisher = await waitFor(() => replicas.find(({ workers }) => workers.jobs.length > 0));
  await publisher.workers.ready(publisher.workers.jobs[0]);
  const responses = await Promise.all(waiting);
  expect(responses.map(({ json }) => json.status)).toEqual(['ready', 'ready', 'ready']);
  expect(replicas.flatMap(({ workers }) => workers.jobs)).toHaveLength(1);

  const image = responses[0].json.image.url;
  expect((await replicas[1].get(image)).status).toBe(200);
  await replicas[0].delete(path);
  for (const gone of [path, image]) await waitFor(async () => (await replicas[1].get(gone)).status === 404);
});

test('the cache discards a read that started before an eviction', async () => {
  const cache = new ReadCache<object>(10, () => 1);
  cache.reset(true);
  const read = Promise.withResolvers<object>();
  const overtaken = cache.load('a', () => read.promise);
  cache.evict('a');
  read.resolve({});
  await overtaken;
  expect(cache.get('a')).toBeUndefined();
  const value = await cache.load('a', async () => ({}));
  expect(cache.get('a')).toBe(value);
});

test('a deletion whose commit times out still evicts the cache', async () => {
  const env = await createPostgresStore();
  const web = (await startWeb(env)).completeAllJobs();
  const { json: card } = await web.post({ url }, '?wait=20');
  const path = `/v1/cards/${card.id}`;
  const admin = new pg.Client(env.LINKCARD_DATABASE_URL);
  await admin.connect();
  afterTest(() => admin.end());
  await admin.query(`
    create function hold() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(1); return null; end';
    create constraint trigger hold_commit after delete on renditions initially deferred for each row execute function hold();
    select pg_advisory_lock(1)`);

  expect((await web.delete(path)).status).toBe(503);
  for (const kept of [path, card.image.url]) expect((await web.get(kept)).status).toBe(200);
  await admin.query('select pg_advisory_unlock(1)');
  for (const gone of [path, card.image.url]) await waitFor(async () => (await web.get(gone)).status === 404);
}, 120_000);

test('a new image is not cached if the notification of its deletion arrived first', async () => {
  const database = await openDatabase({ dataDir: createSqliteStore().LINKCARD_DATA_DIR } as any);
  afterTest(() => database.close());
  const changes = new ChangeFeed(database);
  const images = new ImageRepository(database, null, changes);
  changes.onModuleInit();
  const [kept, deletedImage] = [createImage(), createImage()];
  changes.emit('change', { cards: [], images: [deletedImage.hash] }, []);
  images.addToCache([kept, deletedImage].map((image) => ({ image })) as any);
  expect([await images.find(kept.hash), await images.find(deletedImage.hash)]).toEqual([kept, undefined]);
});

test('a failed SQLite read is an outage, as a failed scan is', async () => {
  const database = await openDatabase({ dataDir: createSqliteStore().LINKCARD_DATA_DIR } as any);
  afterTest(() => database.close());
  const statement = CompiledQuery.raw('select * from missing');
  expect([await database.read(statement).catch(isOutage), await database.scan(statement).catch(isOutage)]).toEqual([
    true,
    true,
  ]);
});

test('a long reader delays the truncation of the WAL, and blocks no deletion or write', async () => {
  const env = createSqliteStore();
  const path = join(env.LINKCARD_DATA_DIR, 'linkcard.sqlite');
  const web = (await startWeb(env)).completeAllJobs();
  const { json: card } = await web.post({ url: `${url}?token=secret` }, '?wait=20');
  const reader = new DatabaseSync(path);
  reader.exec('begin; select count(*) from renditions');
  // In a child process, since closing the file here would release SQLite's locks on it.
  const isOnDisk = () => spawnSync('grep', ['-q', 'token=secret', path, `${path}-wal`]).status === 0;

  expect((await web.delete(`/v1/cards/${card.id}`)).status).toBe(204);
  expect((await web.post({ url }, '?wait=20')).json.status).toBe('ready');
  expect(isOnDisk()).toBe(true);
  reader.close();
  await waitFor(() => !isOnDisk());
});

test('a notification that is not ours is ignored', async () => {
  const env = await createPostgresStore();
  const [web, other] = [(await startWeb(env)).completeAllJobs(), await startWeb(env)];
  const events = await other.events();
  await query(env.LINKCARD_DATABASE_URL, `notify linkcard, 'text'; notify linkcard, '${'0'.repeat(36)}{}'`);
  const { json: card } = await web.post({ url }, '?wait=20');
  await waitFor(() => events().some(({ id, status }) => id === card.id && status === 'ready'));
});
