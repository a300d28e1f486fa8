const SAMPLE_WEIGHT = 1 / 8;

export interface AdaptiveRateOptions {
  /** The share of each core's time that the tasks may take. */
  coreShare: number;
  /** Each duration is clamped to this range, which bounds the rate. */
  minMs: number;
  maxMs: number;
}

/** A rate that follows the moving average of the tasks' durations, so it falls on slow or busy cores. */
export class AdaptiveRate {
  readonly #options: AdaptiveRateOptions;
  #meanMs: number;

  constructor(options: AdaptiveRateOptions) {
    this.#options = options;
    this.#meanMs = options.minMs;
  }

  recordDuration(durationMs: number): void {
    const { minMs, maxMs } = this.#options;
    this.#meanMs += SAMPLE_WEIGHT * (Math.min(maxMs, Math.max(minMs, durationMs)) - this.#meanMs);
  }

  /** The time between the starts of two tasks. */
  getIntervalMs(coreCount: number): number {
    return this.#meanMs / this.#options.coreShare / coreCount;
  }
}
