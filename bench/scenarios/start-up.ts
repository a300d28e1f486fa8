import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { hasExpectedBarcode } from '#sample-sites';
import { resolvePackagePath } from '#config';
import { findFreePort } from '../../test/support/free-port.ts';
import { type Command, startLinkcard } from '../../test/support/linkcard.ts';
import { type Bench, MODE_NAMES, type Scenario } from '../bench.ts';
import { createColdUrl, preparePhotos } from '../cards.ts';
import { Client } from '../client.ts';
import { measureDuration } from '../load.ts';
import { createInfrastructure, createTemporaryDirectory } from '../servers.ts';
import { median } from '../statistics.ts';

async function timeOneCard(bench: Bench): Promise<number> {
  using directory = createTemporaryDirectory();
  using page = await createColdUrl(bench, { page: { large: false } });
  const file = join(directory.path, 'card.jpg');
  const args = [resolvePackagePath('bin/linkcard.js'), page.url, '-o', file];
  const [ms] = await measureDuration(() =>
    promisify(execFile)(process.execPath, args, { env: bench.env, timeout: 60_000 }),
  );
  if (!(await hasExpectedBarcode(readFileSync(file), page.photoId)))
    throw new Error('The card does not hold its photo.');
  return ms;
}

async function timeUntilReady(command: Command, env: NodeJS.ProcessEnv): Promise<number> {
  const port = await findFreePort();
  const client = new Client(`http://127.0.0.1:${port}`);
  const start = performance.now();
  const starting = startLinkcard(command, { ...env, PORT: String(port) });
  const isReady = async () => (await client.get('/readyz').catch(() => undefined))?.status === 200;
  while (!(await isReady()) && !(await Promise.race([sleep(5), starting])));
  const ms = performance.now() - start;
  client.close();
  await (await starting).kill();
  return ms;
}

export const startUp: Scenario = async (bench, mode) => {
  const report = async (subject: string, atMost: number, time: () => Promise<number>) => {
    const times = await Array.fromAsync({ length: bench.scaleCount(5).count }, time);
    bench.results.add(
      { table: 'start-up', subject: `\`linkcard ${subject}\``, mode: MODE_NAMES[mode] },
      { 'Median ms': { value: median(times), atMost }, 'Slowest ms': Math.max(...times), Runs: times.length },
    );
  };
  if (mode === 'one-process') {
    await preparePhotos(bench);
    await report('URL', 700, () => timeOneCard(bench));
    return report('serve', 1500, () => timeUntilReady('serve', bench.env));
  }
  const env = { ...bench.env, ...(await createInfrastructure(bench)).env };
  for (const command of ['web', 'fetcher', 'renderer'] as const) {
    await report(command, 1500, () => timeUntilReady(command, env));
  }
};
