/** A semaphore permit. `whenGranted()` resolves after `grant()`. */
export class Permit {
  granted = false;
  onGranted: (() => void) | undefined;

  grant(): void {
    this.granted = true;
    this.onGranted?.();
  }

  whenGranted(): Promise<void> {
    return this.granted ? Promise.resolve() : new Promise((resolve) => (this.onGranted = resolve));
  }
}

/** A Set keeps insertion order, so it serves as a FIFO queue with constant-time removal. */
export function getFirst<T>(queue: ReadonlySet<T>): T | undefined {
  return queue.size > 0 ? queue.values().next().value : undefined;
}
