/** Runs `task` on the items in order, `concurrency` at a time. It rejects only after every started task has ended. */
export async function runConcurrently<T>(
  items: readonly T[],
  concurrency: number,
  task: (item: T) => Promise<void>,
): Promise<void> {
  const queue = items.values();
  const runWorker = async () => {
    for (const item of queue) await task(item);
  };
  const results = await Promise.allSettled(Array.from({ length: concurrency }, runWorker));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}
