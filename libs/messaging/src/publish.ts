import { retry } from '#async';
import {
  type CardError,
  type JobLease,
  type MessageOf,
  type Queue,
  type RenderJob,
  type Result,
  toBrowserError,
} from '#contracts';
import { getActiveTraceparent, log } from '#telemetry';
import { type Broker, PublishRejectedError } from './broker.ts';
import { RESULT_TTL_MS } from './queues.ts';

/** The time until the lease ends, on this process's clock. */
export function getRemainingLeaseMs(lease: JobLease, now = Date.now()): number {
  return (lease.deadline ?? lease.leaseEndsAt) - now;
}

/** Mutates `message`. After a rejection, the broker restores its `sourceImage` if that was transferred to another thread. */
function publishOnce<Q extends Queue>(
  broker: Broker,
  queue: Q,
  message: MessageOf<Q>,
  maxTtlMs = Infinity,
): Promise<void> {
  const sentAt = Date.now();
  const lease = { ...message.lease, sentAt, traceparent: getActiveTraceparent() ?? message.lease.traceparent };
  const ttlMs = queue === 'result' ? RESULT_TTL_MS : getRemainingLeaseMs(lease, sentAt);
  return broker.publish(queue, Object.assign(message, { lease }), Math.min(ttlMs, maxTtlMs));
}

/** Publishes a worker's output. Retries a rejection until the lease ends, since web then sends the job again. */
export function publishWithRetry<Q extends Queue>(
  broker: Broker,
  queue: Q,
  message: MessageOf<Q>,
  maxTtlMs?: number,
): Promise<void> {
  const copy = { ...message };
  return retry(() => publishOnce(broker, queue, copy, maxTtlMs), {
    initialMs: 25,
    maxMs: 1000,
    shouldRetry: (error) => error instanceof PublishRejectedError && getRemainingLeaseMs(message.lease) > 0,
  }).catch((err: unknown) => {
    if (!(err instanceof PublishRejectedError)) throw err;
    log.debug({ queue, cardId: message.lease.cardId, err }, 'the lease ended before the output was published');
  });
}

/** Sends web a preview ahead of its card. It is not retried, because the final result carries the preview too. */
export function publishPreview(broker: Broker, result: Extract<Result, { kind: 'fetched' }>): void {
  publishOnce(broker, 'result', { ...result }).catch((err: unknown) =>
    log.debug({ err }, 'an early preview was not sent'),
  );
}

/** Sends a page's content to the renderer, or straight to web if the card has no image. */
export function publishContent(broker: Broker, job: RenderJob): Promise<void> {
  const { lease, renderOptions, preview, pageDetails, timings, browserError } = job;
  if (renderOptions.layout !== 'none') return publishWithRetry(broker, `render.${lease.lane}`, job);
  const ready = { kind: 'ready', lease, image: null, icon: null, pictureFailed: false } as const;
  return publishWithRetry(broker, 'result', { ...ready, preview, pageDetails, timings, browserError });
}

/** Continues with the content that the HTML gave, or fails a card that cannot do without the browser. */
export function publishBrowserError(broker: Broker, job: RenderJob, error: CardError): Promise<void> {
  const { lease, renderOptions, timings } = job;
  const browserError = toBrowserError(error, renderOptions);
  if (browserError) return publishContent(broker, { ...job, browserError });
  return publishWithRetry(broker, 'result', {
    kind: 'failed',
    lease,
    error: error.toJSON(),
    retryAfterMs: null,
    redirects: job.pageDetails?.redirects,
    timings,
  });
}
