import { signal } from '@preact/signals';
import { sleep } from '../time.ts';

const PROBE_INTERVAL_MS = 1000;
const PROBE_TIMEOUT_MS = 3000;

export const isOnline = signal(true);
let recovery: Promise<void> = Promise.resolve();

/** Relative to the page, so that the service works under a path prefix behind a proxy. */
export const buildUrl = (path: string) => new URL(path.replace(/^\//, ''), document.baseURI).href;

/** Sets `isOnline` to false until the service responds again. */
export function reportOutage(): void {
  if (!isOnline.peek()) return;
  isOnline.value = false;
  recovery = probeUntilOnline();
}

export const waitUntilOnline = () => recovery;

async function probeUntilOnline(): Promise<void> {
  while (!isOnline.peek()) {
    await sleep(PROBE_INTERVAL_MS);
    const response = await fetch(buildUrl('/readyz'), { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) }).catch(
      () => null,
    );
    isOnline.value = response !== null && response.status < 500;
  }
}
