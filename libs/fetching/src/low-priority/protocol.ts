import type { Environment } from '#config';
import { CardError, type CardErrorData } from '#contracts';
import { JobDeferredError } from '../job-deferred.error.ts';
import type { FetchRequest, FetchResult } from '../request.ts';
import type { PermitReply, PermitUpdate } from '../scheduling/host-permit-server.ts';

export const RELAYED_HOOKS = ['onHostWait', 'onStart', 'onStageEnd', 'onError', 'onPreview'] as const;

export interface FetchThreadData {
  env: Environment;
}

export type ParentMessage =
  | { kind: 'fetch'; id: number; request: FetchRequest; traceparent: string | null }
  | { kind: 'permits'; reply: PermitReply }
  | { kind: 'drain' }
  | { kind: 'close' };

/** A permit update is also the thread's heartbeat. */
export type ThreadMessage =
  | { kind: 'hook'; id: number; name: (typeof RELAYED_HOOKS)[number]; values: unknown[] }
  | { kind: 'result'; id: number; result: FetchResult }
  | { kind: 'error'; id: number; error: SerializedError }
  | { kind: 'permits'; update: PermitUpdate };

/** Cloning an error keeps only its message and stack. */
type SerializedError =
  | { kind: 'card'; data: CardErrorData; retryAfterMs: number | undefined }
  | ({ kind: 'deferred'; data: CardErrorData | undefined } & Pick<JobDeferredError, 'reason' | 'delayMs'>)
  | { kind: 'unexpected'; error: unknown };

export function serializeError(error: unknown): SerializedError {
  if (error instanceof CardError) return { kind: 'card', data: error.toJSON(), retryAfterMs: error.retryAfterMs };
  if (!(error instanceof JobDeferredError)) return { kind: 'unexpected', error };
  return { kind: 'deferred', reason: error.reason, delayMs: error.delayMs, data: error.cardError?.toJSON() };
}

export function deserializeError(error: SerializedError): unknown {
  if (error.kind === 'unexpected') return error.error;
  if (error.kind === 'card')
    return new CardError(error.data.code, error.data.message, { retryAfterMs: error.retryAfterMs });
  return new JobDeferredError(
    error.reason,
    error.delayMs,
    error.data && new CardError(error.data.code, error.data.message),
  );
}
