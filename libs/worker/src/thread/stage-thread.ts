import { once } from 'node:events';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import { type Environment, resolveEntryPath } from '#config';
import type { Stage } from '#contracts';
import { type Broker, connectThread } from '#messaging';
import { addThreadMetrics, log } from '#telemetry';
import type { RunningApp } from '../lifecycle/app.ts';
import { readQuarantineSettings } from '../settings.ts';
import { getStageQueues, HEARTBEAT_MS, type StageThreadData } from './protocol.ts';

/**
 * Runs worker stages on their own event loop and heap. A thread that throws or freezes is replaced, and its jobs are
 * sent again when their leases expire, as a dead worker's are. One that cannot start ends the process.
 */
export class StageThread {
  readonly #stages: Stage[];
  readonly #freezeTimeoutMs: number;
  #broker!: Broker;
  #thread: { worker: Worker; brokerPort: MessagePort; started: Promise<unknown> };
  #isDraining = false;

  /** The thread starts to load at once, in parallel with the main thread's apps. */
  constructor(stages: Stage[], env: Environment) {
    this.#stages = stages;
    this.#freezeTimeoutMs = readQuarantineSettings(env).freezeTimeoutMs;
    this.#thread = this.#spawn();
  }

  /** Call before any app publishes to the thread's queues. */
  connect(broker: Broker): void {
    this.#broker = broker;
    connectThread(broker, this.#thread.brokerPort, getStageQueues(this.#stages));
  }

  async start(): Promise<RunningApp> {
    await this.#thread.started;
    this.#supervise(this.#thread.worker);
    return { stop: () => this.#drain() };
  }

  #spawn() {
    const [brokerChannel, metricsChannel] = [new MessageChannel(), new MessageChannel()];
    const ports = { brokerPort: brokerChannel.port2, metricsPort: metricsChannel.port2 };
    const worker = new Worker(resolveEntryPath('stage-thread'), {
      workerData: { stages: this.#stages, ...ports } satisfies StageThreadData,
      transferList: Object.values(ports),
    });
    addThreadMetrics(metricsChannel.port1);
    const started = once(worker, 'message');
    // `start` reports the error.
    started.catch(() => {});
    return { worker, brokerPort: brokerChannel.port1, started };
  }

  #supervise(worker: Worker): void {
    // Counted in ticks, so that a pause of the whole process is not taken for a freeze.
    let missedHeartbeats = 0;
    const watchdog = setInterval(() => {
      if (++missedHeartbeats * HEARTBEAT_MS > this.#freezeTimeoutMs) void worker.terminate();
    }, HEARTBEAT_MS);
    worker.on('message', () => (missedHeartbeats = 0));
    worker.on('error', (err) => log.error({ err }, 'a stage thread threw'));
    worker.on('exit', () => {
      clearInterval(watchdog);
      if (this.#isDraining) return;
      log.error({ stages: this.#stages }, 'a stage thread ended or froze, and is replaced');
      this.#thread = this.#spawn();
      this.connect(this.#broker);
      void this.start();
    });
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    const { worker } = this.#thread;
    worker.postMessage('drain');
    await new Promise((resolve) => worker.on('exit', resolve));
  }
}
