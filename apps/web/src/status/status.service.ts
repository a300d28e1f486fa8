import { Injectable } from '@nestjs/common';
import { sql as raw } from 'kysely';
import { LRUCache } from 'lru-cache';
import { type CardStatus, type Queue, QUEUE_NAMES, type Status, type Timings } from '#contracts';
import { version } from '#config';
import { Broker } from '#messaging';
import type { RequestContext } from '../auth/request-context.ts';
import { StoreUsageService } from '../card-store/store-usage.service.ts';
import { BacklogService } from '../jobs/backlog.service.ts';
import { LiveLaneMonitor } from '../jobs/live-lane.monitor.ts';
import { WebSettings } from '../settings.ts';
import { Database } from '../database/database.ts';

const LATENCY_WINDOW_MS = 60_000;
const LATENCY_SAMPLES = 2000;
const RATE_WINDOW_MS = 5000;
const count = raw<number>`count(*)`.as('count');

/** Caches the result of `measure` for `ttl` milliseconds, or for 50 times its duration if that is longer. */
function cacheMeasurement<Value extends object>(ttl: number, measure: () => Promise<Value>): () => Promise<Value> {
  const cache = new LRUCache<'value', Value>({
    max: 1,
    ttl,
    fetchMethod: async (_key, _stale, { options }) => {
      const startedAt = Date.now();
      const value = await measure();
      options.ttl = Math.max(ttl, 50 * (Date.now() - startedAt));
      return value;
    },
  });
  return () => cache.forceFetch('value');
}

/** Measures the whole deployment, from the database and the broker. */
@Injectable()
export class StatusService {
  private readonly getPerformance = cacheMeasurement(900, () => this.measurePerformance());
  private readonly getCardsByStatus = cacheMeasurement(500, () => this.countCardsByStatus());

  constructor(
    private readonly settings: WebSettings,
    private readonly database: Database,
    private readonly broker: Broker,
    private readonly backlog: BacklogService,
    private readonly liveLane: LiveLaneMonitor,
    private readonly usage: StoreUsageService,
  ) {}

  async read({ client, isAdmin }: RequestContext): Promise<Status> {
    const [performance, cardsByStatus, queues, usage] = await Promise.all([
      this.getPerformance(),
      this.getCardsByStatus(),
      this.inspectQueues(),
      this.usage.read(),
    ]);
    const { store } = usage;
    const storeByClient = usage.storeByClient.filter((row) => isAdmin || row.client === client);
    const { traceUrl } = this.settings;
    return {
      version,
      backlog: this.backlog.total,
      cardsByStatus,
      jobs: this.backlog.countByState(),
      queues,
      ...performance,
      workers: this.liveLane.workers,
      store,
      storeByClient,
      traceUrl,
    };
  }

  /** One statement, so that the counts add up. Ready cards are the remainder, since counting them reads a whole index. */
  private async countCardsByStatus(): Promise<Status['cardsByStatus']> {
    const { sql } = this.database;
    const countWhere = (...statuses: CardStatus[]) =>
      sql.selectFrom('renditions').select(count).where('status', 'in', statuses);
    const [row] = await this.database.scan(
      sql
        .selectFrom('store_usage')
        .select(raw<number>`cast(coalesce(sum(cards), 0) as bigint)`.as('total'))
        .select([countWhere('failed').as('failed'), countWhere('queued', 'fetched').as('waiting')]),
    );
    const [failed, waiting] = [row!.failed!, row!.waiting!];
    return { ready: row!.total - failed - waiting, failed, waiting };
  }

  private async inspectQueues(): Promise<Status['queues']> {
    const inspect = async (name: Queue) => {
      const state = await this.broker.inspect(name);
      return state && { name, messages: state.ready, consumers: state.consumers };
    };
    const queues = await Promise.all(QUEUE_NAMES.map(inspect));
    return queues.every((queue) => queue !== null) ? queues : null;
  }

  private async measurePerformance(): Promise<Pick<Status, 'cardsPerSecond' | 'latencyMs'>> {
    const selectRecentlyReady = (ms: number) =>
      this.database.sql
        .selectFrom('renditions')
        .where('status', '=', 'ready')
        .where('updated_at', '>', this.database.getTime() - ms);
    const [recent] = await this.database.scan(selectRecentlyReady(RATE_WINDOW_MS).select(count));
    const live = selectRecentlyReady(LATENCY_WINDOW_MS).select('timings').where('lane', '=', 'live');
    const rows = await this.database.scan(live.orderBy('updated_at', 'desc').limit(LATENCY_SAMPLES));
    const times = Float64Array.from(rows, ({ timings }) => (JSON.parse(timings) as Timings).totalMs ?? 0).sort();
    const getPercentile = (share: number) => times[Math.ceil(share * times.length) - 1]!;
    return {
      cardsPerSecond: (1000 * recent!.count) / RATE_WINDOW_MS,
      latencyMs:
        times.length === 0 ? null : { p50: getPercentile(0.5), p95: getPercentile(0.95), p99: getPercentile(0.99) },
    };
  }
}
