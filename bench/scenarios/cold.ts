import type { Card } from '#contracts';
import { MODE_NAMES, type Scenario } from '../bench.ts';
import {
  createColdUrl,
  compareServers,
  type CardResult,
  measureRound,
  measureCold,
  warmUp,
  type Workload,
} from '../cards.ts';
import { parseJson } from '../client.ts';
import { type Server, startPeer, startProduct } from '../servers.ts';

const PEER_NAMES = { 'metascraper-satori': 'metascraper + satori + resvg', 'unfurl-takumi': 'unfurl.js + takumi' };

function createColdScenario(name: string, peers: (keyof typeof PEER_NAMES)[], workload: Workload): Scenario {
  return async (bench, mode) => {
    await using stack = new AsyncDisposableStack();
    const servers: Server[] = [];
    for (const peer of peers) servers.push(stack.use(await startPeer(peer, bench.env)));
    servers.push(stack.use(await startProduct(bench, mode)));
    for (const server of servers) await warmUp(bench, server, 12, workload);
    const totals = await compareServers(servers, 4, (server) =>
      measureCold(bench, server, bench.scaleSeconds(3), workload),
    );

    const own = totals.pop()!;
    const rowKey = { table: bench.options.savedPages ? `${name}-saved` : name, mode: MODE_NAMES[mode] };
    const peerRate = Math.max(...totals.map(({ rate }) => rate));
    const ratio = { value: own.rate / peerRate, atLeast: mode === 'services' ? 2 : 2.5 };
    peers.forEach((peer, index) => bench.results.add({ ...rowKey, subject: PEER_NAMES[peer] }, totals[index]!.figures));
    bench.results.add({ ...rowKey, subject: 'linkcard' }, { ...own.figures, 'Times the fastest peer': ratio });
  };
}

export const cold = createColdScenario('cold', ['metascraper-satori', 'unfurl-takumi'], {});
// metascraper rejects a URL in the reserved domain of the HTTPS sites.
export const coldTls = createColdScenario('cold-tls', ['unfurl-takumi'], { https: true, page: { cdn: true } });

export const dataOnly: Scenario = async (bench, mode) => {
  const preview = async ({ client }: Server): Promise<CardResult> => {
    using page = await createColdUrl(bench);
    const start = performance.now();
    const response = await client.post('/v1/cards?wait=30', { url: page.url, layout: 'none' });
    const isValid =
      response.status === 200 && JSON.stringify(parseJson<Card>(response).preview).includes(`/photo/${page.id}`);
    return { ms: performance.now() - start, isValid: () => Promise.resolve(isValid) };
  };
  const round = (server: Server) => measureRound(server, bench.scaleSeconds(2), () => preview(server));

  await using metascraper = await startPeer('metascraper-satori');
  await using product = await startProduct(bench, mode);
  for (const server of [metascraper, product]) await round(server);
  const [peer, own] = await compareServers([metascraper, product], 2, round);

  const rowKey = { table: 'data-only', mode: MODE_NAMES[mode] };
  const ratio = { value: own!.rate / peer!.rate, atLeast: 5 };
  bench.results.add({ ...rowKey, subject: 'got + metascraper' }, peer!.figures);
  bench.results.add({ ...rowKey, subject: 'linkcard' }, { ...own!.figures, 'Times the peer': ratio });
};
