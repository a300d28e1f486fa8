import { setTimeout as sleep } from 'node:timers/promises';
import { decode, encode } from '@msgpack/msgpack';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { type JobLease, type MessageOf, QUEUES, type Result } from '#contracts';
import { Broker, PublishRejectedError } from '#messaging';
import { getActiveTraceparent } from '#telemetry';
import { Database } from '../database/database.ts';
import { createId } from '../database/random-id.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { type PeriodicTask, PeriodicTasks } from '../timing/periodic-tasks.ts';
import { LiveLaneMonitor } from './live-lane.monitor.ts';

type LiveQueue = 'fetch.live' | 'render.live';
export type FinalResult = Extract<Result, { kind: 'ready' | 'failed' }>;

const TIMEOUT_MS = 45_000;
const POLL_INTERVAL_MS = 50;
const CLEANUP_INTERVAL_MS = 60_000;
const RETRY_AFTER_SECONDS = 5;

/**
 * Runs jobs that belong to no card, and returns their results to the caller. They are neither stored nor retried.
 * Any replica may consume a result, so one that another replica waits for is handed over through the database.
 */
@Injectable()
export class TransientJobsService implements OnModuleInit {
  private readonly waiters = new Map<string, (result: Result) => void>();
  private pollTask: PeriodicTask | undefined;

  constructor(
    private readonly database: Database,
    private readonly broker: Broker,
    private readonly liveLane: LiveLaneMonitor,
    private readonly periodicTasks: PeriodicTasks,
  ) {}

  onModuleInit(): void {
    if (!this.broker.durable) return;
    this.pollTask = this.periodicTasks.schedule(CLEANUP_INTERVAL_MS, 'collect transient results', () => this.collect());
  }

  async run<Q extends LiveQueue>(queue: Q, createJob: (lease: JobLease) => MessageOf<Q>): Promise<FinalResult> {
    const { app } = QUEUES[queue];
    if (this.liveLane.workers?.[app] === 0) {
      throw new ProblemException('not_ready', `No ${app} is running.`, RETRY_AFTER_SECONDS);
    }
    const lease = this.createLease();
    const { promise, resolve } = Promise.withResolvers<Result | void>();
    const timer = setTimeout(resolve, TIMEOUT_MS).unref();
    this.waiters.set(lease.cardId, resolve);
    this.pollTask?.wake();
    try {
      this.liveLane.countPublished();
      await this.broker.publish(queue, createJob(lease), TIMEOUT_MS);
      const result = await promise;
      if (result?.kind === 'ready' || result?.kind === 'failed') return result;
      throw result
        ? new ProblemException('overloaded', 'The host or the workers are busy. Try again soon.', RETRY_AFTER_SECONDS)
        : new ProblemException('not_ready', `No worker responded within ${TIMEOUT_MS / 1000} s.`, RETRY_AFTER_SECONDS);
    } catch (error) {
      if (!(error instanceof PublishRejectedError)) throw error;
      throw new ProblemException('not_ready', `The queue ${queue} is full or unreachable.`, RETRY_AFTER_SECONDS);
    } finally {
      clearTimeout(timer);
      this.waiters.delete(lease.cardId);
    }
  }

  async deliver(result: Result): Promise<void> {
    if (result.kind === 'fetched') return;
    this.liveLane.countResult();
    const { cardId: id, leaseEndsAt: expires_at } = result.lease;
    const resolve = this.waiters.get(id);
    if (resolve || !this.broker.durable) return resolve?.(result);
    const row = { id, expires_at, result: encode(result, { ignoreUndefined: true }) };
    const insert = this.database.sql.insertInto('transient_results').values(row);
    await this.database.write(insert.onConflict((conflict) => conflict.doNothing()));
  }

  /** Resolves when no caller waits for a job, or after `timeoutMs`. */
  async waitUntilIdle(timeoutMs: number): Promise<void> {
    const deadline = performance.now() + timeoutMs;
    while (this.waiters.size > 0 && performance.now() < deadline) await sleep(POLL_INTERVAL_MS);
  }

  private createLease(): JobLease {
    const sentAt = this.database.getTime();
    return {
      cardId: createId(),
      generation: 1,
      lane: 'live',
      sentAt,
      leaseEndsAt: sentAt + TIMEOUT_MS,
      suspect: false,
      traceparent: getActiveTraceparent(),
      isTransient: true,
    };
  }

  /** Takes this replica's results and the expired ones out of the database. Returns true while a job is waiting. */
  private async collect(): Promise<boolean> {
    if (this.waiters.size > 0) await sleep(POLL_INTERVAL_MS);
    const { sql } = this.database;
    const waitingIds = this.database.selectValues([...this.waiters.keys()]);
    const rows = await this.database.read(
      sql
        .selectFrom('transient_results')
        .select(['id', 'result'])
        .where((eb) => eb('id', 'in', waitingIds).or('expires_at', '<', this.database.getTime())),
    );
    for (const { id, result } of rows) this.waiters.get(id)?.(decode(result) as Result);
    if (rows.length > 0) {
      const ids = this.database.selectValues(rows.map(({ id }) => id));
      await this.database.write(sql.deleteFrom('transient_results').where('id', 'in', ids));
    }
    return this.waiters.size > 0;
  }
}
