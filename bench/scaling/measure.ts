import { availableParallelism, cpus, loadavg } from 'node:os';
import pg from 'pg';
import type { Card } from '#contracts';
import { buildSamplePath, type SiteKind, startSampleSites } from '#sample-sites';
import { type Command, startLinkcard } from '../../test/support/linkcard.ts';
import { startPostgreSql } from '../../test/support/postgresql.ts';
import { startRabbitMq } from '../../test/support/rabbitmq.ts';
import { runClosedLoop } from '../load.ts';
import { getCpuMs } from '../processes.ts';
import { median } from '../statistics.ts';

const CARDS = { warmUp: 600, measured: 600, callers: 16 };
/** Two per host, so that no circuit breaker opens. */
const DEAD_LINKS = 400;
const STARTS = 5;

export type Measurements = Awaited<ReturnType<typeof measureServiceCosts>>;

export function describeMachine(): string {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;
  return `${machine}, at a load average of ${loadavg()[0]!.toFixed(1)}`;
}

async function getDatabaseBytes(connectionString: string): Promise<number> {
  const client = new pg.Client({ connectionString });
  await client.connect();
  const { rows } = await client.query<{ size: string }>('select pg_database_size(current_database()) as size');
  await client.end();
  return Number(rows[0]!.size);
}

/** Returns each process's CPU time during `work`, divided by `count`. */
async function measureCpuMsPerItem<Name extends string>(
  pids: Record<Name, number>,
  count: number,
  work: () => Promise<unknown>,
) {
  const before = Object.entries<number>(pids).map(([name, pid]) => ({ name, pid, ms: getCpuMs([pid]) }));
  await work();
  const each = before.map(({ name, pid, ms }) => [name, Number(((getCpuMs([pid]) - ms) / count).toFixed(2))]);
  return Object.fromEntries(each) as Record<Name, number>;
}

/** Measures the services' cost in CPU time, which is less sensitive to other load than wall time. */
export async function measureServiceCosts() {
  await using stack = new AsyncDisposableStack();
  const sites = stack.adopt(await startSampleSites(), (sites) => sites.close());
  const rabbitMq = stack.adopt(await startRabbitMq(), (server) => server.close());
  const postgreSql = stack.adopt(await startPostgreSql(), (server) => server.close());
  const env = {
    LINKCARD_AMQP_URL: rabbitMq.url,
    LINKCARD_DATABASE_URL: await postgreSql.addDatabase(),
    LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8',
    LINKCARD_METRICS_PORT: '0',
    LINKCARD_RETRIES: '0',
  };
  const start = async (command: Command) =>
    stack.adopt(await startLinkcard(command, env), async (service) => void (await service.kill()));

  const startsMs = [];
  while (startsMs.length < STARTS) {
    const fetcher = await start('fetcher');
    startsMs.push(getCpuMs([fetcher.pid]));
    await fetcher.kill();
  }

  const [web, fetcher, renderer] = await Promise.all([start('web'), start('fetcher'), start('renderer')]);
  const origins = await Promise.all(Array.from({ length: DEAD_LINKS / 2 }, (_, host) => sites.openHost(host + 1)));
  let id = 0;
  const requestCards = (kind: SiteKind, count: number, callers: number, expected: string) =>
    runClosedLoop(callers, { count }, async () => {
      const url = origins[++id % (kind === 'dead' ? origins.length : callers)]! + buildSamplePath(kind, { id });
      const request = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ url }),
      };
      const card = (await (await fetch(`${web.url}/v1/cards?wait=30`, request)).json()) as Card;
      if ((card.error?.code ?? card.status) !== expected) throw new Error(`${url} gave ${JSON.stringify(card)}`);
    });

  await requestCards('fast', CARDS.warmUp, CARDS.callers, 'ready');
  const pids = {
    web: web.pid,
    fetcher: fetcher.pid,
    renderer: renderer.pid,
    broker: rabbitMq.pid,
    store: postgreSql.pid,
  };
  const bytesBefore = await getDatabaseBytes(env.LINKCARD_DATABASE_URL);
  const cardMs = await measureCpuMsPerItem(pids, CARDS.measured, () =>
    requestCards('fast', CARDS.measured, CARDS.callers, 'ready'),
  );
  const storedBytes = Math.round(((await getDatabaseBytes(env.LINKCARD_DATABASE_URL)) - bytesBefore) / CARDS.measured);
  const dead = await measureCpuMsPerItem({ ms: fetcher.pid }, DEAD_LINKS, () =>
    requestCards('dead', DEAD_LINKS, DEAD_LINKS, 'timeout'),
  );
  return { cardMs, deadLinkMs: dead.ms, storedBytes, fetcherStartMs: median(startsMs), conditions: describeMachine() };
}
