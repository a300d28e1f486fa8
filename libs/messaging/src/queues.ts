import type { Queue } from '#contracts';

/** A late result is still worth storing, so results outlive their lease. */
export const RESULT_TTL_MS = 10 * 60_000;

export function getAmqpQueueName(queue: Queue): string {
  return `linkcard.${queue}`;
}
