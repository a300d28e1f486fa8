/** A sample of the live queue. The counts are cumulative, and scaled to all web replicas. */
export interface LaneSample {
  atMs: number;
  depth: number;
  published: number;
  results: number;
}

/** A smaller or shorter backlog is a burst, and does not measure capacity. */
export const MIN_DEPTH = 32;
const MIN_SPAN_MS = 1000;

/** Estimates the wait of a job published now, from the queue's drain rate while it had a backlog. */
export function estimateWaitMs(samples: readonly LaneSample[], publishedNow: number): number {
  const last = samples.at(-1);
  const first = samples[samples.findLastIndex(({ depth }) => depth === 0) + 1];
  if (!first || !last || last.depth < MIN_DEPTH || last.atMs - first.atMs < MIN_SPAN_MS) return 0;

  // Results lag for dead links, and this replica may publish less than its share, so the higher rate is used.
  const taken = first.depth + (last.published - first.published) - last.depth;
  const drained = Math.max(taken, last.results - first.results);
  const depthNow = last.depth + publishedNow - last.published;
  return drained <= 0 ? Infinity : (depthNow * (last.atMs - first.atMs)) / drained;
}

/** Above `limitMs`, callers with at least the mean load are rejected. Above twice that, all are. */
export function shouldShed(waitMs: number, limitMs: number, load: number, meanLoad: number): boolean {
  return waitMs > limitMs && (load >= meanLoad || waitMs > 2 * limitMs);
}
