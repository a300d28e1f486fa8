import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Command, startLinkcard } from '../test/support/linkcard.ts';
import { startProgram } from '../test/support/program.ts';
import type { Bench, Mode } from './bench.ts';
import { Client } from './client.ts';

/** A server under test. `pids` are the processes whose CPU time is attributed to it. */
export interface Server extends AsyncDisposable {
  client: Client;
  pids: number[];
}

export type Product = Awaited<ReturnType<typeof startProduct>>;

export function createTemporaryDirectory() {
  const path = mkdtempSync(join(tmpdir(), 'linkcard-bench-'));
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true, force: true, maxRetries: 3 }) };
}

/** Settings for a fresh virtual host and database, on the run's own RabbitMQ and PostgreSQL. */
export async function createInfrastructure(bench: Bench) {
  const [broker, database] = await bench.startInfrastructure();
  const env = { LINKCARD_AMQP_URL: await broker.addVhost(), LINKCARD_DATABASE_URL: await database.addDatabase() };
  return { env, pids: [broker.pid, database.pid] };
}

/** The built product, on an empty store. */
export async function startProduct(bench: Bench, mode: Mode, settings: NodeJS.ProcessEnv = {}, checkoutDir?: string) {
  await using stack = new AsyncDisposableStack();
  const dataDir = stack.use(createTemporaryDirectory()).path;
  const shared = mode === 'services' ? await createInfrastructure(bench) : undefined;
  const env = { ...bench.env, ...shared?.env, LINKCARD_DATA_DIR: dataDir, ...settings };
  const { profileDir } = bench.options;

  async function start(command: Command) {
    // A profile is written only at a clean exit, which pending fetches would delay.
    const profiling = profileDir && {
      NODE_OPTIONS: `--cpu-prof --cpu-prof-dir=${JSON.stringify(join(profileDir, `${bench.scenario}-${command}`))}`,
      LINKCARD_DRAIN_SECONDS: '1',
    };
    const service = await startLinkcard(command, { ...env, ...profiling }, { checkoutDir });
    return stack.adopt(service, async () => void (await (profileDir ? service.stop() : service.kill())));
  }

  const web = await start(shared ? 'web' : 'serve');
  const workers = shared ? await Promise.all([start('fetcher'), start('renderer')]) : [];
  const client = stack.adopt(new Client(web.url), (client) => client.close());
  const ownPids = [web, ...workers].map(({ pid }) => pid);
  const started = stack.move();
  return {
    client,
    ownPids,
    pids: [...ownPids, ...(shared?.pids ?? [])],
    fetcherPid: (workers[0] ?? web).pid,
    dataDir,
    databaseUrl: shared?.env.LINKCARD_DATABASE_URL,
    [Symbol.asyncDispose]: () => started.disposeAsync(),
  };
}

const PEERS = join(import.meta.dirname, 'peers');

export function installPeers(): void {
  const [lock, installed] = [join(PEERS, 'package-lock.json'), join(PEERS, 'node_modules/.package-lock.json')];
  if (existsSync(installed) && statSync(installed).mtimeMs >= statSync(lock).mtimeMs) return;
  execFileSync('npm', ['ci', '--ignore-scripts', '--loglevel=error'], { cwd: PEERS, stdio: ['ignore', 2, 2] });
}

export async function startPeer(
  name: 'metascraper-satori' | 'unfurl-takumi' | 'bare-fastify' | 'puppeteer' | 'html-get' | 'summaly' | 'vercel-og',
  { NODE_EXTRA_CA_CERTS }: NodeJS.ProcessEnv = {},
): Promise<Server> {
  installPeers();
  // metascraper's own switch for the built-in regular expressions, since RE2 has to be compiled.
  const env = { ...process.env, NODE_ENV: 'production', METASCRAPER_RE2: 'false', NODE_EXTRA_CA_CERTS };
  const args = ['--import', join(PEERS, 'loopback-dns.js'), join(PEERS, `${name}.js`)];
  const program = startProgram(process.execPath, args, { env });
  const url = () => /listening on (\S+)\n/.exec(program.output())?.[1];
  await program.waitUntil('listening', url);
  const client = new Client(url()!);
  return {
    client,
    pids: [program.pid],
    async [Symbol.asyncDispose]() {
      client.close();
      await program.stop('SIGKILL');
    },
  };
}
