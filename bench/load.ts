import { setTimeout as sleep } from 'node:timers/promises';

export type Limit = { seconds: number } | { count: number };

/** Runs `concurrency` sequential loops of `call`. Returns the elapsed seconds. */
export async function runClosedLoop(concurrency: number, limit: Limit, call: (index: number) => Promise<unknown>) {
  const start = performance.now();
  let started = 0;
  const shouldContinue = () =>
    'count' in limit ? started < limit.count : performance.now() - start < limit.seconds * 1000;
  const caller = async () => {
    while (shouldContinue()) await call(started++);
  };
  await Promise.all(Array.from({ length: concurrency }, caller));
  return (performance.now() - start) / 1000;
}

/**
 * Starts calls on a fixed schedule, independent of pending ones. Measuring from `dueAt` avoids coordinated
 * omission when the generator is late. Resolves when all calls have settled.
 */
export async function runOpenLoop<T>(
  perSecond: number,
  limit: { count: number } | { signal: AbortSignal },
  call: (dueAt: number) => Promise<T>,
): Promise<T[]> {
  const start = performance.now();
  const calls: Promise<T>[] = [];
  while ('count' in limit ? calls.length < limit.count : !limit.signal.aborted) {
    const dueAt = start + (calls.length * 1000) / perSecond;
    const early = dueAt - performance.now();
    if (early > 0) await sleep(Math.ceil(early));
    else calls.push(ignoreUnhandledRejection(call(dueAt)));
  }
  return Promise.all(calls);
}

/**
 * Measures the subjects in alternating order, so that drift in machine speed affects all of them equally.
 * Returns each subject's rounds.
 */
export async function measureInterleaved<Subject, Round>(
  subjects: Subject[],
  rounds: number,
  measure: (subject: Subject) => Promise<Round>,
): Promise<Round[][]> {
  const measured = subjects.map((subject) => ({ subject, rounds: [] as Round[] }));
  for (let round = 0; round < rounds; round++) {
    for (const entry of round % 2 ? measured.toReversed() : measured) entry.rounds.push(await measure(entry.subject));
  }
  return measured.map((entry) => entry.rounds);
}

/** For a promise that can reject before it is awaited. */
export function ignoreUnhandledRejection<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

export async function measureDuration<T>(work: () => Promise<T>): Promise<[ms: number, result: T]> {
  const start = performance.now();
  const result = await work();
  return [performance.now() - start, result];
}

/** Calls `read` every 500 ms until disposal. */
export function samplePeriodically<T>(read: () => T) {
  const values = [read()];
  const timer = setInterval(() => values.push(read()), 500);
  return { values, [Symbol.dispose]: () => clearInterval(timer) };
}
