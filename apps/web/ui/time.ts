import { signal } from '@preact/signals';

/** Resolves early if `abortSignal` is aborted. */
export function sleep(ms: number, abortSignal?: AbortSignal): Promise<unknown> {
  return new Promise((resolve) => {
    setTimeout(resolve, ms);
    abortSignal?.addEventListener('abort', resolve, { once: true });
  });
}

/** Epoch milliseconds, updated every second. */
export const now = signal(Date.now());
setInterval(() => (now.value = Date.now()), 1000);

export const isTabVisible = signal(!document.hidden);
document.addEventListener('visibilitychange', () => (isTabVisible.value = !document.hidden));
