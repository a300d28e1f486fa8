import type { MessagePort } from 'node:worker_threads';
import { LANES, type Queue, type Stage } from '#contracts';

/** The thread sends its first heartbeat when its stages have started. Any message from the parent requests a drain. */
export const HEARTBEAT_MS = 500;

export interface StageThreadData {
  /** Started in this order and drained in the reverse. */
  stages: Stage[];
  brokerPort: MessagePort;
  metricsPort: MessagePort;
}

export function getStageQueues(stages: Stage[]): Queue[] {
  return stages.flatMap((stage) => LANES.map((lane) => `${stage}.${lane}` as const));
}
