import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Card } from '#contracts';
import { type Client, parseJson } from '../client.ts';

export const PAGE_TIMEOUT_MS = 8000;

export interface StreamOptions {
  productUrl: string;
  kind: 'dead' | 'drip';
  perSecond: number;
  /** After the last submission, waits until the product has closed every connection. */
  waitsForTimeouts?: boolean;
}

export interface Submission {
  ms: number;
  /** Undefined if the URL was rejected. */
  id: string | undefined;
}

export interface StreamResult {
  sent: Submission[];
  /** Open connections, sampled every 500 ms. */
  waitingCounts: number[];
  connectedCount: number;
  timedOutCount: number;
}

export async function submitUrl(client: Client, url: string, dueAt: number): Promise<Submission> {
  const response = await client.post('/v1/cards', { url }).catch(() => undefined);
  const ms = performance.now() - dueAt;
  return { ms, id: response && response.status < 300 ? parseJson<Card>(response).id : undefined };
}

/**
 * Submits stalling URLs until `signal` aborts. It runs in a thread, because its thousands of sockets would otherwise
 * delay the event loop that serves and times the healthy cards. The hosts stay up until disposal.
 */
export async function runStalledStream(options: StreamOptions, signal: AbortSignal) {
  const thread = new Worker(new URL('./stalled-stream.thread.ts', import.meta.url), { workerData: options });
  signal.addEventListener('abort', () => thread.postMessage('stop'));
  const [result] = (await once(thread, 'message')) as [StreamResult];
  return { ...result, [Symbol.asyncDispose]: async () => void (await thread.terminate()) };
}
