import { isOutage } from './database.ts';

/**
 * Calls `run` with `items`. If that fails, it splits them until those that cause the error fail alone, and passes
 * each of these to `onRejected`. A database outage is thrown.
 */
export async function runBisecting<Item>(
  items: Item[],
  run: (items: Item[]) => Promise<unknown>,
  onRejected: (item: Item, error: unknown) => unknown,
): Promise<void> {
  try {
    await run(items);
  } catch (error) {
    if (isOutage(error) || items.length === 0) throw error;
    if (items.length === 1) return void (await onRejected(items[0]!, error));
    await runBisecting(items.slice(0, items.length >> 1), run, onRejected);
    await runBisecting(items.slice(items.length >> 1), run, onRejected);
  }
}
