import { ApiException, CoordinationV1Api, type KubeConfig } from '@kubernetes/client-node';
import type { LeaseStore } from './leader-election.ts';
import { createRequestOptions } from './request-options.ts';

export function createLeaseStore(config: KubeConfig, namespace: string, name: string): LeaseStore {
  const api = config.makeApiClient(CoordinationV1Api);
  return {
    read: (timeoutMs) =>
      api
        .readNamespacedLease(
          { namespace, name },
          createRequestOptions(() => timeoutMs),
        )
        .catch((error: unknown) => {
          if (error instanceof ApiException && error.code === 404) return null;
          throw error;
        }),
    write({ metadata, spec }, timeoutMs) {
      const options = createRequestOptions(() => timeoutMs);
      const body = { metadata: { ...metadata, name }, spec };
      return metadata?.resourceVersion
        ? api.replaceNamespacedLease({ namespace, name, body }, options)
        : api.createNamespacedLease({ namespace, body }, options);
    },
  };
}
