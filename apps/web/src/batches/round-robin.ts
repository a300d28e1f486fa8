/** The sort key is a time, so that a later batch of the same client is interleaved with this one. */
const MS_PER_POSITION = 20;

/** Returns a sort key for each URL: every host's first URL, then every host's second, and so on. */
export function getRoundRobinOrder(hosts: readonly string[], now: number): number[] {
  const seen = new Map<string, number>();
  const rounds = hosts.map((host) => {
    const round = seen.get(host) ?? 0;
    seen.set(host, round + 1);
    return round;
  });
  const sortKeys = new Array<number>(hosts.length);
  const sortedIndexes = [...hosts.keys()].sort((a, b) => rounds[a]! - rounds[b]!);
  sortedIndexes.forEach((position, rank) => (sortKeys[position] = now + rank * MS_PER_POSITION));
  return sortKeys;
}
