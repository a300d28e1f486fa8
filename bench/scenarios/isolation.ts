import { setTimeout as sleep } from 'node:timers/promises';
import { type Card, isFinished } from '#contracts';
import { hasExpectedBarcode } from '#sample-sites';
import { type Bench, type Mode, MODE_NAMES, type Scenario } from '../bench.ts';
import { createColdUrl, renderColdCard, filterValidCards, warmUp } from '../cards.ts';
import { type Client, parseJson } from '../client.ts';
import { ignoreUnhandledRejection, runOpenLoop } from '../load.ts';
import { type Product, startProduct } from '../servers.ts';
import { median, percentile } from '../statistics.ts';
import { runStalledStream } from './stalled-stream.ts';

const THREAD_START_MS = 2000;
const HEALTHY_PER_SECOND = 10;
const HEALTHY = { page: { delay: 90, photoDelay: 90 } };
const SLOW_SITE_TIMEOUT_MS = 180_000;
const SLOW_SITE_TARGET_SECONDS = 15;
/** The calm accept time is sampled at this rate. It is not a multiple of the healthy rate, so the phases vary. */
const CALM_ACCEPTS_PER_SECOND = 13;

export interface LoadContext {
  bench: Bench;
  mode: Mode;
  product: Product;
  name: string;
  calmAcceptP99: number;
  /** Aborted when the last healthy card has ended. */
  signal: AbortSignal;
  /** Resolves when the card of the 6 s site has also ended. */
  ended: Promise<unknown>;
}

export interface BackgroundLoad {
  name(mode: Mode): string;
  settings?: NodeJS.ProcessEnv;
  /** The time until the load reaches its steady state. */
  rampUpMs: number;
  /** The maximum p99, as a multiple of the calm p99. */
  ratio: number;
  run(context: LoadContext): Promise<unknown>;
}

/** The latency of a card that failed or lacks its photo is Infinity. */
export async function measureHealthyLatencies(
  bench: Bench,
  client: Client,
  onSent?: () => void,
  limit: { count: number } | { signal: AbortSignal } = { count: bench.options.samples },
): Promise<number[]> {
  const failedCard = { ms: Infinity, isValid: () => Promise.resolve(false) };
  const cards = await runOpenLoop(HEALTHY_PER_SECOND, limit, (dueAt) =>
    renderColdCard(bench, client, HEALTHY, dueAt).catch(() => failedCard),
  );
  onSent?.();
  const good = new Set(await filterValidCards(cards));
  return cards.map((card) => (good.has(card) ? card.ms : Infinity));
}

async function measureSlowSiteSeconds(bench: Bench, client: Client): Promise<number> {
  using page = await createColdUrl(bench, { kind: 'slow', page: { delay: 6000 } });
  const start = performance.now();
  let card = parseJson<Card>(await client.post('/v1/cards', { url: page.url }));
  while (!isFinished(card.status) && performance.now() - start < SLOW_SITE_TIMEOUT_MS) {
    card = parseJson<Card>(await client.get(`/v1/cards/${card.id}?wait=30`));
  }
  const seconds = (performance.now() - start) / 1000;
  const image = card.status === 'ready' && (await client.get(card.image!.url)).body;
  return image && (await hasExpectedBarcode(image, page.photoId)) ? seconds : Infinity;
}

function report(bench: Bench, mode: Mode, subject: string, times: number[], extraFigures = {}): void {
  const finished = times.filter(Number.isFinite);
  const curve = Array.from({ length: 100 }, (_, index) => Math.round(percentile(finished, (index + 1) / 100)));
  bench.results.add(
    { table: 'isolation', subject, mode: MODE_NAMES[mode], latenciesMs: finished.length > 0 ? curve : undefined },
    {
      Samples: times.length,
      Failed: { value: times.length - finished.length, atMost: 0 },
      'p50 ms': median(times),
      'p99 ms': percentile(times, 0.99),
      ...extraFigures,
    },
  );
}

async function measureCalm(bench: Bench, mode: Mode) {
  await using product = await startProduct(bench, mode);
  await warmUp(bench, product);
  const stop = new AbortController();
  const options = { productUrl: product.client.url.href, kind: 'dead', perSecond: CALM_ACCEPTS_PER_SECOND } as const;
  const accepting = ignoreUnhandledRejection(runStalledStream(options, stop.signal));
  await sleep(THREAD_START_MS);
  const times = await measureHealthyLatencies(bench, product.client, () => stop.abort());
  await using accepts = await accepting;
  const calmAcceptP99 = percentile(
    accepts.sent.map(({ ms }) => ms),
    0.99,
  );
  report(bench, mode, 'Calm', times);
  bench.results.add(
    { table: 'stalled-urls', subject: 'Calm', mode: MODE_NAMES[mode] },
    { Sent: accepts.sent.length, 'Accept p99 ms': calmAcceptP99 },
  );
  const calmP99 = percentile(times, 0.99);
  if (!Number.isFinite(calmP99)) throw new Error('Healthy cards fail even in calm.');
  return { calmP99, calmAcceptP99 };
}

export function createIsolationScenario(load: BackgroundLoad): Scenario {
  return async (bench, mode) => {
    const { calmP99, calmAcceptP99 } = await bench.memoize(`calm ${mode}`, () => measureCalm(bench, mode));
    await using product = await startProduct(bench, mode, load.settings);
    await warmUp(bench, product);

    const name = load.name(mode);
    const stop = new AbortController();
    const rampUp = sleep(THREAD_START_MS + load.rampUpMs);
    const slowSite = ignoreUnhandledRejection(rampUp.then(() => measureSlowSiteSeconds(bench, product.client)));
    const ended = slowSite.catch(() => {});
    const running = ignoreUnhandledRejection(
      load.run({ bench, mode, product, name, calmAcceptP99, signal: stop.signal, ended }),
    );
    await rampUp;
    const times = await measureHealthyLatencies(bench, product.client, () => stop.abort());
    const slowSeconds = await slowSite;
    report(bench, mode, name, times, {
      'Times the calm p99': { value: percentile(times, 0.99) / calmP99, atMost: load.ratio },
      'Cards of the 6 s site': { value: Number(Number.isFinite(slowSeconds)), atLeast: 1 },
      'It took, s': { value: slowSeconds, atMost: SLOW_SITE_TARGET_SECONDS },
    });
    await running;
  };
}
