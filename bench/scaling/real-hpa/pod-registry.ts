import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CoreV1Api } from '@kubernetes/client-node';
import { buildLabels } from './manifests.ts';

const READY_STATUS = { phase: 'Running', podIP: '127.0.0.1', conditions: [{ type: 'Ready', status: 'True' }] };

interface MetricsSource {
  formatMetrics(): string;
}

/** Represents in-process workers as Pods with a metrics port, which is how the operator finds them. */
export class PodRegistry {
  readonly #api: CoreV1Api;
  readonly #labels: Record<string, string>;
  readonly #pods = new Map<MetricsSource, AbortController>();

  constructor(api: CoreV1Api, release: string, component: string) {
    this.#api = api;
    this.#labels = buildLabels(release, component);
  }

  /** Deletes the Pods of absent sources, and creates a ready Pod for each new one after `readyAfterMs`. */
  sync(sources: MetricsSource[], readyAfterMs = 0): void {
    for (const [source, removal] of this.#pods) {
      if (sources.includes(source)) continue;
      removal.abort();
      this.#pods.delete(source);
    }
    for (const source of sources.filter((source) => !this.#pods.has(source))) {
      const removal = new AbortController();
      this.#pods.set(source, removal);
      void this.#runPod(source, readyAfterMs, once(removal.signal, 'abort'));
    }
  }

  async #runPod(source: MetricsSource, readyAfterMs: number, removed: Promise<unknown>): Promise<void> {
    if (await Promise.race([removed, sleep(readyAfterMs)])) return;
    const server = createServer((_, response) => response.end(source.formatMetrics())).unref();
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const ports = [{ name: 'metrics', containerPort: (server.address() as AddressInfo).port }];
    const pod = { namespace: 'default', name: crypto.randomUUID() };
    const spec = { containers: [{ name: 'main', image: 'linkcard', ports }] };
    await this.#api.createNamespacedPod({ ...pod, body: { metadata: { ...pod, labels: this.#labels }, spec } });
    await this.#api.patchNamespacedPodStatus({ ...pod, body: [{ op: 'add', path: '/status', value: READY_STATUS }] });
    await removed;
    await this.#api.deleteNamespacedPod(pod);
    server.close();
  }
}
