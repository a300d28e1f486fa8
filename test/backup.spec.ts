import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { promisify } from 'node:util';
import { afterTest, createPostgresStore, startWeb, waitFor } from '../apps/web/test/harness.ts';
import { ensureProgram, projectRoot } from '../scripts/programs.js';
import { runCli, useTempDirectories } from './support/command.ts';
import { getBucketSettings, s3, startSeaweedFs } from './support/seaweedfs.ts';

const TIMEOUT_MS = 240_000;
const createTempDirectory = useTempDirectories();
const createStore = () => ({ LINKCARD_DATA_DIR: createTempDirectory() });

/** Runs `backUp` while cards are being created, and returns those that were ready before it started. */
async function backUpUnderLoad(env: object, backUp: () => Promise<unknown>) {
  const web = (await startWeb(env)).completeAllJobs();
  const cards: any[] = [];
  let isLoading = true;
  const loads = [0, 1].map(async (loadIndex) => {
    for (let index = 0; isLoading && index < 5000; index++) {
      const { json } = await web.post({ url: `https://site.test/${loadIndex}/${index}` }, '?wait=30');
      expect(json.status).toBe('ready');
      cards.push(json);
    }
  });
  await waitFor(() => cards.length >= 10);
  const earlierCards = cards.slice(0, 50);
  const countBefore = cards.length;
  await backUp().finally(() => (isLoading = false));
  expect(cards.length).toBeGreaterThan(countBefore);
  await Promise.all(loads);
  await web.stop();
  return { earlierCards, laterCards: cards.slice(countBefore) };
}

async function expectRestored(env: object, { earlierCards, laterCards }) {
  const web = await startWeb(env);
  const expectImage = async ({ image }) =>
    expect(image.url).toContain(hash('sha256', (await web.get(image.url)).bytes).slice(0, 32));
  for (const card of earlierCards) {
    expect((await web.get(`/v1/cards/${card.id}`)).json).toEqual(card);
    await expectImage(card);
  }
  // The snapshot ends somewhere among these. No card in it may lack its image.
  for (const { id } of laterCards) {
    const { json } = await web.get(`/v1/cards/${id}`);
    if (json.status === 'ready') await expectImage(json);
  }
  expect((await web.completeAllJobs().post({ url: 'https://site.test/new' }, '?wait=30')).json.status).toBe('ready');
}

test(
  'a SQLite backup taken under write load restores every earlier card',
  async () => {
    const [env, restoredEnv] = [createStore(), createStore()];
    const path = join(createTempDirectory(), "it's a.backup");
    const cards = await backUpUnderLoad(env, async () =>
      expect(await runCli(['backup', path], { env })).toMatchObject({ code: 0, stderr: '' }),
    );
    expect(readdirSync(join(path, '..'))).toEqual(["it's a.backup"]);
    expect(statSync(path).mode & 0o077).toBe(0);
    expect(await runCli(['restore', path], { env: restoredEnv })).toMatchObject({ code: 0, stderr: '' });
    await expectRestored(restoredEnv, cards);
  },
  TIMEOUT_MS,
);

test(
  'restore keeps the previous store, and neither command overwrites what it should not',
  async () => {
    const env = createStore();
    const cwd = createTempDirectory();
    const expectFailure = async (args: string[], code: number, message: string, extraEnv = {}) =>
      expect(await runCli(args, { cwd, env: { ...env, ...extraEnv } })).toMatchObject({
        code,
        stderr: expect.stringContaining(message),
      });
    await expectFailure(['backup', 'a'], 2, 'Check LINKCARD_DATA_DIR');
    const web = (await startWeb(env)).completeAllJobs();
    expect((await runCli(['backup', 'a'], { cwd, env })).stdout).toContain('0 cards');
    const { json: kept } = await web.post({ url: 'https://site.test/kept' }, '?wait=30');
    expect((await runCli(['backup', 'a'], { cwd, env })).stdout).toContain('1 cards and 1 images');
    const { json: later } = await web.post({ url: 'https://site.test/later' }, '?wait=30');

    const backup = readFileSync(join(cwd, 'a'));
    writeFileSync(join(cwd, 'notes'), 'text');
    writeFileSync(join(cwd, 'truncated'), backup.subarray(0, backup.length - 8192));
    writeFileSync(join(cwd, 'newer'), backup);
    const newer = new DatabaseSync(join(cwd, 'newer'));
    newer.exec('insert into migrations (version) select max(version) + 1 from migrations');
    newer.close();
    await expectFailure(['backup', 'notes'], 2, 'is not a linkcard backup');
    await expectFailure(['backup', join(env.LINKCARD_DATA_DIR, 'linkcard.sqlite')], 2, 'is a store in use');
    await expectFailure(['backup', 'b'], 2, 'use pg_dump', { LINKCARD_DATABASE_URL: 'postgres://127.0.0.1/x' });
    await expectFailure(['restore', 'a'], 2, 'another linkcard is using this directory');
    await web.stop();
    await expectFailure(['restore', 'notes'], 1, 'notes cannot be restored');
    await expectFailure(['restore', 'truncated'], 1, 'truncated cannot be restored');
    await expectFailure(['restore', 'newer'], 1, 'from a later linkcard');

    const { stdout } = await runCli(['restore', 'a'], { cwd, env });
    const restored = await startWeb(env);
    expect((await restored.get(`/v1/cards/${kept.id}`)).json).toEqual(kept);
    expect((await restored.get(`/v1/cards/${later.id}`)).status).toBe(404);
    const previousPath = /previous store is now (\S+)\. /.exec(stdout)![1];
    expect((await runCli(['restore', previousPath], { env: createStore() })).stdout).toContain('2 cards');
  },
  TIMEOUT_MS,
);

test(
  'the documented procedure for PostgreSQL and S3 restores every earlier card',
  async () => {
    const [seaweed, source, target] = await Promise.all([
      startSeaweedFs(),
      createPostgresStore(),
      createPostgresStore(),
    ]);
    afterTest(() => seaweed.close());
    const cwd = createTempDirectory();
    const env = { ...source, NEW_DATABASE_URL: target.LINKCARD_DATABASE_URL };
    const page = readFileSync(join(projectRoot, 'docs/administration.md'), 'utf8');
    const runDocumentedCommand = (name: string) =>
      promisify(execFile)('/bin/sh', ['-c', new RegExp(`^${name} .*`, 'm').exec(page)![0]], {
        cwd,
        env: { ...env, PATH: ensureProgram('postgresql') },
      });
    const copiedKeys = new Set<string>();
    async function copyBucket() {
      const listing = await (await s3.fetch(`${seaweed.bucket}?list-type=2&prefix=live/&max-keys=10000`)).text();
      for (const [, key] of listing.matchAll(/<Key>live\/(.+?)<\/Key>/g)) {
        if (copiedKeys.has(key)) continue;
        const body = await (await s3.fetch(`${seaweed.bucket}/live/${key}`)).bytes();
        await s3.fetch(`${seaweed.bucket}/copy/${key}`, { method: 'PUT', body });
        copiedKeys.add(key);
      }
    }

    const cards = await backUpUnderLoad({ ...source, ...getBucketSettings(`${seaweed.bucket}/live`) }, async () => {
      await copyBucket();
      await runDocumentedCommand('pg_dump');
      await copyBucket();
    });
    expect(copiedKeys.size).toBeGreaterThanOrEqual(cards.earlierCards.length);
    await runDocumentedCommand('pg_restore');
    await expectRestored({ ...target, ...getBucketSettings(`${seaweed.bucket}/copy`) }, cards);
  },
  TIMEOUT_MS,
);
