import { type KubeConfig, type KubernetesListObject, type KubernetesObject, Watch } from '@kubernetes/client-node';
import { setTimeout as sleep } from 'node:timers/promises';
import { getBackoffMs } from '#async';
import { log } from '#telemetry';
import { formatApiError } from './api-error.ts';

const BACKOFF = { initialMs: 500, maxMs: 4000 };

/**
 * A list-and-watch cache of one collection. The library's informer stops on most errors and does not report
 * whether it is synced. This one lists again whenever a watch ends, for any reason.
 */
export class InformerCache<T extends KubernetesObject> {
  /** False from a watch error until the next successful list. */
  isSynced = false;
  #objects = new Map<string | undefined, T>();
  readonly #stopped = new AbortController();

  constructor(
    private readonly config: KubeConfig,
    private readonly path: string,
    private readonly query: { labelSelector?: string },
    private readonly list: () => Promise<KubernetesListObject<T>>,
  ) {
    void this.#listAndWatch();
  }

  get items(): T[] {
    return [...this.#objects.values()];
  }

  stop(): void {
    this.#stopped.abort();
  }

  async #listAndWatch(): Promise<void> {
    let errorCount = 0;
    while (!this.#stopped.signal.aborted) {
      try {
        const { items, metadata } = await this.list();
        this.#objects = new Map(items.map((object) => [object.metadata?.uid, object]));
        this.isSynced = true;
        await this.#watchFrom(metadata?.resourceVersion);
        errorCount = 0;
      } catch (error) {
        if (this.#stopped.signal.aborted) return;
        this.isSynced = false;
        log.warn({ path: this.path, reason: formatApiError(error) }, 'watch failed, retrying');
        errorCount++;
      }
      await sleep(getBackoffMs(BACKOFF, errorCount), undefined, { ref: false });
    }
  }

  /** Resolves when the API server closes the watch or the watch times out. */
  async #watchFrom(resourceVersion: string | undefined): Promise<void> {
    const ended = Promise.withResolvers<Error | null>();
    const onEvent = (type: string, object: T) => {
      if (type === 'ERROR') ended.resolve(null);
      else if (type === 'DELETED') this.#objects.delete(object.metadata?.uid);
      else this.#objects.set(object.metadata?.uid, object);
    };
    const request = await new Watch(this.config).watch(
      this.path,
      { ...this.query, resourceVersion },
      onEvent,
      ended.resolve,
    );
    const abort = () => request.abort();
    this.#stopped.signal.addEventListener('abort', abort);
    const error = await ended.promise;
    this.#stopped.signal.removeEventListener('abort', abort);
    abort();
    if (error && error.name !== 'TimeoutError') throw error;
  }
}
