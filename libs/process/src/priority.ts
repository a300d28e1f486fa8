import { writeFileSync } from 'node:fs';
import { getPriority, setPriority } from 'node:os';
import { retry } from '#async';
import { listThreadIds } from './procfs.ts';

export const MAX_NICENESS = 19;

/** At the lowest priority, a session gets about 1% of a saturated machine. Aging keeps it from timing out. */
interface AgingOptions {
  agingMs: number;
  agedNiceness: number;
}

/** Sets a process's niceness to `increment` above this one's. Linux has a priority for each thread. */
export function lowerProcessPriority(pid: number, increment: number): void {
  for (const id of new Set([pid, ...listThreadIds(pid)])) {
    try {
      setPriority(id, Math.min(MAX_NICENESS, getPriority() + increment));
    } catch {
      // The thread has exited.
    }
  }
}

/**
 * Linux's autogroup scheduling gives each session an equal CPU share, whatever the niceness of its processes. Unlike
 * theirs, the session's niceness can be decreased again without privileges.
 */
export class SessionPriority {
  readonly #path: string;
  #niceness = 0;
  #desiredNiceness = 0;

  /** The process was spawned `detached`. Otherwise the session would be the caller's own. */
  constructor(pid: number | undefined) {
    this.#path = `/proc/${pid}/autogroup`;
  }

  /** Gives the session the lowest priority while `task` runs, and `agedNiceness` if it takes over `agingMs`. */
  async runAtLowest<T>(task: () => Promise<T>, { agingMs, agedNiceness }: AgingOptions): Promise<T> {
    this.set(MAX_NICENESS);
    const agingTimer = setTimeout(() => this.set(agedNiceness), agingMs).unref();
    try {
      return await task();
    } finally {
      clearTimeout(agingTimer);
    }
  }

  /** Does nothing on a system without autogroups, or after the process has exited. */
  set(niceness: number): void {
    this.#desiredNiceness = niceness;
    retry(() => Promise.try(() => this.#write()), {
      initialMs: 100,
      maxMs: 400,
      // The kernel allows one unprivileged change per 100 ms.
      shouldRetry: (error, retryCount) => (error as NodeJS.ErrnoException).code === 'EAGAIN' && retryCount < 10,
    }).catch(() => {});
  }

  /** Synchronous, because a new process has a full CPU share until then. */
  #write(): void {
    if (this.#niceness === this.#desiredNiceness) return;
    writeFileSync(this.#path, String(this.#desiredNiceness));
    this.#niceness = this.#desiredNiceness;
  }
}
