import { runBisecting } from '../database/run-bisecting.ts';

interface Entry<Item, Output> {
  item: Item;
  resolve(output: Output): void;
  reject(error: unknown): void;
}

/**
 * Runs one batch at a time, made of the items that arrived during the previous one.
 * A single item is not delayed, and under load many share a query and a commit.
 */
export class Batcher<Item, Output> {
  private readonly queue: Entry<Item, Output>[] = [];
  private running = false;
  /** The earliest deadline of the queued items. */
  private dueAt = Infinity;
  private startedAt = -Infinity;
  private timer: NodeJS.Timeout | undefined;

  /**
   * @param run returns one output for each item, in order
   * @param spacingMs the minimum time between the starts of two batches, unless the second is full
   */
  constructor(
    private readonly maxSize: number,
    private readonly run: (items: Item[]) => Promise<Output[]>,
    private readonly spacingMs = 0,
  ) {}

  /** @param maxDelayMs how long the item may wait for others to share its batch */
  add(item: Item, maxDelayMs = this.startedAt + this.spacingMs - performance.now()): Promise<Output> {
    const output = new Promise<Output>((resolve, reject) => this.queue.push({ item, resolve, reject }));
    const dueAt = maxDelayMs < 1 || this.queue.length >= this.maxSize ? 0 : performance.now() + maxDelayMs;
    if (dueAt < this.dueAt) {
      this.dueAt = dueAt;
      this.schedule();
    }
    return output;
  }

  private schedule(): void {
    if (this.running || this.dueAt === Infinity) return;
    clearTimeout(this.timer);
    const remainingMs = this.dueAt - performance.now();
    if (remainingMs >= 1) {
      this.timer = setTimeout(() => void this.runNext(), remainingMs);
    } else {
      this.running = true;
      setImmediate(() => void this.runNext());
    }
  }

  private async runNext(): Promise<void> {
    this.running = true;
    this.startedAt = performance.now();
    const batch = this.queue.splice(0, this.maxSize);
    this.dueAt = this.queue.length > 0 ? 0 : Infinity;
    try {
      await runBisecting(
        batch,
        (entries) => this.runBatch(entries),
        (entry, error) => entry.reject(error),
      );
    } catch (error) {
      // The queued items would each wait for the same timeout.
      for (const entry of [...batch, ...this.queue.splice(0)]) entry.reject(error);
      this.dueAt = Infinity;
    }
    this.running = false;
    this.schedule();
  }

  private async runBatch(batch: Entry<Item, Output>[]): Promise<void> {
    const outputs = await this.run(batch.map(({ item }) => item));
    batch.forEach((entry, index) => entry.resolve(outputs[index]!));
  }
}
