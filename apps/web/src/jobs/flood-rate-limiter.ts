import { TokenBucket } from '#async';

const MIN_PER_SECOND = 20;
/** Dead links saturate the CPU only once their timeouts begin, so a flood must not start at any rate that it can. */
const INITIAL_PER_SECOND_AND_CORE = 275;
const DECREASE_INTERVAL_MS = 250;
const DECREASE_FACTOR = 0.9;
const INCREASE_PER_SECOND = 25;
/** Unused starts accumulate for about one poll of the dispatcher. */
const MAX_CREDIT_MS = 100;

/**
 * Limits the rate at which the unawaited jobs of a flood start, by additive increase and multiplicative decrease.
 * Only pausing them while the CPU is saturated would start them in bursts, which saturate it again.
 */
export class FloodRateLimiter {
  private readonly initialPerSecond: number;
  private perSecond: number;
  private readonly starts = new TokenBucket();
  private updatedAt = -Infinity;
  private decreasedAt = -Infinity;

  constructor(coreCount: number) {
    this.perSecond = this.initialPerSecond = INITIAL_PER_SECOND_AND_CORE * coreCount;
  }

  /** The number of jobs that may start at `now`. */
  getAllowance(now: number, isSaturated: boolean): number {
    const seconds = (now - this.updatedAt) / 1000;
    this.updatedAt = now;
    if (!isSaturated) this.increase(seconds);
    else if (now - this.decreasedAt >= DECREASE_INTERVAL_MS) this.decrease(now);
    const perMs = this.perSecond / 1000;
    this.starts.refill(now, perMs, isSaturated ? 0 : perMs * MAX_CREDIT_MS);
    return Math.max(0, Math.floor(this.starts.balance));
  }

  recordStarts(jobCount: number): void {
    this.starts.take(jobCount);
  }

  /** Beyond the initial rate, only time in which the rate was used up counts. */
  private increase(seconds: number): void {
    const usedSeconds = this.starts.balance < 1 ? Math.min(seconds, MAX_CREDIT_MS / 1000) : 0;
    const recoveredPerSecond = Math.min(this.initialPerSecond, this.perSecond + INCREASE_PER_SECOND * seconds);
    this.perSecond = Math.max(recoveredPerSecond, this.perSecond + INCREASE_PER_SECOND * usedSeconds);
  }

  private decrease(now: number): void {
    this.decreasedAt = now;
    this.perSecond = Math.max(MIN_PER_SECOND, DECREASE_FACTOR * this.perSecond);
  }
}
