import { Injectable } from '@nestjs/common';
import { AdaptiveRate, TokenBucket } from '#async';
import type { Lane } from '#contracts';

/** Rendering is less than half of a card's CPU time. This gives 1.25 to 12.5 jobs a second for each core. */
const RENDER_RATE = { coreShare: 0.125, minMs: 10, maxMs: 100 };
/** Live cards count against that rate too, up to this many for each bulk job, so that a batch never stops. */
const MAX_LIVE_CARDS_PER_JOB = 2;
/** Unused time accumulates for one job and one poll of the dispatcher, so that it causes no burst. */
const MAX_CREDIT_MS = 100;

/** Limits the rate at which bulk jobs are dispatched beside live cards. */
@Injectable()
export class BulkRateLimiter {
  private readonly rate = new AdaptiveRate(RENDER_RATE);
  private readonly unusedMs = new TokenBucket();
  /** Since the last start. */
  private liveCardCount = 0;

  recordRender(lane: Lane, renderMs: number): void {
    if (lane === 'live') this.liveCardCount++;
    else this.rate.recordDuration(renderMs);
  }

  /** The number of jobs that may start at `now`. */
  getAllowance(coreCount: number, now: number): number {
    const intervalMs = this.rate.getIntervalMs(coreCount);
    this.unusedMs.refill(now, 1, intervalMs + MAX_CREDIT_MS);
    return Math.max(0, Math.floor(this.unusedMs.balance / intervalMs));
  }

  recordStarts(coreCount: number, jobCount: number): void {
    if (jobCount === 0) return;
    const chargedCount = jobCount + Math.min(this.liveCardCount, MAX_LIVE_CARDS_PER_JOB * jobCount);
    this.unusedMs.take(chargedCount * this.rate.getIntervalMs(coreCount));
    this.liveCardCount = 0;
  }
}
