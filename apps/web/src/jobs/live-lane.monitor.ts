import { Injectable, type OnModuleInit } from '@nestjs/common';
import type { Status } from '#contracts';
import { Broker } from '#messaging';
import { getEventLoopDelayMs } from '#telemetry';
import { WebSettings } from '../settings.ts';
import { PeriodicTasks } from '../timing/periodic-tasks.ts';
import { estimateWaitMs, type LaneSample, MIN_DEPTH, shouldShed } from './load-shedding.ts';

const SAMPLE_MS = 250;
const MAX_SAMPLES = 12;
/** Messages that stay queued for this long are a backlog. */
const BACKLOG_MS = 1000;
const QUEUES = ['fetch.live', 'render.live', 'result', 'fetch.bulk', 'render.bulk'] as const;
const LOAD_DECAY_FACTOR = 0.9;
/** How long the live lane counts as active after it published a job. */
const ACTIVE_MS = 2000;
/** A card waits for an event loop about ten times, so a longer average delay shows in its latency. */
const MAX_EVENT_LOOP_DELAY_MS = 5;
/** The delay rises only near saturation, which is too late for dead links: their timeouts cost CPU 8 s later. */
const MAX_EVENT_LOOP_UTILIZATION = 0.6;

/** Samples the queues for their consumer counts, and decides whether the live lane can admit a request. */
@Injectable()
export class LiveLaneMonitor implements OnModuleInit {
  /** Null while the broker is disconnected. */
  workers: Status['workers'] = null;
  private samples: LaneSample[] = [];
  private hasFetchBacklog = false;
  private eventLoopTimes = performance.eventLoopUtilization();
  private isEventLoopBusy = false;
  private renderDepth = 0;
  private published = 0;
  private results = 0;
  /** Each caller's count of cold requests, with exponential decay. */
  private readonly loads = new Map<string, number>();
  private totalLoad = 0;
  private publishedAt = -Infinity;
  private drainedAt = 0;
  private impairedAt = performance.now();

  constructor(
    private readonly settings: WebSettings,
    private readonly broker: Broker,
    private readonly periodicTasks: PeriodicTasks,
  ) {}

  onModuleInit(): void {
    this.periodicTasks.schedule(SAMPLE_MS, 'sample the queues', () => this.sample());
  }

  /** True if, for the last `durationMs`, every queue had a consumer and no backlog. */
  wasHealthyFor(durationMs: number): boolean {
    return performance.now() - this.impairedAt >= durationMs;
  }

  /** While this is true, bulk work yields the CPU. */
  get isActive(): boolean {
    return performance.now() - this.publishedAt < ACTIVE_MS;
  }

  /** True if web or the fetchers are short of CPU time. A backlog of renders is shed instead. */
  checkSaturation(): boolean {
    const isWebBusy = this.isEventLoopBusy || getEventLoopDelayMs() > MAX_EVENT_LOOP_DELAY_MS;
    return (isWebBusy || this.hasFetchBacklog) && this.renderDepth < MIN_DEPTH;
  }

  countPublished(): void {
    this.publishedAt = performance.now();
    this.published += this.workers?.web || 1;
  }

  countResult(): void {
    this.results += this.workers?.web || 1;
  }

  /** Counts a request of `callerKey`, and returns whether it is admitted. */
  tryAdmit(callerKey: string): boolean {
    const load = (this.loads.get(callerKey) ?? 0) + 1;
    this.loads.set(callerKey, load);
    this.totalLoad++;
    const waitMs = estimateWaitMs(this.samples, this.published);
    // Rounded down, so that rounding errors never put a single caller below the mean.
    return !shouldShed(waitMs, this.settings.liveWaitMs, load, Math.floor(this.totalLoad / this.loads.size));
  }

  private async sample(): Promise<void> {
    this.decayLoads();
    this.sampleEventLoop();
    // The browser is optional, so its queue is only counted and has no part in the lane's health.
    const [browse, ...queues] = await Promise.all(
      (['browse.live', ...QUEUES] as const).map((queue) => this.broker.inspect(queue)),
    );
    const now = performance.now();
    if (queues.every((queue) => queue?.ready === 0)) this.drainedAt = now;
    if (now - this.drainedAt > BACKLOG_MS || queues.some((queue) => !queue?.consumers)) this.impairedAt = now;

    const [fetch, render, result] = queues;
    this.hasFetchBacklog = Boolean(fetch?.ready && fetch.consumers);
    this.renderDepth = render?.ready ?? 0;
    const isConnected = fetch && render && result;
    this.workers = isConnected
      ? { web: result.consumers, fetcher: fetch.consumers, browser: browse?.consumers ?? 0, renderer: render.consumers }
      : null;
    // Missing workers are an outage and not an overload, so requests are still accepted.
    if (!isConnected || fetch.consumers === 0 || render.consumers === 0) {
      this.samples = [];
      return;
    }
    const { published, results } = this;
    const sample = { atMs: now, depth: fetch.ready + render.ready, published, results };
    this.samples = [...this.samples.slice(1 - MAX_SAMPLES), sample];
  }

  private sampleEventLoop(): void {
    const { utilization } = performance.eventLoopUtilization(this.eventLoopTimes);
    this.eventLoopTimes = performance.eventLoopUtilization();
    this.isEventLoopBusy = utilization > MAX_EVENT_LOOP_UTILIZATION;
  }

  private decayLoads(): void {
    this.totalLoad = 0;
    for (const [callerKey, load] of this.loads) {
      const decayed = load * LOAD_DECAY_FACTOR;
      if (decayed < 0.2) this.loads.delete(callerKey);
      else {
        this.loads.set(callerKey, decayed);
        this.totalLoad += decayed;
      }
    }
  }
}
