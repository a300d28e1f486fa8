import { LRUCache } from 'lru-cache';

/** The score at which the breaker opens. A connect timeout is stronger evidence than one path's response timeout. */
const OPEN_THRESHOLD = 32;
const CONNECT_TIMEOUT_WEIGHT = 8;
/** How long a response or a timeout affects the breaker. */
const WINDOW_MS = 30_000;

interface Timeouts {
  score: number;
  paths: string[];
  lastAt: number;
  openUntil: number;
}

/** Opens for a host and port that is down, and stays closed for one where only a few paths time out. */
export class CircuitBreaker {
  readonly #respondedAt = new LRUCache<string, number>({ max: 5000 });
  readonly #timeouts = new LRUCache<string, Timeouts>({ max: 5000 });
  readonly #openMs: number;
  readonly #now: () => number;

  constructor(openMs: number, now: () => number) {
    this.#openMs = openMs;
    this.#now = now;
  }

  recordResponse(host: string): void {
    this.#respondedAt.set(host, this.#now());
    this.#timeouts.delete(host);
  }

  hasRespondedRecently(host: string): boolean {
    return this.#now() - (this.#respondedAt.get(host) ?? -Infinity) < WINDOW_MS;
  }

  /** `path` is null if no connection was made. */
  recordTimeout(host: string, path: string | null): void {
    if (this.isOpen(host) || (path !== null && this.hasRespondedRecently(host))) return;
    const now = this.#now();
    let record = this.#timeouts.get(host);
    if (!record || now - record.lastAt > WINDOW_MS) record = { score: 0, paths: [], lastAt: now, openUntil: 0 };
    if (path === null) record.score += CONNECT_TIMEOUT_WEIGHT;
    else if (!record.paths.includes(path)) record.paths.push(path);
    record.lastAt = now;
    const down = record.score + record.paths.length >= OPEN_THRESHOLD;
    this.#timeouts.set(host, down ? { score: 0, paths: [], lastAt: now, openUntil: now + this.#openMs } : record);
  }

  isOpen(host: string): boolean {
    return this.#now() < (this.#timeouts.get(host)?.openUntil ?? 0);
  }
}
