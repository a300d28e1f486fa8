/** The rejection of `race` on timeout. One shared instance, because capturing a stack for each timeout is costly. */
export const DEADLINE_EXCEEDED = new Error('The deadline was exceeded.');

const MIN_TIMER_LAG_MS = 50;
/** Long timeouts end on this grid. Those of many dead hosts then share one wake-up, one message and one commit. */
const GRID_MS = 50;
const MIN_ALIGNED_MS = 40 * GRID_MS;

/** A timeout that elapses only between `resume` and `pause`, which nest. `abort` ends it early. */
export class Deadline {
  reason: Error | undefined;
  #remainingMs: number;
  #resumeCount = 0;
  #since = 0;
  #extended = false;
  #timer: NodeJS.Timeout | undefined;
  readonly #listeners = new Set<(reason: Error) => void>();

  constructor(ms: number) {
    this.#remainingMs = ms;
  }

  resume(): void {
    if (++this.#resumeCount === 1) this.#start();
  }

  pause(): void {
    if (--this.#resumeCount === 0) this.#stop();
  }

  /** Caps the remaining time at `ms`. Returns a function that restores the difference. */
  shorten(ms: number): () => void {
    let withheldMs = 0;
    this.#adjust((remainingMs) => remainingMs - (withheldMs = Math.max(0, remainingMs - ms)));
    return () => this.#adjust((remainingMs) => remainingMs + withheldMs);
  }

  abort(reason: Error = DEADLINE_EXCEEDED): void {
    if (this.reason) return;
    this.reason = reason;
    clearTimeout(this.#timer);
    for (const reject of this.#listeners) reject(reason);
  }

  /** Settles as `promise` does, or rejects with `reason`. Does not cancel `promise`. */
  race<T>(promise: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.reason) reject(this.reason);
      this.#listeners.add(reject);
      const removeListener = () => this.#listeners.delete(reject);
      promise.then(resolve, reject);
      promise.then(removeListener, removeListener);
    });
  }

  #adjust(change: (remainingMs: number) => number): void {
    if (this.#resumeCount > 0) this.#stop();
    this.#remainingMs = change(this.#remainingMs);
    if (this.#resumeCount > 0) this.#start();
  }

  #start(): void {
    this.#since = performance.now();
    if (this.reason || this.#remainingMs === Infinity) return;
    const slackMs = this.#remainingMs < MIN_ALIGNED_MS ? 0 : GRID_MS - ((this.#since + this.#remainingMs) % GRID_MS);
    this.#timer = setTimeout(() => this.#expire(), Math.max(1, Math.ceil(this.#remainingMs + slackMs)));
  }

  #stop(): void {
    clearTimeout(this.#timer);
    this.#remainingMs -= performance.now() - this.#since;
  }

  /** A late timer means that the event loop was blocked and a response may be unread, so the lag is added once. */
  #expire(): void {
    const lagMs = performance.now() - this.#since - this.#remainingMs;
    if (this.#extended || lagMs < MIN_TIMER_LAG_MS) return this.abort();
    this.#extended = true;
    this.#adjust(() => lagMs);
  }
}
