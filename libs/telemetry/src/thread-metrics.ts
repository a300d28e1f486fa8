import { once } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import type { MetricData } from '@opentelemetry/sdk-metrics';
import { withTimeout } from '#async';

const threadPorts = new Set<MessagePort>();

/** Includes a thread's metrics in this process's scrapes. No series may be recorded by two threads. */
export function addThreadMetrics(port: MessagePort): void {
  threadPorts.add(port.once('close', () => threadPorts.delete(port)));
}

/** The thread's end of `addThreadMetrics`. */
export function serveThreadMetrics(port: MessagePort, collect: () => Promise<MetricData[]>): void {
  port.on('message', () => void collect().then((metrics) => port.postMessage(metrics)));
}

/** Omits the metrics of a thread that does not reply within `timeoutMs`. */
export async function collectThreadMetrics(timeoutMs: number): Promise<MetricData[]> {
  const replies = [...threadPorts].map(async (port) => {
    port.postMessage('collect');
    const [metrics] = await withTimeout(timeoutMs, once(port, 'message'), [[]]);
    return metrics as MetricData[];
  });
  return (await Promise.all(replies)).flat();
}
