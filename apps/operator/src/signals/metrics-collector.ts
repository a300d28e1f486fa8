import { get, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import type { V1Pod } from '@kubernetes/client-node';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { withTimeout } from '#async';
import { LANES, type Stage } from '#contracts';
import { Broker } from '#messaging';
import { log } from '#telemetry';
import { getMetricsUrl } from '../cluster/pods.ts';
import { OperatorSettings } from '../settings.ts';
import { parseStoreMetrics, parseWebMetrics, parseWorkerMetrics, type StoreMetrics } from './pod-metrics.ts';
import type { Observation, ScaledStage } from './samples.ts';

/** The fraction of an interval that a decision waits for a scrape. A later response is cached for the next one. */
const SCRAPE_WAIT_FRACTION = 0.6;
const SCRAPE_TTL_MS = 5000;

/** Collects queue depths from the broker and metrics from the pods. */
@Injectable()
export class MetricsCollector {
  /** Each pod's last metrics response, by UID. */
  private readonly metricsTexts = new LRUCache<string, string>({ max: 5000, ttl: SCRAPE_TTL_MS });
  private readonly scrapes = new Map<string, Promise<void>>();

  constructor(
    private readonly settings: OperatorSettings,
    private readonly broker: Broker,
  ) {}

  async collect(stage: ScaledStage, workers: V1Pod[], webPods: V1Pod[]): Promise<Observation> {
    if (stage === 'web') {
      const pods = await this.scrapePods(workers, parseWebMetrics);
      return { stage, atMs: performance.now(), broker: null, pods, store: null };
    }
    const [fetch, browse, render, pods, store] = await Promise.all([
      this.getQueueDepths('fetch'),
      this.getQueueDepths('browse'),
      this.getQueueDepths('render'),
      this.scrapePods(workers, (text) => parseWorkerMetrics(text, stage)),
      this.getStoreMetrics(webPods),
    ]);
    return {
      stage,
      atMs: performance.now(),
      broker: fetch && browse && render && { fetch, browse, render },
      pods,
      store,
    };
  }

  private async scrapePods<T>(pods: V1Pod[], parse: (text: string) => T): Promise<Map<string, T>> {
    const entries = pods.map(async (pod) => [pod.metadata!.uid!, parse(await this.getMetricsText(pod))] as const);
    return new Map(await Promise.all(entries));
  }

  private async getQueueDepths(stage: Stage) {
    const [live, bulk] = await Promise.all(LANES.map((lane) => this.broker.inspect(`${stage}.${lane}`)));
    return live && bulk ? { live: live.ready, bulk: bulk.ready } : null;
  }

  /** Every web pod reports the whole database, so the second scrape is only a fallback. */
  private async getStoreMetrics(webPods: V1Pod[]): Promise<StoreMetrics | null> {
    const metricsTexts = await Promise.all(webPods.slice(0, 2).map((pod) => this.getMetricsText(pod)));
    return metricsTexts.map(parseStoreMetrics).find((metrics) => metrics !== null) ?? null;
  }

  /** Returns an empty string if the pod has not responded within SCRAPE_TTL_MS. */
  private async getMetricsText(pod: V1Pod): Promise<string> {
    const uid = pod.metadata!.uid!;
    const url = getMetricsUrl(pod);
    if (url && !this.scrapes.has(uid)) {
      const scrape = this.scrape(uid, url).finally(() => this.scrapes.delete(uid));
      this.scrapes.set(uid, scrape);
      await withTimeout(SCRAPE_WAIT_FRACTION * this.settings.intervalMs, scrape, undefined);
    }
    return this.metricsTexts.get(uid) ?? '';
  }

  private async scrape(uid: string, url: string): Promise<void> {
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        get(url, { signal: AbortSignal.timeout(SCRAPE_TTL_MS) }, resolve).on('error', reject);
      });
      const metricsText = await text(response);
      this.metricsTexts.set(uid, response.statusCode === 200 ? metricsText : '');
    } catch (err) {
      this.metricsTexts.delete(uid);
      log.debug({ err, url }, 'metrics scrape failed');
    }
  }
}
