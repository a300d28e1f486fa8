import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from '@msgpack/msgpack';
import { connect } from 'amqplib';
import pg from 'pg';
import { Webhook } from 'standardwebhooks';
import { runCli, useTempDirectories } from '../support/command.ts';
import { type Command, type Linkcard, startLinkcard } from '../support/linkcard.ts';
import { getBucketSettings, s3, startSeaweedFs } from '../support/seaweedfs.ts';
import { createDatabase, createVhost } from '../support/shared-servers.ts';
import { createStoreSql } from '../support/store-sql.ts';
import { waitUntil } from '../support/wait-until.ts';
import { killDuringPostgresMigration, killDuringSqliteMigration, waitUntilBlocked } from './interrupt-migration.ts';
import { createApi, hashResponse, ORIGIN, SETTINGS, startUpgradeSite, WEBHOOK_SECRET } from './site.ts';
import { FIXTURES, restorePostgreSql, restoreSqlite, type Version1Store } from './version-1.ts';

const TIMEOUT_MS = 240_000;
const createTempDirectory = useTempDirectories();
const services: Linkcard[] = [];
let site: Awaited<ReturnType<typeof startUpgradeSite>>;
let seaweed: Awaited<ReturnType<typeof startSeaweedFs>>;

beforeAll(async () => {
  [site, seaweed] = await Promise.all([startUpgradeSite(), startSeaweedFs()]);
  for (const key of readdirSync(join(FIXTURES, 'bucket'))) {
    await s3.fetch(`${seaweed.bucket}/${key}`, { method: 'PUT', body: readFileSync(join(FIXTURES, 'bucket', key)) });
  }
}, TIMEOUT_MS);
afterAll(() => Promise.all([site.close(), seaweed.close()]));

async function startService(command: Command, env: NodeJS.ProcessEnv) {
  // The fixtures' failed cards are older than the default retention.
  services.push(await startLinkcard(command, { ...SETTINGS, LINKCARD_FAILED_RETENTION_DAYS: '36500', ...env }));
  return services.at(-1)!;
}

const stopServices = () => Promise.all(services.splice(0).map((service) => service.kill()));

/** Starts the services on a broker that still holds a job in the release's message format. */
async function startWithQueuedJob({ env, expected }: Version1Store) {
  const LINKCARD_AMQP_URL = await createVhost();
  await startService('renderer', { LINKCARD_AMQP_URL });
  const { id, url } = expected.unfinished[0].card;
  const times = { sentAt: Date.now(), leaseEndsAt: Date.now() + 60_000 };
  const ticket = { cardId: id, generation: 1, lane: 'live', ...times, suspect: false, traceparent: null };
  const look = { layout: 'compact', theme: 'light', format: 'jpeg', width: 1200 };
  const connection = await connect(LINKCARD_AMQP_URL);
  const channel = await connection.createConfirmChannel();
  channel.sendToQueue(
    'linkcard.fetch.live',
    Buffer.from(encode({ ticket, url, language: 'en', look, gaveWay: false })),
  );
  await channel.waitForConfirms();
  await connection.close();
  await startService('fetcher', { LINKCARD_AMQP_URL });
  return startService('web', { LINKCARD_AMQP_URL, ...env, ...getBucketSettings(seaweed.bucket) });
}

async function startAfterKill(store: Version1Store) {
  if (store.env.LINKCARD_DATA_DIR) await killDuringSqliteMigration(store);
  else await killDuringPostgresMigration(store);
  return startService('serve', { ...store.env, ...getBucketSettings(seaweed.bucket) });
}

describe.each([
  ['SQLite', () => restoreSqlite(createTempDirectory()), ({ env }: Version1Store) => startService('serve', env)],
  ['PostgreSQL and S3', async () => restorePostgreSql(await createDatabase()), startWithQueuedJob],
  ['SQLite, after a kill -9 in the migration', () => restoreSqlite(createTempDirectory()), startAfterKill],
  [
    'PostgreSQL, after a kill -9 in the migration',
    async () => restorePostgreSql(await createDatabase()),
    startAfterKill,
  ],
])('a store of release 0.1.0 on %s', (_, restore, start) => {
  let expected, serviceUrl: string, callApi: ReturnType<typeof createApi>;

  beforeAll(async () => {
    Object.assign(site.state, { revision: 3, pageRequests: [], webhooks: [] });
    const store = await restore();
    ({ expected } = store);
    serviceUrl = (await start(store)).url;
    callApi = createApi(serviceUrl);
  }, TIMEOUT_MS);
  afterAll(stopServices);

  test('returns each finished card unchanged, by id and by request, without a fetch', async () => {
    for (const { client, request, card } of expected.finished) {
      expect(await callApi(client, `/v1/cards/${card.id}`)).toMatchObject(card);
      if (card.status === 'ready')
        expect(await callApi(client, '/v1/cards', { ...request, reference: undefined })).toMatchObject(card);
    }
    expect(site.state.pageRequests.filter((path) => path !== '/unfinished')).toEqual([]);
  });

  test('returns the same bytes for each image URL and signed link', async () => {
    const paths = Object.keys(expected.imageHashes);
    const hashes = await Promise.all(paths.map(async (path) => [path, await hashResponse(serviceUrl + path)]));
    expect(Object.fromEntries(hashes)).toEqual(expected.imageHashes);
  });

  test('returns the batch and its results', async () => {
    expect(await callApi('blog', `/v1/batches/${expected.batch.id}`)).toEqual(expected.batch);
    expect(await callApi('blog', `/v1/batches/${expected.batch.id}/results`)).toMatchObject(expected.batchResults);
  });

  test('counts the migrated cards', async () => {
    const cards = [...expected.finished, ...expected.unfinished].filter(({ client }) => client === 'chat');
    const cardCount = new Set(cards.map(({ card }) => card.id)).size;
    expect((await callApi('chat', '/v1/status')).storeByClient).toMatchObject([{ client: 'chat', cards: cardCount }]);
  });

  test(
    'finishes the unfinished cards',
    async () => {
      for (const { client, card } of expected.unfinished) {
        const finished = { id: card.id, status: 'ready', preview: { title: '/unfinished revision 3' } };
        expect(await callApi(client, `/v1/cards/${card.id}?wait=30`)).toMatchObject(finished);
      }
    },
    TIMEOUT_MS,
  );

  test(
    'posts the pending webhooks',
    async () => {
      await waitUntil('two webhooks', () => site.state.webhooks.length >= 2);
      const events = site.state.webhooks.map(({ body, headers }): any =>
        new Webhook(WEBHOOK_SECRET).verify(body, headers),
      );
      expect(new Set(events.map(({ data }) => data.reference))).toEqual(
        new Set(['pending-webhook', 'unfinished-card']),
      );
    },
    TIMEOUT_MS,
  );
});

test(
  'in a rolling upgrade, a card that an old replica is committing ends, and that replica can write no more',
  async () => {
    const store = await restorePostgreSql(await createDatabase());
    const sql = createStoreSql(store.env);
    const id = 'a'.repeat(32);
    const card = {
      id: `'${id}'`,
      url_key: `'${id}'`,
      url: `'${ORIGIN}/rolling'`,
      work_at: String(Date.now() + 3_600_000),
    };
    const insertCard = await sql.buildCopyStatement('cards', `work = 'leased'`, 1, card);
    const oldReplica = new pg.Client(store.env.LINKCARD_DATABASE_URL);
    await oldReplica.connect();
    try {
      await oldReplica.query(`begin; ${insertCard}`);
      const service = await startLinkcard('serve', { ...SETTINGS, ...store.env }, { ready: false });
      services.push(service);
      await waitUntilBlocked(sql);
      await oldReplica.query('commit');
      await service.waitUntilReady();

      for (const statement of [insertCard, `update cards set status = 'failed'`, 'delete from cards']) {
        await expect(oldReplica.query(statement)).rejects.toThrow('relation "cards" does not exist');
      }
      await expect(oldReplica.query('delete from images')).rejects.toThrow('violates foreign key constraint');
      const [{ client }] = await sql.select(`select client from renditions where id = '${id}'`);
      expect(await createApi(service.url)(String(client), `/v1/cards/${id}?wait=30`)).toMatchObject({
        status: 'ready',
        preview: { title: expect.stringContaining('/rolling') },
      });
    } finally {
      await Promise.all([oldReplica.end(), stopServices()]);
    }
  },
  TIMEOUT_MS,
);

test("linkcard batch resumes the release's output directory, and fetches only the failed link", async () => {
  const directory = createTempDirectory();
  cpSync(join(FIXTURES, 'cards'), directory, { recursive: true });
  site.state.pageRequests = [];
  const { stdout } = await runCli(['batch', join(FIXTURES, 'links.txt'), '--out', directory, '--layout', 'compact']);
  expect(stdout).toContain('0 made, 1 unchanged, 0 kept, 1 failed');
  expect(site.state.pageRequests).toEqual(['/gone']);
  expect(readdirSync(directory)).toEqual(readdirSync(join(FIXTURES, 'cards')));
  const readEntry = (path: string) =>
    JSON.parse(readFileSync(join(path, 'manifest.json'), 'utf8'))[`${ORIGIN}/article`];
  expect(readEntry(directory)).toMatchObject(readEntry(join(FIXTURES, 'cards')));
});
