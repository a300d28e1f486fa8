import { ApiException } from '@kubernetes/client-node';

/** HTTP 409: the object's resourceVersion changed after it was read. */
export const isConflict = (error: unknown) => error instanceof ApiException && error.code === 409;

/** Formats `error` as one line. ApiException's own message contains the whole response, headers included. */
export function formatApiError(error: unknown): string {
  if (error instanceof ApiException) {
    const reason = /"message":"((?:[^"\\]|\\.)*)"/.exec(String(error.body))?.[1]?.replaceAll('\\"', '"');
    return `The API server responded with ${error.code}${reason ? `: ${reason}` : '.'}`;
  }
  return String(error instanceof Error && error.cause instanceof Error ? error.cause : error);
}
