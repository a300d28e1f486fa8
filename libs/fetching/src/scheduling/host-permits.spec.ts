import { setImmediate } from 'node:timers/promises';
import { HostPermitClient } from './host-permit-client.ts';
import { HostPermitServer } from './host-permit-server.ts';
import { HostPermit, HostQueues } from './host-queues.ts';

const LIMITS = { hostConcurrency: 2, hostMaxRequests: 4, stallMs: 1000 };

/** Two clients and a server, on a manual clock. */
function createCluster() {
  let time = 0;
  const now = () => time;
  const disconnected = new Set<number>();
  const createServer = () =>
    new HostPermitServer(new HostQueues(LIMITS, now), (id, reply) => clients[Number(id)].applyReply(reply), now);
  let server = createServer();
  const clients: HostPermitClient[] = [0, 1].map(
    (id) => new HostPermitClient(LIMITS, (update) => disconnected.has(id) || server.applyUpdate(`${id}`, update), now),
  );
  /** Advances the clock in steps of one heartbeat, and delivers all messages. */
  async function advance(ms = 0) {
    for (const endTime = time + ms; ; time += 250) {
      for (const client of clients) client.checkLeader();
      for (let round = 0; round < 3; round++) await setImmediate();
      server.advance();
      if (time >= endTime) return;
    }
  }
  async function request(clientIndex: number, count: number, lane: 'live' | 'bulk' = 'live') {
    const permits = Array.from({ length: count }, () => new HostPermit('a:80', lane, false));
    for (const permit of permits) clients[clientIndex].enqueue(permit);
    await advance();
    return permits;
  }
  return { clients, disconnected, advance, request, replaceServer: () => (server = createServer()) };
}

const countGranted = (permits: HostPermit[]) => permits.filter(({ granted }) => granted).length;

test("a released permit goes to another fetcher's live request before an earlier bulk request", async () => {
  const { clients, request, advance } = createCluster();
  const bulk = await request(0, 3, 'bulk');
  const live = await request(1, 1);
  expect([countGranted(bulk), countGranted(live)]).toEqual([2, 0]);
  clients[0].release(bulk[0]);
  await advance();
  expect([countGranted(bulk), countGranted(live)]).toEqual([2, 1]);
});

test('active requests keep counting, and stalled ones stop counting up to hostMaxRequests', async () => {
  const { clients, request, advance } = createCluster();
  const [active] = await request(0, 2);
  const waiting = await request(1, 4);
  await advance(500);
  clients[0].recordActivity(active);
  await advance(500);
  expect(countGranted(waiting)).toBe(1);
  await advance(5000);
  expect(countGranted(waiting)).toBe(2);
});

test('the permits of a fetcher that has died are released', async () => {
  const { disconnected, request, advance } = createCluster();
  await request(0, 4);
  await advance(1000);
  disconnected.add(0);
  const waiting = await request(1, 2);
  await advance(2000);
  expect(countGranted(waiting)).toBe(0);
  await advance(1000);
  expect(countGranted(waiting)).toBe(2);
});

test('a fetcher without a leader applies the limits alone, and reports its permits when the leader returns', async () => {
  const { disconnected, request, advance } = createCluster();
  disconnected.add(0);
  const permits = await request(0, 3);
  expect(countGranted(permits)).toBe(0);
  await advance(1000);
  expect(countGranted(permits)).toBe(2);
  disconnected.clear();
  await advance(250);
  expect(countGranted([...permits, ...(await request(1, 1))])).toBe(2);
});

test('a new leader learns the granted and the waiting permits', async () => {
  const { clients, request, advance, replaceServer } = createCluster();
  const granted = await request(0, 2);
  const waiting = await request(1, 1);
  replaceServer();
  await advance(250);
  expect(countGranted(waiting)).toBe(0);
  clients[0].release(granted[0]);
  await advance();
  expect(countGranted(waiting)).toBe(1);
});

test("the leader counts the permits that a fetcher's thread granted while it had no reply", async () => {
  const { clients, request, advance } = createCluster();
  await advance();
  const threadServer = new HostPermitServer(
    clients[0],
    () => {},
    () => 0,
  );
  const requested = [1, 2].map((id) => ({ id, host: 'a:80', lane: 'live' as const, isStarted: false, granted: true }));
  threadServer.applyUpdate('thread', { sequence: 1, isSnapshot: true, requested, activeIds: [], releasedIds: [] });
  await advance();
  const waiting = await request(1, 2);
  expect(countGranted(waiting)).toBe(0);
  threadServer.removeReplica('thread');
  await advance();
  expect(countGranted(waiting)).toBe(2);
});
