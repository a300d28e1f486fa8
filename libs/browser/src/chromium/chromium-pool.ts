import { LaneSemaphore } from '#async';
import { CardError } from '#contracts';
import { withSpan } from '#telemetry';
import type { BrowserSettings } from '../settings.ts';
import { ChromiumProcess } from './chromium-process.ts';
import { findExecutable } from './find-executable.ts';

/** Replacing a process after this many jobs bounds the effect of any leak in it. */
const MAX_JOBS_PER_PROCESS = 200;
/** How long jobs fail at once after Chromium did not start. */
const START_ERROR_TTL_MS = 30_000;

interface Entry {
  chromium: ChromiumProcess;
  jobCount: number;
  idleTimer?: NodeJS.Timeout;
}

/** Starts Chromium processes on demand, and stops those that have been idle. The caller bounds the concurrency. */
export class ChromiumPool {
  readonly #settings: BrowserSettings;
  readonly #processes = new Set<ChromiumProcess>();
  readonly #idle = new Set<Entry>();
  /** Forking blocks every thread of this process for tens of milliseconds, so several at once would delay other cards. */
  readonly #starts = new LaneSemaphore(1);
  #startError: { error: CardError; expiresAt: number } | undefined;
  #isClosed = false;

  constructor(settings: BrowserSettings) {
    this.#settings = settings;
  }

  /** Gives `task` a process of its own. `task` must kill the process if it leaves it in an unknown state. */
  async run<T>(task: (chromium: ChromiumProcess) => Promise<T>): Promise<T> {
    const takeOrStart = async () => this.#takeIdle() ?? { chromium: await this.#start(), jobCount: 0 };
    const entry: Entry = this.#takeIdle() ?? (await this.#starts.run(takeOrStart));
    entry.chromium.setRef(true);
    try {
      return await entry.chromium.runAtLowestPriority(() => task(entry.chromium));
    } finally {
      entry.chromium.setRef(this.#isClosed);
      const stop = () => {
        this.#idle.delete(entry);
        void entry.chromium.close();
      };
      if (++entry.jobCount >= MAX_JOBS_PER_PROCESS) stop();
      else this.#idle.add(Object.assign(entry, { idleTimer: setTimeout(stop, this.#settings.idleMs).unref() }));
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#processes].map((chromium) => chromium.close()));
  }

  /** The most recently used first, so that the others become idle and exit. */
  #takeIdle(): Entry | undefined {
    for (const entry of [...this.#idle].reverse()) {
      this.#idle.delete(entry);
      clearTimeout(entry.idleTimer);
      if (entry.chromium.isAlive) return entry;
    }
    return undefined;
  }

  async #start(): Promise<ChromiumProcess> {
    if (this.#isClosed) throw new CardError('browser_unavailable', 'The browser was stopped.');
    if (this.#startError && Date.now() < this.#startError.expiresAt) throw this.#startError.error;
    const executablePath = findExecutable(this.#settings);
    if (executablePath instanceof CardError) throw executablePath;
    const chromium = new ChromiumProcess(executablePath, this.#settings);
    this.#processes.add(chromium);
    void chromium.exited.then(() => this.#processes.delete(chromium));
    const waitForStart = () => chromium.runAtLowestPriority(() => chromium.waitForStart(this.#settings.timeoutMs));
    await withSpan('browser start', {}, waitForStart).catch((error: CardError) => {
      this.#startError = { error, expiresAt: Date.now() + START_ERROR_TTL_MS };
      throw error;
    });
    return chromium;
  }
}
