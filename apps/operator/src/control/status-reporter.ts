import { log } from '#telemetry';
import type { KubernetesClient } from '../cluster/kubernetes-client.ts';
import { formatApiError } from '../cluster/api-error.ts';
import type { ScalerStatus, WorkerScaler } from '../cluster/worker-scaler.ts';
import { getStatusEvents, type ReconcileResult, type ScalerEvent, buildStatus } from './status.ts';

/** Depth and p99 change with every sample, and each status write goes to etcd. */
const STATUS_WRITE_INTERVAL_MS = 2000;
/** A flapping condition produces one event per interval. */
const EVENT_DEDUPLICATION_MS = 60_000;

/** Writes one scaler's status and events asynchronously, so a slow API server delays no decision. */
export class StatusReporter {
  #status: ScalerStatus | undefined;
  #lastWrite = { text: '', summary: '', atMs: -Infinity };
  #writing = false;
  #pendingWrites = Promise.resolve();
  readonly #eventTimes = new Map<string, number>();

  constructor(private readonly kubernetes: KubernetesClient) {}

  report(scaler: WorkerScaler, result: ReconcileResult): void {
    const previous = this.#status ?? scaler.status;
    this.#status = buildStatus(scaler, previous, result, new Date());
    const eventWrites = getStatusEvents(previous, this.#status).map((event) => this.#recordEvent(scaler, event));
    const writes = [this.#pendingWrites, ...eventWrites, this.#writeStatus(scaler, this.#status)];
    this.#pendingWrites = Promise.all(writes).then(() => {});
  }

  flush(): Promise<void> {
    return this.#pendingWrites;
  }

  async #recordEvent(scaler: WorkerScaler, event: ScalerEvent): Promise<void> {
    const lastMs = this.#eventTimes.get(event.reason) ?? -Infinity;
    if (!event.reason.startsWith('Scaled') && performance.now() - lastMs < EVENT_DEDUPLICATION_MS) return;
    this.#eventTimes.set(event.reason, performance.now());
    log[event.type === 'Warning' ? 'warn' : 'info'](
      { scaler: scaler.metadata.name, reason: event.reason },
      event.message,
    );
    await this.kubernetes.recordEvent(scaler, event).catch((error: unknown) => {
      log.warn({ reason: formatApiError(error) }, 'could not record an event');
    });
  }

  async #writeStatus(scaler: WorkerScaler, status: ScalerStatus): Promise<void> {
    const text = JSON.stringify(status);
    const summary = `${status.observedGeneration} ${status.replicas} ${status.reason}`;
    const atMs = performance.now();
    const due = summary !== this.#lastWrite.summary || atMs - this.#lastWrite.atMs >= STATUS_WRITE_INTERVAL_MS;
    if (this.#writing || text === this.#lastWrite.text || !due) return;
    this.#writing = true;
    this.#lastWrite = { text, summary, atMs };
    try {
      await this.kubernetes.writeStatus(scaler, status);
    } catch (error) {
      this.#lastWrite.text = '';
      log.warn({ reason: formatApiError(error) }, 'could not write a status');
    } finally {
      this.#writing = false;
    }
  }
}
