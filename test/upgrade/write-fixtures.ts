// Usage: node test/upgrade/write-fixtures.ts CHECKOUT DIRECTORY
// Has the built release in CHECKOUT write a store of each kind, and records what its API returned.
import { execFile } from 'node:child_process';
import { globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { ensureProgram } from '../../scripts/programs.js';
import { query, startPostgreSql } from '../support/postgresql.ts';
import { startProgram } from '../support/program.ts';
import { getBucketSettings, s3, startSeaweedFs } from '../support/seaweedfs.ts';
import { waitUntil } from '../support/wait-until.ts';
import { createApi, hashResponse, ORIGIN, SETTINGS, startUpgradeSite } from './site.ts';

const [checkout, output] = process.argv.slice(2).map((path) => resolve(path));
const bin = join(checkout, 'bin/linkcard.js');
const site = await startUpgradeSite();
const run = (command: string, args: string[], env = {}) =>
  promisify(execFile)(command, args, { env: { ...SETTINGS, ...env }, maxBuffer: 1 << 26 });
const writeJson = (name: string, value: unknown) =>
  writeFileSync(join(output, name), JSON.stringify(value, null, 2) + '\n');

async function fillStore(env: NodeJS.ProcessEnv) {
  Object.assign(site.state, { revision: 1, isStalled: true });
  const service = startProgram(process.execPath, [bin, 'serve'], { env: { ...SETTINGS, ...env, PORT: '0' } });
  await service.waitUntil('started', () => service.output().includes('"started"'));
  const url = /Open (\S+)/.exec(service.output())![1];
  await waitUntil('the database', async () => (await fetch(`${url}/readyz`)).ok);
  const callApi = createApi(url);
  const create = async (client: string, path: string, options = {}, wait = 20) => {
    const request = { url: ORIGIN + path, ...options };
    return { client, request, card: await callApi(client, `/v1/cards?wait=${wait}`, request) };
  };

  const superseded = await create('blog', '/article', { layout: 'compact' });
  const finished = [await create('blog', '/article', { layout: 'picture', width: 320, format: 'webp' })];
  site.state.revision = 2;
  await create('blog', '/article', { layout: 'compact', refresh: true });
  finished.push(
    await create('blog', '/article', { layout: 'compact' }),
    await create('blog', '/article', { layout: 'none', language: 'ko-KR' }),
    await create('blog', '/gone'),
    await create('chat', '/article', { layout: 'compact', theme: 'dark', reference: 'pending-webhook' }),
  );
  const urls = [`${ORIGIN}/first`, 'ftp://invalid', `${ORIGIN}/gone`];
  const { id } = await callApi('blog', '/v1/batches', { urls, layout: 'none' });
  const batch = await callApi('blog', `/v1/batches/${id}?wait=20`);
  const batchResults = await callApi('blog', `/v1/batches/${id}/results`);

  const signArgs = [bin, 'sign', `${ORIGIN}/article`, '--layout', 'compact', '--server', url];
  const signed = await run(process.execPath, signArgs, { LINKCARD_API_KEY: 'blog-key' });
  const paths = [superseded, ...finished].flatMap(({ card }) => [card.image?.url, card.preview?.icon?.storedUrl]);
  const imageHashes = {};
  for (const path of [...paths.filter(Boolean), signed.stdout.trim().slice(url.length)]) {
    imageHashes[path] = await hashResponse(url + path);
  }

  const unfinished = [
    await create('blog', '/unfinished', { layout: 'compact' }, 0),
    await create('blog', '/unfinished', { layout: 'none' }, 0),
    await create('chat', '/unfinished', { layout: 'none', reference: 'unfinished-card' }, 0),
  ];
  await service.stop('SIGKILL');
  return { writtenAt: Date.now(), finished, unfinished, batch, batchResults, imageHashes };
}

mkdirSync(output, { recursive: true });
const dataDirectory = mkdtempSync(join(tmpdir(), 'linkcard-fixtures-'));
writeJson('sqlite.json', await fillStore({ LINKCARD_DATA_DIR: dataDirectory }));
// Closing the last connection moves the write-ahead log into the file.
const file = new DatabaseSync(join(dataDirectory, 'linkcard.sqlite'));
file.exec('pragma wal_checkpoint(truncate)');
file.close();
writeFileSync(join(output, 'linkcard.sqlite.gz'), gzipSync(readFileSync(join(dataDirectory, 'linkcard.sqlite'))));

const [postgreSql, seaweed] = await Promise.all([startPostgreSql(), startSeaweedFs()]);
writeJson(
  'postgresql.json',
  await fillStore({ LINKCARD_DATABASE_URL: postgreSql.url, ...getBucketSettings(seaweed.bucket) }),
);
const dump = await run(join(ensureProgram('postgresql'), 'pg_dump'), ['--no-owner', postgreSql.url]);
writeFileSync(join(output, 'postgresql.sql.gz'), gzipSync(dump.stdout));
mkdirSync(join(output, 'bucket'));
for (const { object_key } of await query(postgreSql.url, 'select object_key from images')) {
  writeFileSync(join(output, 'bucket', object_key), await (await s3.fetch(`${seaweed.bucket}/${object_key}`)).bytes());
}

const list = join(output, 'links.txt');
writeFileSync(list, `${ORIGIN}/article\n${ORIGIN}/gone\n`);
await run(process.execPath, [bin, 'batch', list, '--out', join(output, 'cards'), '--layout', 'compact']);

const pages = globSync(['README.md', 'docs/*.md'], { cwd: checkout }).sort();
const getCodeBlocks = (page: string) =>
  readFileSync(join(checkout, page), 'utf8')
    .match(/^```(sh|js)\n.*?^```\n/gms)
    ?.join('');
writeJson('examples.json', Object.fromEntries(pages.map((page) => [page, getCodeBlocks(page)])));

site.close();
rmSync(dataDirectory, { recursive: true });
await Promise.all([postgreSql.close(), seaweed.close()]);
