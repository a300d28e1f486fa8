import { access } from 'node:fs/promises';
import { getPriority, setPriority } from 'node:os';

/** Raises the calling thread's niceness to at least `niceness`. Only Linux has one for each thread. */
export async function lowerThreadPriority(niceness: number): Promise<void> {
  if (process.platform !== 'linux') return;
  // libuv starts its pool at the first task, and the pool would inherit this thread's niceness.
  await access('/');
  setPriority(Math.max(getPriority(), niceness));
}
