import { availableParallelism } from 'node:os';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Broker } from '#messaging';
import { log } from '#telemetry';
import type { PageState } from '../card-store/page-set.ts';
import { runBisecting } from '../database/run-bisecting.ts';
import type { CardRow } from '../database/tables.ts';
import { WebSettings } from '../settings.ts';
import { PeriodicTasks } from '../timing/periodic-tasks.ts';
import { BacklogService } from './backlog.service.ts';
import { BulkRateLimiter } from './bulk-rate-limiter.ts';
import { JobPublisher } from './job-publisher.ts';
import type { JobContext } from './job-state.ts';
import { type JobGroup, JobRepository } from './job.repository.ts';
import { JobsService } from './jobs.service.ts';
import { LiveLaneMonitor } from './live-lane.monitor.ts';
import { failCard, leaseDueJob, wakeJob } from './page-state.ts';

/** The target depth of the bulk queue. It is low, so that a new client's jobs start soon. */
const QUEUE_DEPTH = 64;
const WAKE_LIMIT = 128;
const IDLE_MS = 100;
const UNSTORABLE_ERROR = { code: 'internal_error', message: "This card's job could not be stored." } as const;

type Transition = (state: PageState, card: CardRow, context: JobContext) => PageState;

/** Moves due jobs from the store to the bulk queue, round-robin by client and lane. */
@Injectable()
export class BulkDispatcher implements OnModuleInit {
  /** The groups that may have due jobs, in the order in which they are served. */
  private readonly groups = new Map<string, JobGroup>();
  private readonly ownCoreCount = availableParallelism();

  constructor(
    private readonly settings: WebSettings,
    private readonly broker: Broker,
    private readonly repository: JobRepository,
    private readonly jobs: JobsService,
    private readonly backlog: BacklogService,
    private readonly publisher: JobPublisher,
    private readonly liveLane: LiveLaneMonitor,
    private readonly rateLimiter: BulkRateLimiter,
    private readonly periodicTasks: PeriodicTasks,
  ) {}

  async onModuleInit(): Promise<void> {
    // In-memory queues were lost with the previous process. On PostgreSQL, the leases may be another process's.
    // A full disk must not prevent the start: the leases then expire by themselves.
    if (!this.broker.durable && !this.settings.postgres) await this.repository.expireAllLeases().catch(() => {});
    const task = this.periodicTasks.schedule(IDLE_MS, 'dispatch due jobs', () => this.dispatch());
    this.jobs.on('due', (card) => {
      this.addGroup(card);
      if (!this.isPaced(card)) task.wake();
    });
  }

  private async dispatch(): Promise<boolean> {
    const overdueIds = await this.repository.findOverdue(WAKE_LIMIT);
    const isExpiryCounted = this.liveLane.wasHealthyFor(this.settings.leaseMs);
    await this.transitionAll(overdueIds, (state, card, context) => wakeJob(state, card, isExpiryCounted, context));
    for (const group of this.backlog.getGroupsWithDueJobs()) this.addGroup(group);
    return (this.groups.size > 0 && (await this.fillQueue())) || overdueIds.length === WAKE_LIMIT;
  }

  private async fillQueue(): Promise<boolean> {
    const queue = await this.broker.inspect('fetch.bulk');
    if (!queue || queue.consumers === 0 || queue.ready > QUEUE_DEPTH / 2) return false;
    const ids = await this.selectRoundRobin(QUEUE_DEPTH - queue.ready);
    await this.transitionAll(ids, leaseDueJob);
    await this.publisher.flush();
    return ids.length > 0;
  }

  private async selectRoundRobin(limit: number): Promise<string[]> {
    let busyHosts: string[] | undefined;
    // Without a renderer, a fetched page would be discarded whenever its lease expires.
    const isDataOnly = this.liveLane.workers?.renderer === 0;
    const share = Math.ceil(limit / this.groups.size);
    // Web cannot see the workers' cores. It counts its own, or one for each renderer.
    const coreCount = Math.max(this.ownCoreCount, this.liveLane.workers?.renderer ?? 0);
    const ids: string[] = [];
    for (const [key, group] of [...this.groups]) {
      if (ids.length >= limit) break;
      const isPaced = this.isPaced(group);
      const pacedCount = isPaced ? this.rateLimiter.getAllowance(coreCount, performance.now()) : share;
      // A flood gets the bulk rate too, so that its postponed jobs never stop.
      const floodCount = isPaced && group.lane === 'live' ? this.backlog.getFloodAllowance() : 0;
      const groupLimit = Math.min(share, pacedCount + floodCount);
      if (groupLimit === 0) continue;
      this.groups.delete(key);
      busyHosts ??= await this.backlog.findBusyHosts();
      const dueIds = await this.repository.findDue(group, groupLimit, busyHosts, isDataOnly);
      if (dueIds.length === groupLimit) this.addGroup(group);
      const floodStartCount = Math.min(floodCount, dueIds.length);
      this.backlog.recordFloodStarts(floodStartCount);
      if (isPaced) this.rateLimiter.recordStarts(coreCount, dueIds.length - floodStartCount);
      ids.push(...dueIds);
    }
    return ids;
  }

  /** Except in a flood, a job of the live lane is here for a retry, and its caller may be waiting. */
  private isPaced({ client, lane }: JobGroup): boolean {
    return lane === 'bulk' ? this.liveLane.isActive : this.backlog.isRateLimited(client);
  }

  private addGroup({ client, lane }: JobGroup): void {
    this.groups.set(`${lane} ${client}`, { client, lane });
  }

  /** A card whose new row the database rejects is failed, so that it does not block the others. */
  private async transitionAll(cardIds: string[], transition: Transition): Promise<void> {
    if (cardIds.length === 0) return;
    await runBisecting(
      cardIds,
      (ids) => this.commit(ids, transition),
      (cardId, err) => {
        log.error({ err, cardId }, 'a job could not be stored');
        return this.commit([cardId], (state, card, context) => failCard(state, card, UNSTORABLE_ERROR, context));
      },
    );
  }

  private commit(cardIds: string[], transition: Transition): Promise<void> {
    return this.jobs.transition(
      { cardIds },
      (pages, context) => {
        for (const id of cardIds) pages.updateCard(id, (state, card) => transition(state, card, context));
      },
      { lane: 'bulk', isUnawaited: true },
    );
  }
}
