import { LRUCache } from 'lru-cache';
import { CardError } from '#contracts';
import { createHttpError } from './http-errors.ts';
import { RedirectChain } from './redirect-chain.ts';
import { isAllowedByRobots, parseRobotsRules, type RobotsRule } from './robots-rules.ts';
import type { FetchDependencies } from './fetch-context.ts';

/** The minimum parsing limit that RFC 9309 requires. */
const MAX_BYTES = 500 * 1024;

/** Applies robots.txt as RFC 9309 specifies: a missing file allows everything, and an unreachable one nothing. */
export function createRobotsCheck(): FetchDependencies['checkRobots'] {
  const cache = new LRUCache<string, RobotsRule[]>({ maxSize: 4 * 2 ** 20, ttl: 3_600_000 });
  return async (url, context, deadline) => {
    let rules = cache.get(url.origin);
    if (!rules) {
      const chain = new RedirectChain(context, deadline, { ignoresRobots: true });
      const text = await chain.get(`${url.origin}/robots.txt`, 'text/plain', async (download) => {
        if (download.status >= 500 || download.status === 429) throw createHttpError(download);
        return download.ok ? download.readText(MAX_BYTES) : '';
      });
      rules = await parseRobotsRules(text, context.settings.userAgent.split(/[/ ]/, 1)[0]!);
      cache.set(url.origin, rules, { size: 1024 + text.length });
    }
    if (await isAllowedByRobots(rules, url)) return;
    const message = `The robots.txt of ${url.host} disallows the URL (LINKCARD_OBEY_ROBOTS).`;
    throw new CardError('disallowed_by_robots', message);
  };
}
