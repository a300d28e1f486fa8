const CHECK_INTERVAL_MS = 250;
const MAX_IDLE_UTILIZATION = 0.1;

/**
 * Collects the calling thread's garbage and shrinks its heap, once, when its event loop is first idle. An idle service
 * allocates too little for V8 to do so. Does nothing without `--expose-gc`, which bin/linkcard.js sets.
 */
export function releaseStartUpMemory(): void {
  const start = performance.eventLoopUtilization();
  setTimeout(() => {
    if (performance.eventLoopUtilization(start).utilization > MAX_IDLE_UTILIZATION) releaseStartUpMemory();
    else globalThis.gc?.({ type: 'major', flavor: 'last-resort' });
  }, CHECK_INTERVAL_MS).unref();
}
