import { type Attempt, OutageTracker } from './outage-tracker.ts';

const LIMITS = { hostDownMs: 16_000, hostConcurrency: 8, stallMs: 1000, pageMs: 8000 };
const PROBE_INTERVAL_MS = 2000;
const HOST = 'a.example:443';

function createTracker() {
  const clock = { now: 0 };
  const tracker = new OutageTracker(
    LIMITS,
    () => clock.now,
    () => 0,
  );
  const start = () => (tracker.admit(HOST) as { attempt: Attempt }).attempt;
  const respond = (attempt: Attempt) => (
    tracker.recordResponse(HOST, 'https://a.example/ok'),
    tracker.release(attempt)
  );
  /** In `pattern`, `.` is a request that gets a response, and `x` one that times out. */
  function run(pattern: string, spacingMs = 0) {
    const attempts = [...pattern].map(() => ((clock.now += spacingMs), start()));
    attempts.filter((_, index) => pattern[index] === '.').forEach(respond);
    clock.now += LIMITS.pageMs;
    return attempts
      .filter((_, index) => pattern[index] === 'x')
      .map((attempt) => tracker.recordTimeout(attempt, false));
  }
  /** Advances the clock as a batch would, with a job for each probe interval. */
  function probeFor(ms: number) {
    for (const endsAt = clock.now + ms; clock.now < endsAt; clock.now += PROBE_INTERVAL_MS) tracker.admit(HOST);
  }
  return { clock, tracker, start, respond, run, probeFor, getAction: () => tracker.admit(HOST).action };
}

test.each([
  ['the only request to its host', 'x', 0, false],
  ['dead paths among live ones', '.x..xx.xxx.', 0, false],
  ['the last path of a live host', '...x', 0, false],
  ['a host that never responded', 'xx', 0, true],
  ['a host that stopped responding', '...xx', 0, true],
  ['a full window of requests', '.xxxxxxxx.', 0, true],
  ['few requests over more than the stall time', '.xx.', 1000, true],
])('a timeout of %s (%s, %i ms apart) is retried: %s', (_name, pattern, spacingMs, isRetried) => {
  const decisions = createTracker().run(pattern, spacingMs);
  expect(new Set(decisions.map(({ retryDelayMs }) => retryDelayMs !== null))).toEqual(new Set([isRetried]));
});

test('an outage admits one probe per interval, on that host only, until a response', () => {
  const { clock, tracker, run, start, respond, getAction } = createTracker();
  run('xx');
  expect([getAction(), tracker.admit('b.example:443').action]).toEqual(['defer', 'start']);
  clock.now += PROBE_INTERVAL_MS;
  const probe = start();
  expect([probe.isProbe, getAction()]).toEqual([true, 'defer']);
  respond(probe);
  expect([start().isProbe, start().isProbe]).toEqual([false, false]);
});

test('a host that has responded gets a canary request, and an outage only if that stalls', () => {
  const { clock, run, getAction } = createTracker();
  expect(run('.xx')[0].canaryUrl).toBe('https://a.example/ok');
  expect(getAction()).toBe('start');
  clock.now += PROBE_INTERVAL_MS;
  expect(getAction()).toBe('defer');
});

test('a second timeout is final, unless the request was a probe', () => {
  const { clock, tracker, run, start, respond } = createTracker();
  run('xx');
  clock.now += PROBE_INTERVAL_MS;
  const probe = start();
  respond(((clock.now += PROBE_INTERVAL_MS), start()));
  const [secondAttempt] = [start(), start()];
  clock.now += LIMITS.pageMs;
  expect(tracker.recordTimeout(probe, true).retryDelayMs).not.toBeNull();
  expect(tracker.recordTimeout(secondAttempt, true).retryDelayMs).toBeNull();
});

test.each([
  [7, LIMITS.hostDownMs],
  [8, 4 * LIMITS.hostDownMs],
])('after %i timeouts, jobs fail once the outage has lasted %i ms', (timeoutCount, limitMs) => {
  const { clock, run, probeFor, getAction } = createTracker();
  run('x'.repeat(timeoutCount));
  probeFor(limitMs - PROBE_INTERVAL_MS);
  expect(getAction()).toBe('start');
  clock.now += PROBE_INTERVAL_MS;
  expect(getAction()).toBe('fail');
});

test('a later batch does not fail on an old probe', () => {
  const { clock, run, probeFor, start, respond, getAction } = createTracker();
  run('xx');
  probeFor(LIMITS.hostDownMs);
  clock.now += LIMITS.pageMs;
  const probe = start();
  expect(getAction()).toBe('defer');
  respond(probe);
  expect(getAction()).toBe('start');
});
