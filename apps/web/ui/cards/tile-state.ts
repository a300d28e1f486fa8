import type { Card } from '#contracts';
import type { ErrorData } from '../service/client.ts';
import { isInProgress } from './card-cache.ts';
import type { RequestState } from './card-item.ts';

/** Each state, and how the summary counts it. */
export const TILE_STATES = {
  needsKey: 'waiting',
  offline: 'waiting',
  sending: 'waiting',
  queued: 'waiting',
  retrying: 'waiting',
  fetched: 'waiting',
  refreshing: 'waiting',
  ready: 'ready',
  imageFailed: 'ready',
  browserFailed: 'ready',
  refreshFailed: 'ready',
  failed: 'failed',
  deleted: 'failed',
} as const;

export interface TileState {
  name: keyof typeof TILE_STATES;
  error?: ErrorData | null;
  retryAt?: string;
}

/** The one state that a tile shows. `card` is undefined if it is not loaded, and null if it was deleted. */
export function getTileState(
  card: Card | null | undefined,
  request: RequestState,
  { isOnline, hasAccess }: { isOnline: boolean; hasAccess: boolean },
): TileState {
  if (!hasAccess) return { name: 'needsKey' };
  if (request.retryAt) return { name: 'retrying', error: request.error, retryAt: request.retryAt };
  if (request.error) return { name: card?.status === 'ready' ? 'refreshFailed' : 'failed', error: request.error };
  if (!isOnline && (request.isPending || card === undefined || (card && isInProgress(card))))
    return { name: 'offline' };
  if (request.isPending || card === undefined) return { name: card?.status === 'ready' ? 'refreshing' : 'sending' };
  if (card === null) return { name: 'deleted' };
  if (card.retry) return { name: 'retrying', error: card.retry.error, retryAt: card.retry.at };
  if (card.status !== 'ready') return { name: card.status, error: card.error };
  if (card.refreshing) return { name: 'refreshing' };
  if (card.refreshError) return { name: 'refreshFailed', error: card.refreshError };
  if (card.pictureFailed) return { name: 'imageFailed', error: card.imageError };
  return card.browserError ? { name: 'browserFailed', error: card.browserError } : { name: 'ready' };
}
