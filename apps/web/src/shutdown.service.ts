import type { Server } from 'node:http';
import type { Server as Listener } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import type { FastifyInstance } from 'fastify';
import { CardSubscriptions } from './card-store/card-subscriptions.ts';
import { JobPublisher } from './jobs/job-publisher.ts';
import { TransientJobsService } from './jobs/transient-jobs.service.ts';
import { WebSettings } from './settings.ts';
import { PeriodicTasks } from './timing/periodic-tasks.ts';
import { LastAccessTracker } from './card-store/last-access-tracker.ts';
import { Readiness } from './http/health.controller.ts';
import { closeListener } from './http/listen.ts';

/** Longer than the page timeout, so that nearly every waiting request gets its card. */
const MIN_WAITER_GRACE_MS = 10_000;
/** The part of the drain time that is left for the steps after the waiters. */
const RESERVED_DRAIN_MS = 15_000;
export const CLOSE_TIMEOUT_MS = 5000;

/** Drains web without dropping a request. Results are still stored during the drain. */
@Injectable()
export class ShutdownService {
  constructor(
    private readonly settings: WebSettings,
    private readonly readiness: Readiness,
    private readonly subscriptions: CardSubscriptions,
    private readonly transientJobs: TransientJobsService,
    private readonly periodicTasks: PeriodicTasks,
    private readonly publisher: JobPublisher,
    private readonly lastAccess: LastAccessTracker,
  ) {}

  /** Call before the routes are registered. Clients then close their connections in a drain, and see no reset. */
  registerHook(fastify: FastifyInstance): void {
    // Not on request: a response that was already waiting must not leave its connection open either.
    fastify.addHook('onSend', (_request, reply, _payload, done) => {
      if (this.readiness.draining) reply.header('connection', 'close');
      done();
    });
  }

  async drain(server: Server, listeners: Listener[]): Promise<void> {
    this.readiness.draining = true;
    await sleep(this.settings.service.shutdownDelayMs);

    const closed = Promise.all(listeners.map(closeListener));
    const closingIdle = setInterval(() => server.closeIdleConnections(), 100);
    const graceMs = Math.max(MIN_WAITER_GRACE_MS, this.settings.service.drainMs - RESERVED_DRAIN_MS);
    await Promise.all([this.subscriptions.end(graceMs), this.transientJobs.waitUntilIdle(graceMs)]);
    await Promise.race([closed, sleep(CLOSE_TIMEOUT_MS, undefined, { ref: false })]);
    clearInterval(closingIdle);
    server.closeAllConnections();

    await this.periodicTasks.stop();
    await this.publisher.flush();
    await this.lastAccess.flush().catch(() => {});
  }
}
