import type { Bench } from './bench.ts';
import { runClosedLoop, measureInterleaved } from './load.ts';
import { getCpuMs } from './processes.ts';
import type { Server } from './servers.ts';
import { sum } from './statistics.ts';

const READERS = 32;

export type ReadTarget = [server: Server, path: () => string, postBody?: object];

async function readFor(limit: { seconds: number }, [{ client, pids }, path, postBody]: ReadTarget) {
  let reads = 0;
  const before = getCpuMs(pids);
  const seconds = await runClosedLoop(READERS, limit, async () => {
    const { status } = await (postBody ? client.post(path(), postBody) : client.getAndDiscard(path()));
    if (status !== 200) throw new Error(`${path()} responded with ${status}.`);
    reads++;
  });
  return { reads, seconds, cpuMs: getCpuMs(pids) - before };
}

/** Measures each target's requests per second in interleaved rounds. The first round is a warm-up. */
export async function measureReads(bench: Bench, ...targets: ReadTarget[]) {
  const measured = await measureInterleaved(targets, 5, (target) => readFor(bench.scaleSeconds(0.5), target));
  return measured.map(([, ...rounds]) => {
    const total = (key: 'reads' | 'seconds' | 'cpuMs') => sum(rounds.map((round) => round[key]));
    const reads = total('reads');
    return { 'A second': reads / total('seconds'), 'CPU µs each': (1000 * total('cpuMs')) / reads, Requests: reads };
  });
}
