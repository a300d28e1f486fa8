import { setTimeout as sleep } from 'node:timers/promises';

/** Polls `check` until it returns a truthy value without throwing, and returns that value. */
export async function waitUntil<T>(what: string, check: () => T | Promise<T>, timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let cause;
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}.`, { cause });
    await sleep(50);
  }
}
