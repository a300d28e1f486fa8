import { LRUCache } from 'lru-cache';

/** Caches reads until a change evicts them. It is disabled while notifications could be missed. */
export class ReadCache<Value extends object> {
  private readonly values: LRUCache<string, Value>;
  /** Reads in flight. An eviction removes the entry, so that the stale result is not cached. */
  private readonly loading = new Map<string, object>();
  private enabled = false;

  constructor(
    maxSize: number,
    getSize: (value: Value) => number,
    private readonly isCacheable: (value: Value) => boolean = () => true,
  ) {
    this.values = new LRUCache({ maxSize, sizeCalculation: getSize });
  }

  get(key: string): Value | undefined {
    return this.values.get(key);
  }

  async load(key: string, read: () => Promise<Value | undefined>): Promise<Value | undefined> {
    const thisRead = {};
    this.loading.set(key, thisRead);
    try {
      const value = await read();
      if (value && this.loading.get(key) === thisRead) this.set(key, value);
      return value;
    } finally {
      if (this.loading.get(key) === thisRead) this.loading.delete(key);
    }
  }

  set(key: string, value: Value): void {
    if (this.enabled && this.isCacheable(value)) this.values.set(key, value);
  }

  evict(key: string): void {
    this.values.delete(key);
    this.loading.delete(key);
  }

  reset(enabled: boolean): void {
    this.enabled = enabled;
    this.values.clear();
    this.loading.clear();
  }
}
