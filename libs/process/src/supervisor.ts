import { type ChildProcess, fork, type ForkOptions, type Serializable } from 'node:child_process';
import type { Socket } from 'node:net';
import { MIB, resolveEntryPath } from '#config';
import { lowerProcessPriority, MAX_NICENESS, SessionPriority } from './priority.ts';
import { readAnonymousBytes, readCpuMs, readSessionId } from './procfs.ts';
import { createPolicyCommand, selectSchedulingPolicy } from './scheduling-policy.ts';

const MEMORY_POLL_MS = 20;
/** A limit of CPU time ends at the latest after this many times as much elapsed time. */
export const MAX_ELAPSED_FACTOR = 3;
/** A child still starts on busy cores at this niceness. */
const MAX_START_NICENESS = 3;
/** A stream of hostile files kills a child for each, and a start takes the CPU time of ten cards. */
const MAX_RESTART_NICENESS = 9;
const START_AGING = { agingMs: 1000, agedNiceness: MAX_START_NICENESS };
/** Outside its parent's process group, a child whose event loop is blocked would otherwise outlive the parent. */
const EXIT_WITH_PARENT = 'setpriv --pdeathsig KILL';
const BACKGROUND_SCRIPT = `${createPolicyCommand('idle')}
${EXIT_WITH_PARENT} true 2>/dev/null && exec ${EXIT_WITH_PARENT} "$@"
exec "$@"`;

/** For a child that handles one image at a time. glibc reuses each frame's memory instead of mapping it again. */
export const PIXEL_PROCESS_ENV = {
  RAYON_NUM_THREADS: '1',
  UV_THREADPOOL_SIZE: '1',
  MALLOC_ARENA_MAX: '2',
  MALLOC_MMAP_THRESHOLD_: String(8 * MIB),
  MALLOC_TRIM_THRESHOLD_: String(32 * MIB),
};

export interface PriorityOptions {
  niceness?: number;
  /** The child replaces one that was killed during its job, and starts at a lower priority. */
  isReplacement?: boolean;
}

/** Owns a child process: its exit, one kill timer and a memory limit. */
export class Supervisor<Message extends Serializable = never> {
  readonly child: ChildProcess;
  /** Resolves to the signal, the exit code or the spawn error. Never rejects. */
  readonly exited: Promise<string | number | Error>;
  /** False from the moment that the child is killed or exits. */
  isAlive = true;
  #killTimer: NodeJS.Timeout | undefined;
  #memoryTimer: NodeJS.Timeout | undefined;

  /** With `isGroupLeader`, the child was spawned `detached`, and its descendants are killed with it. */
  constructor(child: ChildProcess, { isGroupLeader = false } = {}) {
    this.child = child;
    if (isGroupLeader) child.on('exit', () => killIfRunning(-child.pid!));
    this.exited = new Promise<string | number | Error>((resolve) => {
      child.on('close', (code, signal) => resolve(signal ?? code!)).on('error', resolve);
    }).finally(() => {
      this.isAlive = false;
      clearTimeout(this.#killTimer);
      clearInterval(this.#memoryTimer);
    });
  }

  /** Starts `<entryName>.entry.ts` with an IPC channel. `niceness` applies in full from the child's first message. */
  static fork<Message extends Serializable>(
    entryName: string,
    args: string[],
    { niceness = 0, isReplacement = false, execArgv = [], ...options }: ForkOptions & PriorityOptions,
  ) {
    // A background child has its own session and the idle policy. At a lower niceness, that session's share is too large.
    const isBackground = niceness >= MAX_NICENESS && selectSchedulingPolicy() === 'idle';
    const command = isBackground
      ? {
          execPath: '/bin/sh',
          execArgv: ['-c', BACKGROUND_SCRIPT, 'sh', process.execPath, ...execArgv],
          detached: true,
        }
      : { execArgv };
    const child = fork(resolveEntryPath(entryName), args, { serialization: 'advanced', ...command, ...options });
    const supervisor = new Supervisor<Message>(child);
    if (niceness > 0) {
      supervisor.lowerPriority(Math.min(niceness, isReplacement ? MAX_RESTART_NICENESS : MAX_START_NICENESS));
      child.once('message', () => supervisor.lowerPriority(niceness));
    }
    if (isBackground) {
      const priority = new SessionPriority(child.pid);
      const waitForStart = () => new Promise((resolve) => child.once('message', resolve).once('exit', resolve));
      void priority.runAtLowest(waitForStart, START_AGING).then(() => priority.set(MAX_NICENESS));
    }
    return supervisor;
  }

  /** A send fails only while the child exits, which `exited` reports. */
  send(message: Message): void {
    this.child.send(message, () => {});
  }

  /** Kills the child after `timeoutMs`. Replaces the previous timer. */
  killAfter(timeoutMs: number): void {
    clearTimeout(this.#killTimer);
    if (this.isAlive) this.#killTimer = setTimeout(() => void this.kill(), timeoutMs).unref();
  }

  /** Like `killAfter`, but on Linux a child of low priority is not charged for the time that it waits for a core. */
  killAfterCpuTime(timeoutMs: number): void {
    const [startedAt, cpuMsAtStart] = [performance.now(), readCpuMs(this.child.pid)];
    const checkLimit = () => {
      const remainingMs = Math.min(
        timeoutMs - (readCpuMs(this.child.pid) - cpuMsAtStart),
        timeoutMs * MAX_ELAPSED_FACTOR - (performance.now() - startedAt),
      );
      if (remainingMs > 0) this.#killTimer = setTimeout(checkLimit, remainingMs).unref();
      else void this.kill();
    };
    clearTimeout(this.#killTimer);
    if (this.isAlive) this.#killTimer = setTimeout(checkLimit, timeoutMs).unref();
  }

  /** Sets the child's niceness to `increment` above this process's. */
  lowerPriority(increment: number): void {
    if (this.child.pid !== undefined) lowerProcessPriority(this.child.pid, increment);
  }

  /** Kills the child above `maxBytes`, before the kernel's OOM killer ends the whole container. Linux only. */
  limitMemory(maxBytes: number): void {
    this.#memoryTimer = setInterval(() => {
      if (readAnonymousBytes(this.child.pid) > maxBytes) void this.kill();
    }, MEMORY_POLL_MS).unref();
  }

  /** Whether the child keeps the parent's event loop running. */
  setRef(isReferenced: boolean): void {
    const handles = [this.child, this.child.channel, ...(this.child.stdio as (Socket | null)[])];
    for (const handle of handles) handle?.[isReferenced ? 'ref' : 'unref']();
  }

  /** Ignores a `pid` outside the session of the `detached` child, so it may come from the child. Linux only. */
  killDescendant(pid: number): void {
    if (readSessionId(pid) === this.child.pid) killIfRunning(pid);
  }

  async kill(): Promise<void> {
    this.isAlive = false;
    this.setRef(true);
    this.child.kill('SIGKILL');
    await this.exited;
  }
}

/** A negative `pid` is a process group. */
function killIfRunning(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It has exited already.
  }
}

/** Call in the child. It then ends with its parent, and ignores signals to the process group during a drain. */
export function attachToSupervisor(): void {
  // process.exit() would wait for native threads.
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  process.on('SIGINT', () => {}).on('SIGTERM', () => {});
}
