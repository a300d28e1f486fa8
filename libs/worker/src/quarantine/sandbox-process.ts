import type { Job, JobQueue, Stage } from '#contracts';
import { handleBrokerCall, type ChildMessage, type ParentMessage } from '#messaging';
import { Supervisor } from '#process';
import { log } from '#telemetry';
import type { AppContext } from '../lifecycle/app.ts';
import type { QuarantineSettings } from '../settings.ts';

const IDLE_TIMEOUT_MS = 10_000;
const START_TIMEOUT_MS = 60_000;
/** Killing a process that has had several jobs fails none of them, so it needs no long timeout. */
const SHARED_FREEZE_TIMEOUT_MS = 2000;

export type SandboxOptions = AppContext & { stage: Stage };

export interface QuarantinedJob {
  queue: JobQueue;
  job: Job;
  releasePrefetch(): void;
}

/** `untried`: the process did not start, or was draining, so its exit says nothing about the job. */
export type Outcome = 'done' | 'threw' | 'died' | 'untried';

/** The parent's side of one quarantine process. The process exits when it has been idle. */
export class SandboxProcess {
  readonly exited: Promise<void>;
  /** How many jobs it has ever been given. */
  jobCount = 0;

  readonly #options: SandboxOptions;
  readonly #settings: QuarantineSettings;
  readonly #supervisor: Supervisor<ParentMessage>;
  readonly #jobs = new Map<number, { start(): void; releasePrefetch(): void; end(outcome: Outcome): void }>();
  readonly #idleTimer = setTimeout(() => this.#jobs.size === 0 && this.drain(), IDLE_TIMEOUT_MS).unref();
  #state: 'starting' | 'working' | 'draining' | 'exited' = 'starting';

  constructor(options: SandboxOptions, settings: QuarantineSettings) {
    this.#options = options;
    this.#settings = settings;
    this.#supervisor = Supervisor.fork('quarantine', [options.stage], {
      env: { ...process.env, ...options.env },
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    });
    this.#supervisor.limitMemory(settings.maxBytes);
    this.#supervisor.killAfter(START_TIMEOUT_MS);
    this.#supervisor.child.on('message', (message: ChildMessage) => this.#receive(message));
    this.exited = this.#supervisor.exited.then((cause) => this.#onExit(cause));
  }

  get acceptsJobs(): boolean {
    return this.#state === 'starting' || this.#state === 'working';
  }

  /** Each run gets a whole lease, however long the job waited: web accepts a success from any attempt. */
  run(suspect: QuarantinedJob): Promise<Outcome> {
    const id = ++this.jobCount;
    const { leaseMs, freezeTimeoutMs } = this.#settings;
    return new Promise((resolve) => {
      let runTimer: NodeJS.Timeout | undefined;
      const end = (outcome: Outcome) => {
        clearTimeout(runTimer);
        this.#jobs.delete(id);
        this.#idleTimer.refresh();
        resolve(outcome);
      };
      const start = () => {
        // A job that neither ends nor freezes is dropped. Web sends it again.
        runTimer = setTimeout(end, leaseMs + freezeTimeoutMs, 'done');
        const { queue, job } = suspect;
        const lease = { ...job.lease, deadline: Date.now() + leaseMs };
        this.#supervisor.send({ kind: 'job', id, queue, job: { ...job, lease } });
      };
      this.#jobs.set(id, { start, end, releasePrefetch: () => suspect.releasePrefetch() });
      if (this.#state === 'working') start();
    });
  }

  drain(): void {
    if (this.#state === 'starting') void this.#supervisor.kill();
    if (this.#state === 'working') this.#supervisor.send({ kind: 'drain' });
    if (this.acceptsJobs) this.#state = 'draining';
  }

  #receive(message: ChildMessage): void {
    const maxTimeoutMs = this.jobCount > 1 && this.acceptsJobs ? SHARED_FREEZE_TIMEOUT_MS : Infinity;
    this.#supervisor.killAfter(Math.min(maxTimeoutMs, this.#settings.freezeTimeoutMs));
    switch (message.kind) {
      case 'heartbeat':
        if (this.#state !== 'starting') return;
        this.#state = 'working';
        return this.#jobs.forEach((job) => job.start());
      case 'releasePrefetch':
        return this.#jobs.get(message.id)?.releasePrefetch();
      case 'done':
      case 'threw':
        return this.#jobs.get(message.id)?.end(message.kind);
      default:
        void handleBrokerCall(this.#options.broker, message).then((reply) => this.#supervisor.send(reply));
    }
  }

  #onExit(cause: unknown): void {
    if (this.acceptsJobs) log.warn({ cause: String(cause), unfinished: this.#jobs.size }, 'a quarantine process died');
    const outcome = this.#state === 'working' ? 'died' : 'untried';
    this.#state = 'exited';
    for (const job of this.#jobs.values()) job.end(outcome);
    clearTimeout(this.#idleTimer);
  }
}
