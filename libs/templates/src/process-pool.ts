import { LRUCache } from 'lru-cache';
import { LaneSemaphore } from '#async';
import type { Lane } from '#contracts';
import type { SandboxCall } from './protocol.ts';
import type { TemplateSettings } from './settings.ts';
import { type CallSpeed, type ProcessOptions, TemplateProcess } from './template-process.ts';

export interface PoolOptions extends ProcessOptions {
  size: number;
}

/** Warm processes of one scheduling priority. One client's lane cannot occupy all of several processes. */
export class ProcessPool {
  readonly #settings: TemplateSettings;
  readonly #options: PoolOptions;
  readonly #semaphore: LaneSemaphore;
  readonly #clientSemaphores: LRUCache<string, LaneSemaphore>;
  readonly #all = new Set<TemplateProcess>();
  #idle: { child: TemplateProcess; lastClient: string }[] = [];
  #busyCount = 0;
  #isClosed = false;

  constructor(settings: TemplateSettings, options: PoolOptions) {
    this.#settings = settings;
    this.#options = options;
    this.#semaphore = new LaneSemaphore(options.size);
    const memoMethod = () => new LaneSemaphore(Math.max(1, options.size - 1));
    this.#clientSemaphores = new LRUCache({ max: 10_000, memoMethod });
  }

  withPermit<T>(client: string, lane: Lane, task: () => Promise<T>): Promise<T> {
    return this.#clientSemaphores.memo(`${lane} ${client}`).run(() => this.#semaphore.run(task, lane));
  }

  /** The caller holds a permit. `onSpeed` is called before the result settles. */
  async call(client: string, call: SandboxCall, onSpeed: (speed: CallSpeed) => void): Promise<unknown> {
    if (this.#isClosed) throw new Error('The template renderer is closed.');
    const child = this.#takeProcess(client);
    this.#busyCount++;
    try {
      return await child.call(call, onSpeed);
    } finally {
      this.#busyCount--;
      this.#idle.push({ child, lastClient: client });
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#all].map(({ supervisor }) => supervisor.kill()));
  }

  /** Takes another client's process only if the pool is full, since that client would then wait for one to start. */
  #takeProcess(client: string): TemplateProcess {
    this.#idle = this.#idle.filter(({ child }) => child.supervisor.isAlive);
    const index = this.#idle.findLastIndex(({ lastClient }) => lastClient === client);
    const isFull = this.#idle.length + this.#busyCount >= this.#options.size;
    if (index >= 0 || isFull) return this.#idle.splice(Math.max(0, index), 1)[0]!.child;
    const child = new TemplateProcess(this.#settings, this.#options);
    this.#all.add(child);
    void child.supervisor.exited.then(() => this.#all.delete(child));
    return child;
  }
}
