import { Injectable } from '@nestjs/common';
import { log } from '#telemetry';
import { Database } from '../database/database.ts';

export interface PeriodicTask {
  /** Runs the task soon, instead of at the end of its interval. */
  wake(): void;
}

/** A task idles this many times as long as it ran, which bounds its load on a large store. */
const IDLE_TO_BUSY_RATIO = 3;
const MAX_IDLE_MS = 2000;
const RETRY_MS = 10_000;

/** Runs web's background tasks once the database is ready. A failing task is logged once and retried. */
@Injectable()
export class PeriodicTasks {
  /** A task that runs for long returns when this is set. */
  stopped = false;
  private readonly wakers: (() => void)[] = [];
  private readonly loops: Promise<void>[] = [];

  constructor(private readonly database: Database) {}

  /** @param task returns true when there is more to do at once */
  schedule(intervalMs: number, name: string, task: () => Promise<boolean | void>): PeriodicTask {
    let woken = false;
    let endDelay = () => {};
    const delay = (ms: number) =>
      new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, this.stopped ? 0 : ms);
        endDelay = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    const loop = async () => {
      let failing = false;
      while (!this.stopped && !this.database.ready) await delay(20);
      while (!this.stopped) {
        woken = false;
        const startedAt = performance.now();
        let hasMore = false;
        try {
          hasMore = (await task()) === true;
          failing = false;
        } catch (error) {
          if (!failing) log.warn({ task: name, reason: (error as Error).message }, 'a background task failed');
          failing = true;
        }
        const idleMs = Math.min((performance.now() - startedAt) * IDLE_TO_BUSY_RATIO, MAX_IDLE_MS);
        const untilNextMs = Math.min(intervalMs, failing ? RETRY_MS : Infinity);
        await delay(Math.max(idleMs, hasMore || woken ? 5 : untilNextMs));
      }
    };
    const wake = () => {
      if (!woken || this.stopped) endDelay();
      woken = true;
    };
    this.wakers.push(wake);
    this.loops.push(loop());
    return { wake };
  }

  async stop(): Promise<void> {
    this.stopped = true;
    for (const wake of this.wakers) wake();
    await Promise.all(this.loops);
  }
}
