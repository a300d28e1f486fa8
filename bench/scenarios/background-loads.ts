import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Batch, type Card, isFinished } from '#contracts';
import { buildSamplePath } from '#sample-sites';
import { MODE_NAMES } from '../bench.ts';
import { createColdUrls } from '../cards.ts';
import { parseJson } from '../client.ts';
import { runOpenLoop, measureDuration, samplePeriodically } from '../load.ts';
import { getCpuMs, getResidentMb } from '../processes.ts';
import { median, percentile, sampleEvenly } from '../statistics.ts';
import type { BackgroundLoad, LoadContext } from './isolation.ts';
import { PAGE_TIMEOUT_MS, runStalledStream, type StreamOptions, type Submission, submitUrl } from './stalled-stream.ts';

const STALLING = { rampUpMs: PAGE_TIMEOUT_MS, ratio: 1.25 };
/** At this rate 500 are waiting at any time, since each waits for the page timeout. */
const RATE_FOR_500_WAITING = 500 / (PAGE_TIMEOUT_MS / 1000);
const SOCKET_CAP = 256;
const CHECKED_CARDS = 500;

const runStream = ({ product, signal }: LoadContext, options: Omit<StreamOptions, 'productUrl'>) =>
  runStalledStream({ ...options, productUrl: product.client.url.href }, signal);

/** Skips the samples of the first page timeout, during which the load builds up. */
const getSteadyMedian = (samples: number[]) => median(samples.slice(PAGE_TIMEOUT_MS / 500));

function report({ bench, mode, name, calmAcceptP99 }: LoadContext, sent: Submission[], extraFigures = {}): void {
  const times = sent.map(({ ms }) => ms);
  bench.results.add(
    { table: 'stalled-urls', subject: name, mode: MODE_NAMES[mode] },
    {
      Sent: sent.length,
      Rejected: { value: sent.filter(({ id }) => !id).length, atMost: 0 },
      'Accept p99 ms': { value: percentile(times, 0.99), atMost: 2 * calmAcceptP99 },
      ...extraFigures,
    },
  );
}

/** Counts the cards of a sample whose error code is not `timeout`. */
async function countUnexpectedResults({ product }: LoadContext, sent: Submission[]): Promise<number> {
  const ids = sampleEvenly(
    sent.flatMap(({ id }) => id ?? []),
    CHECKED_CARDS,
  );
  // All at once, because a postponed card takes the page timeout from when it is read.
  const cards = await Promise.all(
    ids.map(async (id) => parseJson<Card>(await product.client.get(`/v1/cards/${id}?wait=30`))),
  );
  return cards.filter(({ error }) => error?.code !== 'timeout').length;
}

export function deadUrls(perSecond: number): BackgroundLoad {
  return {
    ...STALLING,
    name: () => `${perSecond.toLocaleString('en')} dead URLs a second`,
    async run(context) {
      using resident = samplePeriodically(() => getResidentMb([context.product.fetcherPid]));
      await using stream = await runStream(context, { kind: 'dead', perSecond, waitsForTimeouts: true });
      const { sent, waitingCounts, connectedCount, timedOutCount } = stream;
      const waiting = getSteadyMedian(waitingCounts);
      const grownKb = 1000 * (getSteadyMedian(resident.values.slice(0, waitingCounts.length)) - resident.values[0]!);
      report(context, sent, {
        Waiting: waiting,
        'Not connected': { value: sent.length - connectedCount, atMost: 0 },
        'Ended before the timeout': { value: connectedCount - timedOutCount, atMost: 0 },
        'Other results': { value: await countUnexpectedResults(context, sent), atMost: 0 },
        'KB a waiting fetch': { value: grownKb / waiting, atMost: 100 },
      });
    },
  };
}

export const socketCap: BackgroundLoad = {
  ...STALLING,
  name: () => `100 dead URLs a second, ${SOCKET_CAP} sockets`,
  settings: { LINKCARD_MAX_SOCKETS: String(SOCKET_CAP) },
  async run(context) {
    await using stream = await runStream(context, { kind: 'dead', perSecond: 100 });
    report(context, stream.sent, {
      Waiting: { value: median(stream.waitingCounts), atMost: SOCKET_CAP },
      'Not connected': stream.sent.length - stream.connectedCount,
    });
    await context.ended;
  },
};

export const deadHost: BackgroundLoad = {
  ...STALLING,
  name: () => '2,000 URLs on one dead host',
  async run(context) {
    const { bench, product, signal } = context;
    const sent: Submission[] = [];
    const hasEnded = async (id: string) =>
      isFinished(parseJson<Card>(await product.client.get(`/v1/cards/${id}`)).status);
    // The host's circuit breaker opens, so each round of 2,000 URLs uses a new host.
    while (!signal.aborted) {
      const origin = await bench.sites.openHost(bench.getNextId());
      const nextUrl = () => origin + buildSamplePath('dead', { id: bench.getNextId() });
      sent.push(...(await runOpenLoop(500, { count: 2000 }, (dueAt) => submitUrl(product.client, nextUrl(), dueAt))));
      const last = sent.at(-1)!.id;
      while (!signal.aborted && last && !(await hasEnded(last))) await sleep(250);
    }
    report(context, sent);
  },
};

export const silentNames: BackgroundLoad = {
  ...STALLING,
  name: () => '500 names with no DNS response',
  async run(context) {
    const { getNextId: nextId, nameServer: names, sites } = context.bench;
    const hostNames: string[] = [];
    const nextUrl = () => `http://${hostNames[hostNames.push(`silent-${nextId()}.test`) - 1]}:${sites.port}/fast`;
    const sent = await runOpenLoop(RATE_FOR_500_WAITING, context, (dueAt) =>
      submitUrl(context.product.client, nextUrl(), dueAt),
    );
    await sleep(500);
    report(context, sent, { 'Not connected': hostNames.filter((name) => names.queries(name) === 0).length });
  },
};

export const drip: BackgroundLoad = {
  ...STALLING,
  name: () => '500 dripping pages',
  async run(context) {
    await using stream = await runStream(context, { kind: 'drip', perSecond: RATE_FOR_500_WAITING });
    report(context, stream.sent, { Waiting: getSteadyMedian(stream.waitingCounts) });
  },
};

export function combineLoads(name: string, ...parts: BackgroundLoad[]): BackgroundLoad {
  const run = (context: LoadContext) =>
    Promise.all(
      parts.map((part) => part.run({ ...context, name: `${part.name(context.mode)}, beside the other two` })),
    );
  return { ...STALLING, name: () => name, run };
}

export const hugeBatch: BackgroundLoad = {
  name: () => 'A batch of 10,000',
  rampUpMs: 3000,
  ratio: 1.25,
  async run({ bench, mode, product, signal, ended }) {
    const stopped = once(signal, 'abort');
    const { client, pids } = product;
    using pages = await createColdUrls(bench, 10_000);
    const before = getCpuMs(pids);
    const start = performance.now();
    const [acceptMs, response] = await measureDuration(() => client.post('/v1/batches', { urls: pages.urls }));
    await stopped;
    const ms = performance.now() - start;
    const batch = parseJson<Batch>(await client.get(`/v1/batches/${parseJson<Batch>(response).id}`));
    bench.results.add(
      { table: 'batches', subject: '10,000 URLs, beside healthy cards', mode: MODE_NAMES[mode] },
      {
        'Accept ms': acceptMs,
        'Cards a second': batch.ready / (ms / 1000),
        Cards: batch.ready,
        Failed: { value: batch.failed + batch.rejected, atMost: 0 },
        'Cores in use': (getCpuMs(pids) - before) / ms,
        'Still pending': { value: batch.pending, atLeast: 1 },
      },
    );
    await ended;
  },
};
