// Submits dead or dripping URLs on many hosts, serves those hosts, and records how long their sockets stay open.
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { buildSamplePath, type Hit, startSampleSites } from '#sample-sites';
import { waitUntil } from '../../test/support/wait-until.ts';
import { Client } from '../client.ts';
import { runOpenLoop, samplePeriodically } from '../load.ts';
import { PAGE_TIMEOUT_MS, type StreamOptions, type StreamResult, submitUrl } from './stalled-stream.ts';

/** The product's timeout starts before it connects, and the site's timer after it has read the request. */
const FULL_TIMEOUT_MS = PAGE_TIMEOUT_MS - 500;
/** So many that no host reaches its concurrency limit or opens its circuit breaker. */
const HOST_COUNT = 4000;
/** A URL that has not connected this long after the last submission counts as not connected. */
const CONNECT_GRACE_MS = 1000;

const { productUrl, kind, perSecond, waitsForTimeouts } = workerData as StreamOptions;
const connectedIds = new Set<number>();
const timedOutIds = new Set<number>();
let waitingCount = 0;

function onHit({ id, socket }: Hit): void {
  if (id === undefined) return;
  const start = performance.now();
  connectedIds.add(id);
  waitingCount++;
  socket.once('close', () => {
    waitingCount--;
    if (performance.now() - start >= FULL_TIMEOUT_MS) timedOutIds.add(id);
  });
}

const sites = await startSampleSites({ countIds: false, onHit });
const origins = await Array.fromAsync({ length: HOST_COUNT }, (_, index) => sites.openHost(index));
const client = new Client(productUrl);
const stop = new AbortController();
parentPort!.once('message', () => stop.abort());
let lastId = 0;
const waiting = samplePeriodically(() => waitingCount);
const sent = await runOpenLoop(perSecond, stop, (dueAt) => {
  const id = ++lastId;
  return submitUrl(client, origins[id % HOST_COUNT] + buildSamplePath(kind, { id }), dueAt);
});
waiting[Symbol.dispose]();
if (waitsForTimeouts) await sleep(CONNECT_GRACE_MS);
const startedIds = [...connectedIds];
const countTimedOut = () => startedIds.filter((id) => timedOutIds.has(id)).length;
const haveAllEnded = () => countTimedOut() === startedIds.length;
// The reported counts show any that never end.
if (waitsForTimeouts) await waitUntil('the dead URLs to end', haveAllEnded, 2 * PAGE_TIMEOUT_MS).catch(() => {});
parentPort!.postMessage({
  sent,
  waitingCounts: waiting.values,
  connectedCount: startedIds.length,
  timedOutCount: countTimedOut(),
} satisfies StreamResult);
