import {
  hasExpectedBarcode,
  type PageOptions,
  getPhotoId,
  buildSamplePath,
  type SiteKind,
  TLS_DOMAIN,
} from '#sample-sites';
import type { Bench } from './bench.ts';
import type { Client } from './client.ts';
import { runClosedLoop, measureInterleaved, type Limit } from './load.ts';
import { getCpuMs } from './processes.ts';
import type { Server } from './servers.ts';
import { sum } from './statistics.ts';

export const CONCURRENCY = 16;

/** The request parameters. The default is the default card of a fast site. */
export interface Workload {
  kind?: SiteKind;
  page?: PageOptions;
  renderOptions?: Record<string, string>;
  https?: boolean;
}

export interface CardResult {
  ms: number;
  /** Decodes the image, so call it after the measurement. */
  isValid(): Promise<boolean>;
}

/** One photo in five is large. A workload that names a kind or a size gets the sample site's own page. */
function getPageOptions(id: number, { kind, page }: Workload) {
  return { id, large: id % 5 === 0, custom: kind === undefined && page?.kib === undefined, ...page };
}

/** An uncached URL on its own host, which listens until disposal. */
export async function createColdUrl(bench: Bench, workload: Workload = {}) {
  const id = bench.getNextId();
  const page = getPageOptions(id, workload);
  const { sites } = bench;
  const origin = workload.https ? `https://site-${id}.${TLS_DOMAIN}:${sites.https!.port}` : await sites.openHost(id);
  const url = origin + buildSamplePath(workload.kind ?? 'fast', page);
  return { id, url, photoId: getPhotoId(page), [Symbol.dispose]: () => sites.closeHost(id) };
}

export async function createColdUrls(bench: Bench, count: number) {
  const stack = new DisposableStack();
  const all = await Array.fromAsync({ length: count }, async () => stack.use(await createColdUrl(bench)));
  return { all, urls: all.map(({ url }) => url), [Symbol.dispose]: () => stack.dispose() };
}

export const buildRenderPath = (url: string, renderOptions = {}) =>
  `/v1/render?${new URLSearchParams({ url, ...renderOptions }).toString()}`;

export async function renderColdCard(
  bench: Bench,
  client: Client,
  workload: Workload = {},
  dueAt = performance.now(),
): Promise<CardResult> {
  using cold = await createColdUrl(bench, workload);
  const { status, head, body } = await client.get(buildRenderPath(cold.url, workload.renderOptions));
  const isCard = status === 200 && !/\nlinkcard-error:/i.test(head);
  const isValid = async () => isCard && (workload.kind === 'no-picture' || hasExpectedBarcode(body, cold.photoId));
  return { ms: performance.now() - dueAt, isValid };
}

export async function filterValidCards<T extends CardResult>(cards: T[]): Promise<T[]> {
  const good: T[] = [];
  await runClosedLoop(
    3,
    { count: cards.length },
    async (index) => (await cards[index]!.isValid()) && good.push(cards[index]!),
  );
  return good;
}

/** Makes the sample sites generate the photos of `workload` before the measurement. */
export async function preparePhotos(bench: Bench, workload: Workload = {}): Promise<void> {
  const fetchPhoto = async (id: number) =>
    (await fetch(bench.sites.origin + buildSamplePath('photo', getPageOptions(id, workload)))).arrayBuffer();
  await runClosedLoop(2, { count: 30 }, fetchPhoto);
}

export interface Round {
  validCount: number;
  invalidCount: number;
  seconds: number;
  cpuMs: number;
}

/** Runs a closed loop of CONCURRENCY callers, and validates the responses afterward. */
export async function measureRound(server: Server, limit: Limit, call: () => Promise<CardResult>): Promise<Round> {
  const cards: CardResult[] = [];
  const before = getCpuMs(server.pids);
  const seconds = await runClosedLoop(CONCURRENCY, limit, async () => cards.push(await call()));
  const cpuMs = getCpuMs(server.pids) - before;
  const good = (await filterValidCards(cards)).length;
  if (good === 0) throw new Error(`None of ${cards.length} responses was a ready card with its photo.`);
  return { validCount: good, invalidCount: cards.length - good, seconds, cpuMs };
}

export const measureCold = (bench: Bench, server: Server, limit: Limit, workload?: Workload) =>
  measureRound(server, limit, () => renderColdCard(bench, server.client, workload));

/** Warms up the JIT compiler and the glyph caches. */
export async function warmUp(bench: Bench, { client }: Server, seconds = 2, workload?: Workload): Promise<void> {
  await preparePhotos(bench);
  await runClosedLoop(CONCURRENCY, bench.scaleSeconds(seconds), () => renderColdCard(bench, client, workload));
}

/** Measures `servers` in interleaved rounds and returns the totals of each. */
export async function compareServers(servers: Server[], rounds: number, round: (server: Server) => Promise<Round>) {
  return (await measureInterleaved(servers, rounds, round)).map((measured) => summarizeRounds(...measured));
}

export function summarizeRounds(...rounds: Round[]) {
  const total = (key: keyof Round) => sum(rounds.map((round) => round[key]));
  const [good, bad] = [total('validCount'), total('invalidCount')];
  const [rate, cpuMs] = [good / total('seconds'), total('cpuMs') / good];
  const figures = { 'Cards a second': rate, 'CPU ms a card': cpuMs, Cards: good, 'Not counted': bad };
  return { rate, cpuMs, figures };
}
