import { CardError } from '#contracts';
import { Connector } from '#http-client';
import { log } from '#telemetry';
import { FileInspector } from '#rendering';
import { CardFetch } from './card-fetch.ts';
import { Download } from './download.ts';
import { fetchImage } from './fetch-image.ts';
import { IconCache } from './icon-cache.ts';
import type { FetchResult, FetchHooks, FetchRequest } from './request.ts';
import { createRobotsCheck } from './robots.ts';
import { type DownstreamCapacity, type Load, Scheduler } from './scheduling/scheduler.ts';
import type { HostQueues } from './scheduling/host-queues.ts';
import type { FetchSettings } from './settings.ts';
import { FetchContext, getHostAndPort } from './fetch-context.ts';

export type { Load };

export interface Fetcher {
  readonly scheduler: Scheduler;
  /** Rejects with a `CardError`, or with a `JobDeferredError` if the request has a lane or `isBackground`. */
  fetch(request: FetchRequest, hooks?: FetchHooks): Promise<FetchResult>;
  /** Downloads `request.url` as an image file. Rejects as `fetch` does. */
  fetchImage(request: FetchRequest, hooks?: FetchHooks): Promise<Uint8Array>;
  getLoad(): Load;
  /** Aborts the fetches in flight. */
  close(): Promise<void>;
}

export const STOPPED_ERROR = new CardError('overloaded', 'The fetcher was stopped.', { retryAfterMs: 0 });

export function createFetcher(
  settings: FetchSettings,
  getDownstreamCapacity: DownstreamCapacity = () => Infinity,
  hosts?: HostQueues,
): Fetcher {
  const dependencies = {
    settings,
    scheduler: new Scheduler(settings, getDownstreamCapacity, hosts),
    connector: new Connector(settings),
    checkRobots: settings.obeyRobots ? createRobotsCheck() : undefined,
    sendCanary: (url: URL) => void sendCanary(url),
    inspector: new FileInspector(settings.decoderLimits),
  };
  const icons = new IconCache();
  const contexts = new Set<FetchContext>();
  const createContext = (request: FetchRequest) => {
    const context = new FetchContext(dependencies, request);
    contexts.add(context);
    return context;
  };
  const end = (context: FetchContext) => {
    contexts.delete(context);
    context.end(STOPPED_ERROR);
  };

  const canaryHosts = new Set<string>();
  async function sendCanary(url: URL): Promise<void> {
    const host = getHostAndPort(url);
    if (canaryHosts.has(host)) return;
    canaryHosts.add(host);
    const context = createContext({ url: url.href, language: 'en', layout: 'none', isBackground: true });
    try {
      await context.acquirePermits(url, {});
      const download = await Download.start(context, url, { headers: {} }, context.createDeadline(settings.pageMs));
      dependencies.scheduler.outages.recordResponse(host, url.href);
      await download.close();
    } catch (err) {
      if (!(err instanceof CardError)) log.error({ err, host }, 'the canary request threw an unexpected error');
    } finally {
      canaryHosts.delete(host);
      end(context);
    }
  }

  return {
    scheduler: dependencies.scheduler,
    async fetch(request, hooks = {}) {
      const context = createContext(request);
      try {
        const hostWaitMs = await context.acquirePermits(new URL(request.url), hooks);
        hooks.onStart?.(hostWaitMs);
        const card = new CardFetch(context, icons, hooks);
        const fetched = await card.run();
        // A pending icon keeps the context open, but must not keep the image's bytes reserved.
        dependencies.scheduler.budget.release(context.reservation, Infinity);
        if (card.icon) void card.icon.then(() => end(context));
        else end(context);
        return fetched;
      } catch (error) {
        end(context);
        hooks.onError?.(context.redirects);
        throw error;
      }
    },
    async fetchImage(request, hooks = {}) {
      const context = createContext(request);
      try {
        const hostWaitMs = await context.acquirePermits(new URL(request.url), hooks);
        hooks.onStart?.(hostWaitMs);
        const bytes = await fetchImage(context);
        hooks.onImage?.(context.redirects);
        return bytes;
      } finally {
        end(context);
      }
    },
    getLoad: () => dependencies.scheduler.getLoad(),
    close() {
      contexts.forEach(end);
      dependencies.connector.close();
      return dependencies.inspector.close();
    },
  };
}
