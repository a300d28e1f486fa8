import { Injectable, type OnModuleInit } from '@nestjs/common';
import { type Lane, LANES, type Status } from '#contracts';
import { observeGauge } from '#telemetry';
import { PeriodicTasks } from '../timing/periodic-tasks.ts';
import { FloodRateLimiter } from './flood-rate-limiter.ts';
import { LiveLaneMonitor } from './live-lane.monitor.ts';
import { type JobCount, type JobGroup, JobRepository } from './job.repository.ts';

const STATES = ['due', 'throttled', 'gave_way', 'scheduled', 'leased'] as const;
const LEASES_PER_HOST_AND_FETCHER = 64;
/** These jobs go straight to the render queue, and fetchers start no bulk job while that is full. */
const LEASES_WITHOUT_URL_PER_RENDERER = 32;
/** Working links end too soon to accumulate in such numbers. */
const FLOOD_JOB_COUNT = { lowPriority: 250, rateLimited: 1000 };
const COUNT_MS = 500;
/** Older counts are not reported, so that nothing scales on them. */
const STALE_MS = 10_000;

/** A `low` job is committed and fetched apart from the others. A `postponed` one also waits in the store, to leave the CPU to others. */
export type Priority = 'normal' | 'low' | 'postponed';

/** The unfinished cards of the whole store, counted twice a second. */
@Injectable()
export class BacklogService implements OnModuleInit {
  private counts: JobCount[] = [];
  private countedAt = -Infinity;
  /** Accepted by this replica since the last count. */
  private readonly added = { live: new Map<string, number>(), bulk: new Map<string, number>() };

  constructor(
    private readonly jobs: JobRepository,
    private readonly liveLane: LiveLaneMonitor,
    private readonly floodRate: FloodRateLimiter,
    private readonly periodicTasks: PeriodicTasks,
  ) {}

  onModuleInit(): void {
    this.periodicTasks.schedule(COUNT_MS, 'count the backlog', () => this.count());
    observeGauge('linkcard_backlog', (report) => {
      if (performance.now() - this.countedAt > STALE_MS) return;
      for (const state of STATES)
        report(
          this.sum((row) => row.state === state),
          { state },
        );
    });
  }

  get total(): number {
    return this.sum(() => true);
  }

  countByState(): Status['jobs'] {
    const leased = this.sum(({ state }) => state === 'leased');
    const scheduled = this.sum(({ state }) => state === 'scheduled');
    return { leased, due: this.total - leased - scheduled, scheduled };
  }

  getCount(client: string): number {
    const { live, bulk } = this.added;
    return this.sum((row) => row.client === client) + (live.get(client) ?? 0) + (bulk.get(client) ?? 0);
  }

  /** The client's jobs that are leased, or due in the live lane. */
  getLiveCount(client: string): number {
    const isLive = (row: JobCount) => row.client === client && (row.state === 'leased' || row.lane === 'live');
    return this.sum(isLive) + (this.added.live.get(client) ?? 0);
  }

  isFlooding(client: string): boolean {
    return this.getLiveCount(client) >= FLOOD_JOB_COUNT.lowPriority;
  }

  isRateLimited(client: string): boolean {
    return this.getLiveCount(client) >= FLOOD_JOB_COUNT.rateLimited;
  }

  /** The number of flood jobs that may start now. */
  getFloodAllowance(): number {
    return this.floodRate.getAllowance(performance.now(), this.liveLane.checkSaturation());
  }

  recordFloodStarts(jobCount: number): void {
    this.floodRate.recordStarts(jobCount);
  }

  /** The priority of a new live job of `client` that nobody awaits. It may count against the flood's rate. */
  assignPriority(client: string): Priority {
    if (!this.isFlooding(client)) return 'normal';
    if (!this.isRateLimited(client)) return 'low';
    if (this.getFloodAllowance() === 0) return 'postponed';
    this.recordFloodStarts(1);
    return 'low';
  }

  add(client: string, lane: Lane, cardCount = 1): void {
    this.added[lane].set(client, (this.added[lane].get(client) ?? 0) + cardCount);
  }

  getGroupsWithDueJobs(): JobGroup[] {
    return this.counts.flatMap(({ client, lane }) => (lane ? { client, lane } : []));
  }

  /** The hosts that have reached their limit of leased jobs. */
  findBusyHosts(): Promise<string[]> {
    const { workers } = this.liveLane;
    return this.jobs.findHostsWithLeases(
      LEASES_PER_HOST_AND_FETCHER * (workers?.fetcher || 1),
      LEASES_WITHOUT_URL_PER_RENDERER * (workers?.renderer || 1),
    );
  }

  private sum(matches: (row: JobCount) => boolean): number {
    return this.counts.reduce((total, row) => total + (matches(row) ? row.count : 0), 0);
  }

  private async count(): Promise<void> {
    const busyHosts = this.getGroupsWithDueJobs().length > 0 ? await this.findBusyHosts() : [];
    const nowCounted = LANES.flatMap((lane) =>
      [...this.added[lane]].map(([client, count]) => ({ client, lane, count })),
    );
    this.counts = await this.jobs.countByState(busyHosts);
    this.countedAt = performance.now();
    for (const { client, lane, count } of nowCounted) this.add(client, lane, -count);
  }
}
