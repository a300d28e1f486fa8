import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { type ConfigurationOptions, Observable } from '@kubernetes/client-node';

/** Names this process in the Lease and in the API server's audit log. A restarted container keeps its hostname. */
export const IDENTITY = `${hostname()}_${randomUUID().slice(0, 8)}`;

/**
 * The library sets no request timeout.
 * @param getTimeoutMs called just before each request is sent. If it throws, the request is not sent.
 */
export function createRequestOptions(getTimeoutMs: () => number): ConfigurationOptions {
  return {
    middlewareMergeStrategy: 'append',
    middleware: [
      {
        pre(request) {
          request.setSignal(AbortSignal.timeout(Math.floor(getTimeoutMs())));
          request.setHeaderParam('User-Agent', `linkcard-operator/${IDENTITY}`);
          return new Observable(Promise.resolve(request));
        },
        post: (response) => new Observable(Promise.resolve(response)),
      },
    ],
  };
}
