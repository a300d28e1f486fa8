import { setImmediate } from 'node:timers/promises';
import { matchesGlob } from '#extraction';

// The robots-parser package is not used: its time is the product of the user-agent count and the rule count.
const ITEMS_PER_TURN = 1024;
const MAX_PATTERN_LENGTH = 8192;
const DIRECTIVE = /^[ \t]*(user-agent|allow|disallow)[ \t]*:([^#\r\n]*)/gim;

export interface RobotsRule {
  isAllowed: boolean;
  pattern: string;
}

/** The rules of the groups that name `productToken`, else those of the `*` groups, as RFC 9309 defines. */
export async function parseRobotsRules(text: string, productToken: string): Promise<RobotsRule[]> {
  const token = productToken.toLowerCase();
  const rulesByAgent = new Map<string, RobotsRule[]>();
  const groupAgents = new Set<string>();
  let hasGroupRules = false;
  let count = 0;
  for (const [, name = '', rawValue = ''] of text.matchAll(DIRECTIVE)) {
    if (++count % ITEMS_PER_TURN === 0) await setImmediate();
    const [directive, value] = [name.toLowerCase(), rawValue.trim()];
    if (directive === 'user-agent') {
      if (hasGroupRules) groupAgents.clear();
      hasGroupRules = false;
      const agent = value.split('/', 1)[0]!.trim().toLowerCase();
      if (agent !== token && agent !== '*') continue;
      groupAgents.add(agent);
      if (!rulesByAgent.has(agent)) rulesByAgent.set(agent, []);
      continue;
    }
    hasGroupRules = true;
    if (!value || value.length > MAX_PATTERN_LENGTH) continue;
    const rule = { isAllowed: directive === 'allow', pattern: normalizeEscapes(value) };
    for (const agent of groupAgents) rulesByAgent.get(agent)!.push(rule);
  }
  return rulesByAgent.get(token) ?? rulesByAgent.get('*') ?? [];
}

/** The longest matching pattern decides, and `Allow` wins a tie. */
export async function isAllowedByRobots(rules: RobotsRule[], url: URL): Promise<boolean> {
  const path = normalizeEscapes(url.pathname + url.search);
  let best: RobotsRule = { isAllowed: true, pattern: '' };
  for (const [index, rule] of rules.entries()) {
    if ((index + 1) % ITEMS_PER_TURN === 0) await setImmediate();
    const { pattern, isAllowed } = rule;
    if (pattern.length + Number(isAllowed) <= best.pattern.length) continue;
    const glob = pattern.endsWith('$') ? pattern.slice(0, -1) : `${pattern}*`;
    if (matchesGlob(glob.split(/\*+/), path)) best = rule;
  }
  return best.isAllowed;
}

function normalizeEscapes(path: string): string {
  return encodeURI(path.toWellFormed()).replace(/%25([\da-f]{2})/gi, (_, hex: string) => `%${hex.toUpperCase()}`);
}
