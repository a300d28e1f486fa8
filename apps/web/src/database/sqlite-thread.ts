import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { resolveEntryPath } from '#config';
import { compileQuery, type Query, DatabaseError } from './database.ts';
import type { CheckpointMode, Statement } from './sqlite-connection.ts';

export interface ThreadOptions {
  directory: string;
  role: 'writer' | 'scanner';
}
export type ThreadRequest = { statements: Statement[]; isDeletion: boolean } | CheckpointMode;
export type ThreadReply = { value: unknown } | { message: string; isDiskFull: boolean; isInvalidData: boolean };

/** A connection on its own thread, so that neither a commit nor a scan blocks the event loop. */
export class SqliteThread {
  private readonly worker: Worker;
  private readonly pendingCallbacks: ((reply: ThreadReply) => void)[] = [];

  constructor(options: ThreadOptions) {
    this.worker = new Worker(resolveEntryPath('sqlite-thread'), {
      workerData: options,
      resourceLimits: { maxYoungGenerationSizeMb: 4 },
    });
    this.worker.on('message', (reply: ThreadReply) => this.pendingCallbacks.shift()!(reply));
  }

  /** Runs `queries` as one transaction, and returns the rows of the last. */
  async run<Row>(queries: Query[], isDeletion = false): Promise<Row[]> {
    const statements = queries.map(compileQuery).map(({ sql, parameters }) => ({ sql, parameters }));
    return this.send({ statements, isDeletion });
  }

  /** Returns false if another connection prevents it. Only the writer truncates. */
  checkpoint(mode: CheckpointMode): Promise<boolean> {
    return this.send(mode);
  }

  async close(): Promise<void> {
    this.worker.postMessage('close');
    await once(this.worker, 'exit');
  }

  private async send<T>(request: ThreadRequest): Promise<T> {
    this.worker.postMessage(request);
    const reply = await new Promise<ThreadReply>((resolve) => this.pendingCallbacks.push(resolve));
    if ('value' in reply) return reply.value as T;
    throw new DatabaseError(reply.message, reply);
  }
}
