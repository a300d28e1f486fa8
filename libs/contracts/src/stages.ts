import type { z } from 'zod';
import { MIB } from '#config';
import { browseJobSchema, fetchJobSchema, type Lane, LANES, renderJobSchema, resultSchema } from './messages.ts';

/**
 * The worker stages. Each has an app, and one queue per lane, named `<stage>.<lane>`. A full queue rejects publishes.
 * The limits are not settings because RabbitMQ refuses to redeclare a queue with other arguments.
 */
export const STAGES = {
  fetch: { app: 'fetcher', schema: fetchJobSchema, maxMessages: 10_000, maxBytes: 32 * MIB },
  browse: { app: 'browser', schema: browseJobSchema, maxMessages: 2_000, maxBytes: 128 * MIB },
  render: { app: 'renderer', schema: renderJobSchema, maxMessages: 2_000, maxBytes: 128 * MIB },
} as const;

const RESULT_QUEUE = { app: 'web', schema: resultSchema, maxMessages: 20_000, maxBytes: 128 * MIB } as const;

export type Stage = keyof typeof STAGES;
export type WorkerApp = (typeof STAGES)[Stage]['app'];
export type JobQueue = `${Stage}.${Lane}`;
export type Queue = JobQueue | 'result';
type QueueTable = { [S in Stage as `${S}.${Lane}`]: (typeof STAGES)[S] } & { result: typeof RESULT_QUEUE };
export type MessageOf<Q extends Queue> = z.infer<QueueTable[Q]['schema']>;
export type Job = MessageOf<JobQueue>;

const STAGE_NAMES = Object.keys(STAGES) as Stage[];

export const QUEUES = Object.fromEntries([
  ...STAGE_NAMES.flatMap((stage) => LANES.map((lane) => [`${stage}.${lane}`, STAGES[stage]])),
  ['result', RESULT_QUEUE],
]) as QueueTable;

export const QUEUE_NAMES = Object.keys(QUEUES) as Queue[];

/** For this long after a live job, a renderer paces bulk jobs, and a fetcher does not add to their queue. */
export const BULK_PACING_MS = 1000;
