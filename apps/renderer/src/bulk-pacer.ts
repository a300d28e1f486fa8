import { AdaptiveRate } from '#async';
import { BULK_PACING_MS } from '#contracts';

/** `maxMs` keeps the rate high enough for the queue to drain within the jobs' leases. */
const RENDER_RATE = { coreShare: 0.09, minMs: 6, maxMs: 30 };

/** Spaces out the bulk jobs that were already queued when live cards arrived, so that they do not take every core. */
export class BulkPacer {
  private readonly rate = new AdaptiveRate(RENDER_RATE);
  private liveJobAt = -Infinity;
  private nextStartAt = -Infinity;

  constructor(private readonly coreCount: number) {}

  recordBulkRender(renderMs: number): void {
    this.rate.recordDuration(renderMs);
  }

  recordLiveJob(now: number): void {
    this.liveJobAt = now;
  }

  /** Reserves a start time for one bulk job, and returns the delay until then. */
  reserveDelayMs(now: number): number {
    if (now - this.liveJobAt >= BULK_PACING_MS) return 0;
    const startAt = Math.max(now, this.nextStartAt);
    this.nextStartAt = startAt + this.rate.getIntervalMs(this.coreCount);
    return startAt - now;
  }
}
