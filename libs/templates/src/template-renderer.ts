import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Lane, TemplateSource } from '#contracts';
import { ProcessPool } from './process-pool.ts';
import type { SandboxApi, TemplateRequest } from './protocol.ts';
import { Quarantine } from './quarantine.ts';
import type { TemplateSettings } from './settings.ts';
import { type CallSpeed, SLOW_NICENESS } from './template-process.ts';

interface PendingCall {
  lane: Lane;
  since: number;
  state: 'queued' | 'quarantined' | 'running';
}

const serializeSource = ({ html, width, height }: TemplateSource) => `${width} ${height} ${html}`;

/**
 * Evaluates and renders templates in child processes. The speed of a template's last call selects the pool of its next
 * one, so a slow or unproven template never holds a process that fast ones need.
 */
export class TemplateRenderer {
  readonly #pools: Record<CallSpeed, ProcessPool>;
  readonly #speeds = new LRUCache<string, 'fast' | 'slow'>({ max: 10_000 });
  /** Otherwise a template that is slow only with cold caches would end one fast process after another. */
  readonly #recentlySlow = new LRUCache<string, true>({ max: 10_000, ttl: 60_000 });
  readonly #quarantine = new Quarantine();
  readonly #pendingCalls = new Set<PendingCall>();
  readonly #isShared: boolean;

  /** With `isShared`, there are other clients to protect, so the calls of a quarantined template are delayed and limited. */
  constructor(settings: TemplateSettings, { isShared = false } = {}) {
    this.#isShared = isShared;
    const size = settings.maxProcesses;
    this.#pools = {
      fast: new ProcessPool(settings, { size, niceness: 0, idleTimeoutMs: 300_000 }),
      slow: new ProcessPool(settings, { size, niceness: SLOW_NICENESS, idleTimeoutMs: 30_000 }),
      overLimit: new ProcessPool(settings, { size: 1, niceness: 19, idleTimeoutMs: 30_000 }),
    };
  }

  /** Rejects with a `TemplateError`, as the other methods do. */
  render(request: TemplateRequest, lane: Lane = 'live') {
    const { client, name, source } = request.template;
    return this.#call('render', request, { client, name, content: serializeSource(source) }, lane);
  }

  checkTemplate(client: string, name: string, source: TemplateSource) {
    return this.#call('checkTemplate', source, { client, name: `check:${name}`, content: serializeSource(source) });
  }

  checkAsset(client: string, name: string, bytes: Uint8Array) {
    return this.#call('checkAsset', bytes, { client, name: `asset:${name}`, content: bytes });
  }

  /** A call is running while it holds a process. Until then it is quarantined if its template is, and else queued. */
  getLoad(lane: Lane, now: number) {
    const selectCalls = (state: PendingCall['state']) =>
      [...this.#pendingCalls].filter((call) => call.lane === lane && call.state === state);
    const queued = selectCalls('queued');
    return {
      runningCount: selectCalls('running').length,
      quarantinedCount: selectCalls('quarantined').length,
      queuedCount: queued.length,
      oldestQueuedMs: now - Math.min(now, ...queued.map(({ since }) => since)),
    };
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#pools).map((pool) => pool.close()));
  }

  async #call<Method extends keyof SandboxApi>(
    method: Method,
    argument: Parameters<SandboxApi[Method]>[0],
    { client, name, content }: { client: string; name: string; content: string | Uint8Array },
    lane: Lane = 'live',
  ): Promise<Awaited<ReturnType<SandboxApi[Method]>>> {
    const key = JSON.stringify([client, name]);
    // A changed template is not quarantined for the overruns of its earlier version.
    const versionKey = key + hash('sha256', content);
    // The first template has no other to delay, which saves the CLI a second process.
    if (this.#speeds.size === 0 && method === 'render') this.#speeds.set(key, 'fast');
    const getSpeed = () => (this.#quarantine.has(versionKey) ? 'overLimit' : (this.#speeds.get(key) ?? 'slow'));
    const onSpeed = (speed: CallSpeed) => {
      if (speed === 'overLimit') this.#quarantine.recordOverrun(versionKey);
      if (speed !== 'fast') this.#recentlySlow.set(key, true);
      // The speed of one upload's check says nothing about the next upload.
      this.#speeds.set(key, method === 'render' && !this.#recentlySlow.has(key) ? 'fast' : 'slow');
    };
    const since = Date.now();
    for (;;) {
      const speed = getSpeed();
      const pool = this.#pools[speed];
      const call: PendingCall = { lane, since, state: speed === 'overLimit' ? 'quarantined' : 'queued' };
      const callIfCurrent = async () => {
        // Checked again with the permit held, because an earlier call in the queue may have changed the speed.
        if (getSpeed() !== speed) return undefined;
        call.state = 'running';
        const value = await pool.call(client, { method, argument }, onSpeed);
        // A call that only lists remote images has rendered nothing yet.
        if (!Object.hasOwn(value as object, 'imageUrls')) this.#quarantine.release(versionKey);
        return value as Awaited<ReturnType<SandboxApi[Method]>>;
      };
      const run = () => pool.withPermit(client, lane, callIfCurrent);
      const isDelayed = speed === 'overLimit' && this.#isShared;
      this.#pendingCalls.add(call);
      const result = isDelayed ? this.#quarantine.runAfterCooldown(client, versionKey, run) : run();
      const value = await result.finally(() => this.#pendingCalls.delete(call));
      if (value !== undefined) return value;
    }
  }
}
