import * as fc from 'fast-check';
import { SocketLimiter, SocketPermit } from './socket-limiter.ts';
import { MemoryBudget } from './memory-budget.ts';
import { CircuitBreaker } from './circuit-breaker.ts';
import { HostQueues, HostPermit } from './host-queues.ts';

const lane = fc.constantFrom('live' as const, 'bulk' as const);
const steps = fc.array(
  fc.record({
    act: fc.constantFrom('join', 'join', 'join', 'release', 'recordActivity'),
    lane,
    flag: fc.boolean(),
    pick: fc.nat(),
    ms: fc.nat(200),
  }),
  { maxLength: 150, size: 'max' },
);
const check = (property) => fc.assert(property, { seed: 1, numRuns: 60 });
const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

test('admission keeps the cap and the live reserve, and preempts only the longest-idle fetch, once', () =>
  check(
    fc.property(steps, (script) => {
      let now = 0;
      const socketLimiter = new SocketLimiter({ maxSockets: 8, stallMs: 1000, bulkFetches: 3 }, () => now);
      const permits: SocketPermit[] = [];
      const grantedPermits = () => [...socketLimiter.grantedPermits];
      for (const { act, lane, flag, pick, ms } of script) {
        now += ms;
        if (act === 'join') {
          const preempt = () => {
            expect([permit.request.wasPreempted, now - permit.since >= 250, socketLimiter.sockets]).toEqual([
              false,
              true,
              7,
            ]);
            expect(
              grantedPermits().filter((other) => !other.request.wasPreempted && other.since < permit.since),
            ).toEqual([]);
          };
          const permit = new SocketPermit({
            lane,
            wasPreempted: lane === 'bulk' && flag,
            needsRendering: true,
            returning: false,
            preempt,
          });
          permits.push(permit);
          socketLimiter.enqueue(permit);
        } else if (permits.length > 0) socketLimiter[act](permits[pick % permits.length]);
        while (socketLimiter.admitNext(() => true));
        expect(socketLimiter.sockets).toBe(grantedPermits().length);
        expect(socketLimiter.sockets).toBeLessThanOrEqual(8);
        expect(grantedPermits().filter(({ request }) => request.lane === 'bulk').length).toBeLessThanOrEqual(5);
        expect(grantedPermits().filter(({ request }) => request.wasPreempted).length).toBeLessThanOrEqual(4);
        const liveWaits = socketLimiter.queues.some((queue) =>
          [...queue].some(({ request }) => request.lane === 'live'),
        );
        if (liveWaits) expect(socketLimiter.sockets).toBe(8);
      }
      permits.forEach((permit) => socketLimiter.release(permit));
      expect([socketLimiter.sockets, socketLimiter.activeBulk, socketLimiter.hasWaiting]).toEqual([0, 0, false]);
    }),
  ));

test('a preempted live fetch starts although the preempted bulk fetches have used up their share', () => {
  const socketLimiter = new SocketLimiter({ maxSockets: 8, stallMs: 1000, bulkFetches: 64 }, () => 0);
  const requestPermit = (lane) => {
    const permit = new SocketPermit({ lane, wasPreempted: true, needsRendering: true, returning: false });
    socketLimiter.enqueue(permit);
    socketLimiter.admitNext(() => true);
    return permit.granted;
  };
  const lanes = ['bulk', 'bulk', 'bulk', 'bulk', 'bulk', 'live', 'live'];
  expect(lanes.map(requestPermit)).toEqual([true, true, true, true, false, true, false]);
});

test('lending leaves 1,024 sockets, of which preempted fetches hold at most their share', () => {
  const socketLimiter = new SocketLimiter({ maxSockets: 1100, stallMs: 1000, bulkFetches: 64 }, () => 0);
  const createPermits = (wasPreempted: boolean) =>
    Array.from(
      { length: 1100 },
      () => new SocketPermit({ lane: 'live', wasPreempted, needsRendering: true, returning: false }),
    );
  const countAdmitted = (permits: SocketPermit[]) => {
    for (const permit of permits) socketLimiter.enqueue(permit);
    while (socketLimiter.admitNext(() => true));
    return permits.filter(({ granted }) => granted).length;
  };
  const lent = createPermits(false).filter((permit) => socketLimiter.tryLend(permit));
  expect([lent.length, countAdmitted(createPermits(true)), countAdmitted(createPermits(false))]).toEqual([
    76, 640, 384,
  ]);
  for (const permit of lent) socketLimiter.release(permit);
  expect(socketLimiter.sockets).toBe(1024);
});

test('idle bulk fetches stop counting toward bulkFetches', () => {
  let now = 0;
  const socketLimiter = new SocketLimiter({ maxSockets: 100, stallMs: 1000, bulkFetches: 1 }, () => now);
  const request = { lane: 'bulk', wasPreempted: false, needsRendering: true, returning: false } as const;
  const [first, second] = [new SocketPermit(request), new SocketPermit(request)];
  [first, second].forEach((permit) => socketLimiter.enqueue(permit));
  expect([socketLimiter.admitNext(() => true), socketLimiter.admitNext(() => true)]).toEqual([first, undefined]);
  now = 500;
  expect(socketLimiter.admitNext(() => true)).toBe(second);
});

test('a host keeps both limits, grants live permits first, and leaves no capacity unused', () =>
  check(
    fc.property(steps, (script) => {
      let now = 0;
      const hosts = new HostQueues({ hostConcurrency: 2, hostMaxRequests: 8, stallMs: 300 }, () => now);
      const hostPermits: HostPermit[] = [];
      const holders = () => hostPermits.filter((hostPermit) => hostPermit.granted);
      const active = () => holders().filter((hostPermit) => now - hostPermit.lastActivityAt < 300).length;
      for (const { act, lane, flag, pick, ms } of script) {
        now += ms;
        const before = holders();
        if (act === 'join') hosts.enqueue(hostPermits[hostPermits.push(new HostPermit('a:80', lane, flag)) - 1]);
        else if (hostPermits.length > 0 && act === 'heard')
          hosts.recordActivity(hostPermits[pick % hostPermits.length]);
        else if (hostPermits.length > 0) hosts.release(hostPermits.splice(pick % hostPermits.length, 1)[0]);
        hosts.advanceAll();
        const waiting = hostPermits.filter((hostPermit) => !hostPermit.granted);
        for (const granted of holders().filter((hostPermit) => !before.includes(hostPermit))) {
          expect(active()).toBeLessThanOrEqual(2);
          expect(waiting.filter(({ rank }) => rank < granted.rank)).toEqual([]);
        }
        expect(holders().length).toBeLessThanOrEqual(8);
        expect(holders().filter((hostPermit) => hostPermit.lane === 'bulk').length).toBeLessThanOrEqual(7);
        if (waiting.some((hostPermit) => hostPermit.lane === 'live'))
          expect(active() >= 2 || holders().length === 8).toBe(true);
      }
      hostPermits.forEach((hostPermit) => hosts.release(hostPermit));
      expect(hosts.queues.size).toBe(0);
    }),
  ));

describe('the memory budget', () => {
  test('lets every body finish, and holds no more than its limit and what is in flight', () =>
    check(
      fc.asyncProperty(
        fc.array(fc.tuple(lane, fc.integer({ min: 1, max: 30 })), { size: 'medium' }),
        async (bodies) => {
          const budget = new MemoryBudget(100);
          const read = async ([lane, chunks]) => {
            const reservation = { lane, bytes: 0 };
            for (let n = 0; n < chunks; n++) {
              await budget.reserve(reservation, 1);
              expect(budget.used).toBeLessThanOrEqual(100 + 2 * 30 + bodies.length);
            }
            budget.release(reservation, Infinity);
            return chunks;
          };
          expect(sum(await Promise.all(bodies.map(read)))).toBe(sum(bodies.map(([, chunks]) => chunks)));
          expect(budget.used).toBe(0);
        },
      ),
    ));

  test('pauses bulk reads while live reads continue', () => {
    const budget = new MemoryBudget(100);
    const waits = (lane, bytes) => budget.reserve({ lane, bytes: 0 }, bytes) !== undefined;
    expect([waits('bulk', 60), waits('bulk', 1), waits('live', 10), waits('live', 10)]).toEqual([
      false,
      true,
      false,
      false,
    ]);
  });
});

describe('the circuit breaker', () => {
  let now = 0;
  const after = (timeouts: (string | null)[], recordResponse = false) => {
    const breaker = new CircuitBreaker(15_000, () => now);
    if (recordResponse) breaker.recordResponse('a:80');
    for (const path of timeouts) breaker.recordTimeout('a:80', path);
    return breaker;
  };
  const paths = (count: number) => Array.from({ length: count }, (_, n) => `/${n}`);

  test.each([
    ['31 hung paths', paths(31), false, false],
    ['32 hung paths', paths(32), false, true],
    ['one path, many times', Array(100).fill('/'), false, false],
    ['many timeouts and one response', paths(500), true, false],
    ['three unanswered connections', Array(3).fill(null), false, false],
    ['four unanswered connections', Array(4).fill(null), false, true],
  ])('%s', (_kind, timeouts, recordResponse, down) =>
    expect(after(timeouts, recordResponse).isOpen('a:80')).toBe(down),
  );

  test('opens for a limited time, and for that port only', () => {
    const breaker = after(paths(32));
    now += 14_999;
    expect([breaker.isOpen('a:80'), breaker.isOpen('a:81')]).toEqual([true, false]);
    now += 1;
    expect(breaker.isOpen('a:80')).toBe(false);
  });
});
