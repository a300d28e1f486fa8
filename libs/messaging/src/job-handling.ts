import { LRUCache } from 'lru-cache';
import { type Job, type JobQueue, QUEUES } from '#contracts';
import { log, withTraceparent } from '#telemetry';
import type { Delivery, Handler } from './broker.ts';
import { getRemainingLeaseMs } from './publish.ts';

/** Runs jobs that may kill their worker. */
export interface QuarantineRunner {
  run(queue: JobQueue, job: Job, delivery: Delivery): Promise<void>;
}

/** More than the number of acks that can be lost with one connection. */
const COMPLETED_JOBS_CACHE_SIZE = 10_000;

/** Runs each job in its trace, once, and only while its lease lasts. Suspects go to `quarantine`, if there is one. */
export function createJobHandler(
  queue: JobQueue,
  handler: Handler<JobQueue>,
  quarantine?: QuarantineRunner,
): Handler<JobQueue> {
  const { app } = QUEUES[queue];
  const inFlight = new Map<string, Promise<void>>();
  const finished = new LRUCache<string, true>({ max: COMPLETED_JOBS_CACHE_SIZE });

  async function run(job: Job, delivery: Delivery): Promise<void> {
    if (!quarantine) return handler(job, delivery);
    if (!delivery.redelivered && !job.lease.suspect) {
      try {
        return await handler(job, delivery);
      } catch (err) {
        if (delivery.draining.aborted) throw err;
        log.error({ err, queue, cardId: job.lease.cardId }, 'a job threw, and goes to quarantine');
      }
    }
    return quarantine.run(queue, job, delivery);
  }

  return async (job, delivery) => {
    const { cardId, generation, sentAt, traceparent } = job.lease;
    const key = `${cardId} ${generation} ${sentAt}`;
    if (getRemainingLeaseMs(job.lease) <= 0 || (delivery.redelivered && finished.has(key))) return;
    const original = delivery.redelivered && inFlight.get(key);
    if (original) {
      delivery.releasePrefetch();
      return original;
    }
    const running = withTraceparent(traceparent, () => run(job, delivery), app);
    inFlight.set(key, running);
    try {
      await running;
      finished.set(key, true);
    } finally {
      inFlight.delete(key);
    }
  };
}
