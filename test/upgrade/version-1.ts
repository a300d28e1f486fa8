import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { ensureProgram, projectRoot } from '../../scripts/programs.js';
import { createStoreSql } from '../support/store-sql.ts';

export const FIXTURES = join(projectRoot, 'test/upgrade/version-1');

export interface Version1Store {
  /** The API responses that the release gave. */
  expected: any;
  env: NodeJS.ProcessEnv;
}

const readFixture = (name: string) => readFileSync(join(FIXTURES, name));

/** Moves the times that expire forward by the fixture's age, as if the release had stopped just now. */
async function openStore(name: string, env: NodeJS.ProcessEnv): Promise<Version1Store> {
  const { execute } = createStoreSql(env);
  const expected = JSON.parse(readFixture(`${name}.json`).toString());
  const ageMs = Date.now() - expected.writtenAt;
  await execute(`
    update cards set fresh_until = fresh_until + ${ageMs} where work is null;
    update batches set created_at = created_at + ${ageMs}`);
  return { expected, env };
}

export function restoreSqlite(directory: string): Promise<Version1Store> {
  const path = join(directory, 'linkcard.sqlite');
  writeFileSync(path, gunzipSync(readFixture('linkcard.sqlite.gz')));
  return openStore('sqlite', { LINKCARD_DATA_DIR: directory });
}

export function restorePostgreSql(url: string): Promise<Version1Store> {
  const input = gunzipSync(readFixture('postgresql.sql.gz'));
  execFileSync(join(ensureProgram('postgresql'), 'psql'), ['--set=ON_ERROR_STOP=1', url], { input });
  return openStore('postgresql', { LINKCARD_DATABASE_URL: url });
}
