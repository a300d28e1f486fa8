import * as fc from 'fast-check';
import { getRoundRobinOrder } from './round-robin.ts';

test("every host's first URL precedes any host's second", () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom('a', 'b', 'c', 'd')), (hosts) => {
      const sortKeys = getRoundRobinOrder(hosts, 0);
      const served = [...hosts.keys()].sort((a, b) => sortKeys[a] - sortKeys[b]).map((position) => hosts[position]);
      expect(new Set(served.slice(0, new Set(hosts).size))).toEqual(new Set(hosts));
    }),
    { seed: 7, numRuns: 1000 },
  );
});
