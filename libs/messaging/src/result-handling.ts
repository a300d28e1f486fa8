import { retry } from '#async';
import { log, recordSpan, withTraceparent } from '#telemetry';
import type { Handler } from './broker.ts';
import { RESULT_TTL_MS } from './queues.ts';

const WARNING_INTERVAL_MS = 5000;

/** Retries a result that cannot be stored. It keeps its prefetch slot meanwhile, so an outage applies backpressure. */
export function createResultHandler(store: Handler<'result'>): Handler<'result'> {
  let warnedAt = 0;
  return (result, delivery) => {
    const { cardId, sentAt, traceparent } = result.lease;
    const receivedAt = Date.now();
    const shouldRetry = (err: unknown) => {
      if (Date.now() > warnedAt + WARNING_INTERVAL_MS) {
        warnedAt = Date.now();
        log.warn({ err, cardId }, 'could not store a result, and will retry');
      }
      return Date.now() < receivedAt + RESULT_TTL_MS;
    };
    const storeWithRetry = () => {
      if (result.kind !== 'fetched') recordSpan('result queue', sentAt, receivedAt);
      const options = { initialMs: 100, maxMs: 2000, shouldRetry, signal: delivery.draining };
      return retry(() => store(result, delivery), options).catch((err: unknown) => {
        if (delivery.draining.aborted) throw err;
        log.error({ err, cardId }, 'dropped a result that could not be stored');
      });
    };
    return withTraceparent(traceparent, storeWithRetry, 'web');
  };
}
