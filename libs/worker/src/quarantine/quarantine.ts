import { type Job, type JobQueue, STAGES } from '#contracts';
import { type Delivery, publishWithRetry, type QuarantineRunner } from '#messaging';
import { log, metrics } from '#telemetry';
import { type QuarantineSettings, readQuarantineSettings } from '../settings.ts';
import { type QuarantinedJob, type SandboxOptions, SandboxProcess } from './sandbox-process.ts';

/** This many suspects do not count against the prefetch limit, and so delay no other job. */
const MAX_RELEASED_JOBS = 256;
const RETRY_SLOTS = [1, 2];
const INITIAL_SLOT = 0;

type SuspectResult = 'done' | 'poison' | 'untried';
type Suspect = QuarantinedJob & { settle(result: SuspectResult): void };

/**
 * Runs jobs that may kill a worker in child processes. All suspects start in one process. Those that were unfinished
 * when it died are bisected in two others, until each poison job has failed alone.
 */
export class Quarantine implements QuarantineRunner {
  readonly #options: SandboxOptions;
  readonly #settings: QuarantineSettings;
  readonly #processes = new Set<SandboxProcess>();
  readonly #slots: SandboxProcess[] = [];
  readonly #freeRetrySlots = [...RETRY_SLOTS];
  readonly #held = new Map<string, { suspect: Suspect; finished: Promise<void> }>();
  readonly #groups: Suspect[][] = [];
  #ungrouped: Suspect[] = [];
  #isDraining = false;

  constructor(options: SandboxOptions) {
    this.#options = options;
    this.#settings = readQuarantineSettings(options.env);
  }

  /** A job that web sent again after its lease replaces the held copy, so the bisection keeps its progress. */
  run(queue: JobQueue, job: Job, delivery: Delivery): Promise<void> {
    const key = `${job.lease.cardId} ${job.lease.generation}`;
    const held = this.#held.get(key);
    if (held || this.#held.size < MAX_RELEASED_JOBS) delivery.releasePrefetch();
    if (held) {
      if (job.lease.leaseEndsAt > held.suspect.job.lease.leaseEndsAt) Object.assign(held.suspect, { queue, job });
      return held.finished;
    }
    const { promise, resolve: settle } = Promise.withResolvers<SuspectResult>();
    const suspect = { queue, job, settle, releasePrefetch: () => delivery.releasePrefetch() };
    const finished = promise.then((result) => {
      this.#held.delete(key);
      if (result === 'untried') throw new Error('Quarantine did not run the job.');
      return result === 'poison' ? this.#publishFailure(suspect.job) : undefined;
    });
    this.#held.set(key, { suspect, finished });
    void this.#runInitially(suspect);
    return finished;
  }

  /** Lets the processes finish their jobs, and requeues every other suspect. */
  async drain(): Promise<void> {
    this.#isDraining = true;
    for (const sandbox of this.#processes) sandbox.drain();
    await Promise.all([...this.#processes].map(({ exited }) => exited));
  }

  /** Undefined during the drain, and when a process cannot be started. */
  #getProcess(slot: number): SandboxProcess | undefined {
    if (this.#isDraining) return undefined;
    if (this.#slots[slot]?.acceptsJobs) return this.#slots[slot];
    try {
      const sandbox = new SandboxProcess(this.#options, this.#settings);
      this.#processes.add(sandbox);
      void sandbox.exited.then(() => this.#processes.delete(sandbox));
      return (this.#slots[slot] = sandbox);
    } catch (err) {
      log.error({ err }, 'a quarantine process could not be started');
      return undefined;
    }
  }

  async #runInitially(suspect: Suspect): Promise<void> {
    const outcome = (await this.#getProcess(INITIAL_SLOT)?.run(suspect)) ?? 'untried';
    if (outcome === 'done' || outcome === 'untried') return suspect.settle(outcome);
    if (outcome === 'threw') this.#groups.push([suspect]);
    else this.#ungrouped.push(suspect);
    // By the next turn of the event loop, all jobs of the dead process have been added.
    setImmediate(() => {
      this.#groups.push(...splitInHalves(this.#ungrouped));
      this.#ungrouped = [];
      this.#retryGroups();
    });
  }

  #retryGroups(): void {
    while (this.#groups.length > 0 && this.#freeRetrySlots.length > 0) {
      const slot = this.#freeRetrySlots.pop()!;
      void this.#retryGroup(slot, this.#groups.shift()!).then(() => {
        this.#freeRetrySlots.push(slot);
        this.#retryGroups();
      });
    }
  }

  async #retryGroup(slot: number, group: Suspect[]): Promise<void> {
    const sandbox = this.#getProcess(slot);
    if (!sandbox) return group.forEach((suspect) => suspect.settle('untried'));
    const unfinished: Suspect[] = [];
    const runSuspect = async (suspect: Suspect) => {
      const outcome = await sandbox.run(suspect);
      // An earlier job may have caused the exit, so a job is poison only if the process never had another.
      if (outcome === 'died' && sandbox.jobCount > 1) unfinished.push(suspect);
      else if (outcome === 'threw' && group.length > 1) this.#groups.push([suspect]);
      else suspect.settle(outcome === 'died' || outcome === 'threw' ? 'poison' : outcome);
    };
    await Promise.all(group.map(runSuspect));
    this.#groups.push(...splitInHalves(unfinished));
  }

  async #publishFailure(job: Job): Promise<void> {
    const { broker, stage } = this.#options;
    const lease = { ...job.lease, deadline: Date.now() + this.#settings.leaseMs };
    log.error({ cardId: lease.cardId, stage }, 'a job failed alone in quarantine');
    metrics.workerJobs.add(1, { stage, outcome: 'failed' });
    const message = `This page made the ${STAGES[stage].app} fail, also when it was run in isolation.`;
    const error = { code: 'internal_error', message } as const;
    await publishWithRetry(broker, 'result', { kind: 'failed', lease, error, retryAfterMs: null, timings: {} });
  }
}

function splitInHalves<T>(items: T[]): T[][] {
  const middle = Math.ceil(items.length / 2);
  return [items.slice(0, middle), items.slice(middle)].filter((half) => half.length > 0);
}
