import { CardError } from '#contracts';
import { SiteTimeoutError } from '#http-client';
import { createNotAttemptedError, type FetchContext, getHostAndPort } from './fetch-context.ts';
import { JobDeferredError } from './job-deferred.error.ts';

/** Runs one request of a page's redirect chain. In a background job, an outage of its host defers the job. */
export async function attemptPageRequest<T>(context: FetchContext, url: URL, send: () => Promise<T>): Promise<T> {
  const { outages } = context.scheduler;
  const { isBackground, hasTimedOut = false } = context.request;
  const host = getHostAndPort(url);
  const admission = isBackground ? outages.admit(host) : undefined;
  if (admission && admission.action !== 'start') {
    const error = hasTimedOut
      ? new CardError('timeout', `${url.host} did not respond in time, and has responded to no other request since.`)
      : createNotAttemptedError(url);
    throw admission.action === 'fail' ? error : new JobDeferredError('host_down', admission.delayMs, error);
  }

  try {
    const response = await send();
    outages.recordResponse(host, url.href);
    if (admission) outages.release(admission.attempt);
    return response;
  } catch (error) {
    if (!admission) throw error;
    if (!(error instanceof SiteTimeoutError)) {
      outages.release(admission.attempt);
      throw error;
    }
    const { retryDelayMs, canaryUrl } = outages.recordTimeout(admission.attempt, hasTimedOut);
    if (canaryUrl) context.sendCanary(new URL(canaryUrl));
    throw retryDelayMs === null ? error : new JobDeferredError('timed_out', retryDelayMs, error);
  }
}
