import { setTimeout as sleep } from 'node:timers/promises';
import { CardError, type RenderOptions } from '#contracts';
import { JobDeferredError } from '#fetching';
import type { LocalPipeline, PageRequest } from '#pipeline';
import type { BatchResult, CardSource } from './batch-result.ts';

/** The limit on active fetches. A stalled fetch stops counting, and then costs only its socket. */
const MAX_ACTIVE = 32;
const PAGE_STALL_MS = 200;
const IMAGE_STALL_MS = 1000;
const MAX_OPEN = 1024;
/** No fetch starts while this many source images wait in memory to be rendered. */
const MAX_BACKLOG = 8;
/** Only 64 URLs of a host are open at once, so a long delay would keep the others from becoming probes. */
const MAX_HOST_DOWN_DELAY_MS = 250;

/** Creates the cards in this process. */
export function createLocalSource(
  pipeline: LocalPipeline,
  pageOptions: Omit<PageRequest, 'url'>,
  renditions: RenderOptions[],
): CardSource {
  return (jobs, saveResult, signal) => {
    const { promise: ended, resolve, reject } = Promise.withResolvers<void>();
    const open = new Set<string>();
    const active = new Map<string, NodeJS.Timeout>();
    signal.addEventListener('abort', () => reject(signal.reason as Error));

    function markInactive(url: string) {
      clearTimeout(active.get(url));
      active.delete(url);
    }

    function markActive(url: string, ms: number) {
      markInactive(url);
      const onStall = () => {
        markInactive(url);
        startJobs();
      };
      active.set(url, setTimeout(onStall, ms));
    }

    async function start(url: string) {
      open.add(url);
      markActive(url, PAGE_STALL_MS);
      const hasTimedOut = jobs.hasTimedOut(url);
      const page = { url, requestUrl: jobs.getRequestUrl(url), ...pageOptions, isBackground: true, hasTimedOut };
      const result = await pipeline
        .createCards(page, renditions, () => markActive(url, IMAGE_STALL_MS))
        .then(
          (cards) => ({
            ...(cards.find((card) => card.pictureFailed) ?? cards[0]!),
            images: cards.map(({ image }) => image),
          }),
          (error: unknown) => (error instanceof JobDeferredError ? error : toErrorResult(error)),
        );
      signal.throwIfAborted();
      if (result instanceof JobDeferredError) await defer(url, result, hasTimedOut);
      else {
        await saveResult(url, result);
        jobs.release(url);
      }
      markInactive(url);
      open.delete(url);
      startJobs();
    }

    async function defer(url: string, { reason, delayMs }: JobDeferredError, hasTimedOut: boolean) {
      markInactive(url);
      startJobs();
      await sleep(reason === 'host_down' ? Math.min(delayMs, MAX_HOST_DOWN_DELAY_MS) : delayMs);
      signal.throwIfAborted();
      jobs.requeue(url, hasTimedOut || reason === 'timed_out');
    }

    function startJobs() {
      while (
        !signal.aborted &&
        active.size < MAX_ACTIVE &&
        open.size < MAX_OPEN &&
        pipeline.renderBacklog < MAX_BACKLOG
      ) {
        const url = jobs.take();
        if (url === undefined) break;
        start(url).catch(reject);
      }
      if (open.size === 0) resolve();
    }

    signal.throwIfAborted();
    startJobs();
    return ended;
  };
}

function toErrorResult(error: unknown): BatchResult {
  return { error: error instanceof CardError ? error.toJSON() : { code: 'internal_error', message: String(error) } };
}
