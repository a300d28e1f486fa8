import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import sharp from 'sharp';
import { waitUntil } from '../../test/support/wait-until.ts';
import type { Bench, Scenario } from '../bench.ts';
import { buildRenderPath, filterValidCards, renderColdCard, warmUp } from '../cards.ts';
import { measureDuration, measureInterleaved, runClosedLoop, runOpenLoop } from '../load.ts';
import { getCpuMs, getProcessTree, getResidentMb } from '../processes.ts';
import { type Server, startPeer, startProduct } from '../servers.ts';
import { APP_NAMES, type Apps, getArticleTitle, startApps } from '../single-page-apps.ts';
import { median, percentile, sum } from '../statistics.ts';
import { measureHealthyLatencies } from './isolation.ts';

/** The time in which the callers' first requests saturate the browser stage. */
const RAMP_UP_MS = 2000;

/** Loads one page, and resolves to a function that validates the response after the measurement. */
type Call = (server: Server, url: string, id: number) => Promise<() => Promise<boolean> | boolean>;

const requestMetadata: Call = async ({ client }, url, id) => {
  const { body } = await client.post('/v1/cards?wait=30', { url, layout: 'none' });
  const { preview } = JSON.parse(body.toString()) as { preview?: { title: string } };
  return () => preview?.title === getArticleTitle(id);
};

const requestScreenshot: Call = async ({ client }, url) => {
  const { body } = await client.get(buildRenderPath(url, { layout: 'screenshot' }));
  return async () => {
    // Every app shows its photo here. The region is white, or out of bounds, in any other image.
    const region = await sharp(body).extract({ left: 50, top: 250, width: 700, height: 200 }).toBuffer();
    const { channels } = await sharp(region).stats();
    return (await sharp(body).metadata()).width === 1280 && channels.some(({ mean }) => mean < 200);
  };
};

/** Measures one page at a time on each server, in turns. Returns the figures for each app, and for all. */
async function compare(bench: Bench, apps: Apps, servers: Server[], call: Call) {
  const measurePage = async (server: Server, app: string) => {
    const id = bench.getNextId();
    const cpuBefore = getCpuMs(server.pids);
    const [ms, validate] = await measureDuration(() => call(server, apps.getUrl(app, id), id));
    return { app, ms, cpuBefore, isValid: await validate() };
  };
  const measureRound = async (server: Server) => {
    const pages = await Array.fromAsync(APP_NAMES, (app) => measurePage(server, app));
    // A page's teardown continues after its response, so its CPU time runs until the next page starts.
    await sleep(200);
    const cpuAfter = getCpuMs(server.pids);
    return pages.map((page, index) => ({ ...page, cpuMs: (pages[index + 1]?.cpuBefore ?? cpuAfter) - page.cpuBefore }));
  };
  await measureInterleaved(servers, 1, measureRound);
  return (await measureInterleaved(servers, bench.scaleCount(10).count, measureRound)).map((rounds) => {
    const pages = rounds.flat();
    const getMedianMs = (name: string) => median(pages.filter(({ app }) => app === name).map(({ ms }) => ms));
    const cpuMs = sum(pages.map((page) => page.cpuMs)) / pages.length;
    const ms = sum(APP_NAMES.map(getMedianMs)) / APP_NAMES.length;
    const invalidCount = pages.filter(({ isValid }) => !isValid).length;
    const figures = { 'CPU ms a page': cpuMs, 'Latency ms': ms, 'Held-out app, ms': getMedianMs('preact') };
    return { cpuMs, ms, invalidCount, figures: { ...figures, Pages: pages.length, Wrong: invalidCount } };
  });
}

export const browser: Scenario = async (bench, mode) => {
  using apps = await startApps(bench);
  await using product = await startProduct(bench, mode);
  await using puppeteer = await startPeer('puppeteer');
  await using htmlGet = await startPeer('html-get');
  const add = (subject: string, figures: Parameters<Bench['results']['add']>[1]) =>
    bench.results.add({ table: 'browser', subject }, figures);

  const [own, recipe, microlink] = await compare(bench, apps, [product, puppeteer, htmlGet], requestMetadata);
  add('Metadata: linkcard', { ...own!.figures, Wrong: { value: own!.invalidCount, atMost: 0 } });
  add('Metadata: Puppeteer', {
    ...recipe!.figures,
    'CPU, × linkcard': { value: recipe!.cpuMs / own!.cpuMs, atLeast: 2.5 },
    'Latency, × linkcard': { value: recipe!.ms / own!.ms, atLeast: 3 },
  });
  add('Metadata: html-get', {
    ...microlink!.figures,
    'CPU, × linkcard': { value: microlink!.cpuMs / own!.cpuMs, atLeast: 5 },
  });

  const [ownShot, recipeShot] = await compare(bench, apps, [product, puppeteer], requestScreenshot);
  add('Screenshot: linkcard', { ...ownShot!.figures, Wrong: { value: ownShot!.invalidCount, atMost: 0 } });
  add('Screenshot: Puppeteer', {
    ...recipeShot!.figures,
    'CPU, × linkcard': { value: recipeShot!.cpuMs / ownShot!.cpuMs, atLeast: 2 },
  });
};

/** Spreads the pages over the apps and over hosts, so that no per-host limit applies. */
function requestAnyPage(bench: Bench, apps: Apps, server: Server) {
  const id = bench.getNextId();
  return requestMetadata(server, apps.getUrl(APP_NAMES[id % APP_NAMES.length]!, id, `app-${id}.test`), id);
}

export const browserIsolation: Scenario = async (bench, mode) => {
  using apps = await startApps(bench);
  await using product = await startProduct(bench, mode);
  await warmUp(bench, product);
  const measureRound = async (callerCount: number, measureLatencies: () => Promise<number[]>) => {
    let isRunning = true;
    const load = Array.from({ length: callerCount }, async () => {
      while (isRunning) await requestAnyPage(bench, apps, product);
    });
    await sleep(RAMP_UP_MS);
    const latencies = await measureLatencies().finally(() => (isRunning = false));
    await Promise.all(load);
    return latencies;
  };
  const streams = {
    'Healthy URLs, 10 a second': () =>
      measureHealthyLatencies(bench, product.client, undefined, bench.scaleCount(125, 10)),
    'Sites that respond at once, 20 a second': () => measureUndelayedLatencies(bench, product),
  };
  for (const [subject, measureLatencies] of Object.entries(streams)) {
    const rounds = await measureInterleaved([0, 12], 4, (callerCount) => measureRound(callerCount, measureLatencies));
    const [calm, saturated] = rounds.map((latencies) => percentile(latencies.flat(), 0.99));
    bench.results.add(
      { table: 'browser-isolation', subject },
      { 'Calm p99 ms': calm, 'Saturated p99 ms': saturated, '× calm': { value: saturated! / calm!, atMost: 1.25 } },
    );
  }
};

async function measureUndelayedLatencies(bench: Bench, { client }: Server): Promise<number[]> {
  const cards = await runOpenLoop(20, bench.scaleCount(250, 10), (dueAt) => renderColdCard(bench, client, {}, dueAt));
  if ((await filterValidCards(cards)).length < cards.length) throw new Error('A static card was wrong.');
  return cards.map(({ ms }) => ms);
}

/** Resident memory with each shared page counted once. RSS would add Chromium's code again for each live renderer. */
async function readProportionalMb(pids: number[]): Promise<number> {
  const rollups = pids.map((pid) => readFile(`/proc/${pid}/smaps_rollup`, 'latin1').catch(() => ''));
  const kibibytes = (await Promise.all(rollups)).map((rollup) => Number(/^Pss:\s*(\d+)/m.exec(rollup)?.[1] ?? 0));
  return (sum(kibibytes) * 1024) / 1e6;
}

export const browserMemory: Scenario = async (bench, mode) => {
  using apps = await startApps(bench);
  await using product = await startProduct(bench, mode, { LINKCARD_BROWSER_IDLE_SECONDS: '2' });
  const { count } = bench.scaleCount(1000, 20);
  const samples: number[] = [];
  const initialPids = getProcessTree(product.ownPids);
  const seenPids = new Set<number>();
  let invalidCount = 0;
  await runClosedLoop(4, { count }, async () => {
    if (!(await (await requestAnyPage(bench, apps, product))())) invalidCount++;
    const pids = getProcessTree(product.ownPids);
    for (const pid of pids) if (!initialPids.includes(pid)) seenPids.add(pid);
    samples.push(await readProportionalMb(pids));
  });
  const countLeft = () => [...seenPids].filter((pid) => getResidentMb([pid]) > 0).length;
  await waitUntil('Chromium to exit', () => countLeft() === 0, 10_000).catch(() => {});
  const [early, late] = [1, 4].map((fifth) => median(samples.slice((fifth * count) / 5, ((fifth + 1) * count) / 5)));
  bench.results.add(
    { table: 'browser-memory', subject: 'linkcard and its Chromium processes' },
    {
      Pages: count,
      Wrong: { value: invalidCount, atMost: 0 },
      'Second fifth, MB': early,
      'Last fifth, MB': late,
      'Growth, ×': { value: late! / early!, atMost: 1.1 },
      'Processes left': { value: countLeft(), atMost: 0 },
    },
  );
};
