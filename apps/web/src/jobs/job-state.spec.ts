import * as fc from 'fast-check';
import { cardOptionsSchema, createEmptyPreview, createPreviewImage } from '#contracts';
import { createPageState } from '../card-store/page-set.ts';
import { parseCardRequest } from '../cards/card-request.ts';
import { applyRequest } from '../cards/request-transition.ts';
import { applyResult } from './apply-result.ts';
import { MAX_EXPIRED_LEASES } from './job-state.ts';
import { leaseDueJob, needsPageRequest, wakeJob } from './page-state.ts';

const SEEDED = { seed: 7, numRuns: 500 };
const policy = { leaseMs: 60_000, maxRetries: 2, ttlMs: 86_400_000, failedTtlMs: 60_000 };
const url = 'https://site.test/';
const preview = createEmptyPreview(url);
const pageDetails = { images: [], icons: [], redirects: [], isPartial: false };
const ready = { kind: 'ready', preview, image: null, icon: null, pictureFailed: false };
const fail = (code: string, retryAfterMs: number | null) => ({
  kind: 'failed',
  error: { code, message: '' },
  retryAfterMs,
});
const hostDown = { kind: 'deferred', reason: 'host_down', delayMs: 1000, error: { code: 'timeout', message: 'down' } };

/** Drives the pure transitions of one page with a simulated clock. */
function createSimulation() {
  const parse = (options) =>
    parseCardRequest('app', url, cardOptionsSchema.parse(options), { language: 'en', maxUrlLength: 4096 });
  const context = { policy, now: 1000, jitter: 0.5, canPublish: true };
  const simulation = {
    context,
    state: createPageState(parse({})),
    request(options = {}, lane: any = 'live') {
      simulation.state = applyRequest(
        simulation.state,
        parse(options),
        { lane, sort_key: 0, traceparent: null },
        context,
      );
    },
    apply(index: number, result, lease = {}) {
      const card = simulation.state.cards[index];
      const message = {
        timings: {},
        ...result,
        lease: { generation: card.generation, leaseEndsAt: card.job_due_at, ...lease },
      };
      simulation.state = applyResult(simulation.state, card, message, context);
      return message;
    },
    dispatch(elapsedMs: number, isExpiryCounted = true) {
      context.now += elapsedMs;
      for (const index of simulation.state.cards.keys()) {
        simulation.state = wakeJob(simulation.state, simulation.state.cards[index], isExpiryCounted, context);
        simulation.state = leaseDueJob(simulation.state, simulation.state.cards[index], context);
      }
    },
    get card() {
      return simulation.state.cards[0];
    },
  };
  return simulation;
}

const anyStep = fc.oneof(
  fc.record({
    options: fc.record({ layout: fc.constantFrom('large', 'compact', 'picture', 'none'), refresh: fc.boolean() }),
    lane: fc.constantFrom('live', 'bulk'),
  }),
  fc.record({
    index: fc.nat(3),
    result: fc.constantFrom<any>(
      { kind: 'fetched', preview },
      { kind: 'fetched', preview, pageDetails },
      ready,
      { ...ready, pictureFailed: true },
      { ...ready, isIconPending: true },
      { ...ready, pageDetails: { ...pageDetails, isPartial: true } },
      fail('timeout', null),
      fail('http_error', 0),
      fail('internal_error', null),
      hostDown,
    ),
  }),
  fc.record({ elapsedMs: fc.constantFrom(0, 5000, 100_000) }),
);

test('in any sequence of events, one job at most fetches the page, a repeated result is ignored, and all jobs end', () => {
  fc.assert(
    fc.property(fc.array(anyStep, { maxLength: 40, size: 'max' }), (steps: any[]) => {
      const simulation = createSimulation();
      for (const { options, lane, index, result, elapsedMs } of steps) {
        if (options) simulation.request(options, lane);
        else if (!result) simulation.dispatch(elapsedMs);
        else if (simulation.state.cards[index]?.job_state === 'leased') {
          const message = simulation.apply(index, result);
          const { state, context } = simulation;
          expect(applyResult(state, state.cards[index], message, context)).toBe(state);
        }
        const { page, cards } = simulation.state;
        expect(cards.filter((card) => card.job_state === 'leased' && needsPageRequest(card, page)).length).toBeLessThan(
          2,
        );
        for (const card of cards) {
          if (card.job_state === 'waiting')
            expect(cards.some(({ job_state }) => job_state && job_state !== 'waiting')).toBe(true);
          if (card.job_state === null) expect(['ready', 'failed']).toContain(card.status);
        }
      }
      for (let round = 0; round < 4; round++) {
        simulation.dispatch(30_000, false);
        for (const index of simulation.state.cards.keys()) {
          if (simulation.state.cards[index].job_state === 'leased') simulation.apply(index, ready);
        }
      }
      expect(simulation.state.cards.filter(({ job_state }) => job_state)).toEqual([]);
    }),
    SEEDED,
  );
});

test.each([
  ['a result of another generation', ready, { generation: 0 }, 'queued'],
  ['a success from an expired lease', ready, { leaseEndsAt: 5 }, 'ready'],
  ['a failure from an expired lease', fail('timeout', null), { leaseEndsAt: 5 }, 'queued'],
  ['a crash report from an expired lease', fail('internal_error', null), { leaseEndsAt: 5 }, 'failed'],
  ['a Retry-After of two hours', fail('http_error', 7_200_000), {}, 'failed'],
])('after %s', (_, result, lease, expectedStatus) => {
  const simulation = createSimulation();
  simulation.request();
  simulation.apply(0, result, lease);
  expect(simulation.card.status).toBe(expectedStatus);
});

test('expired leases fail a card only if the workers were healthy', () => {
  const simulation = createSimulation();
  simulation.request();
  for (let count = 0; count < 100; count++) simulation.dispatch(policy.leaseMs, false);
  for (let count = 1; count < MAX_EXPIRED_LEASES; count++) simulation.dispatch(policy.leaseMs);
  expect(simulation.card.job_state).toBe('leased');
  simulation.dispatch(policy.leaseMs);
  expect(simulation.card).toMatchObject({ status: 'failed', error_code: 'internal_error', job_state: null });
});

test('a job is deferred for a host that is down for ten minutes at most, and uses no retry', () => {
  const simulation = createSimulation();
  simulation.request({}, 'bulk');
  let minutes = -1;
  for (; simulation.card.job_state; minutes++) {
    simulation.dispatch(60_000);
    simulation.apply(0, hostDown);
  }
  expect(minutes).toBe(11);
  expect(simulation.card).toMatchObject({ status: 'failed', error_message: 'down', retries: 0 });
});

test('a card without an image does not finish with HTML that the browser will replace', () => {
  const simulation = createSimulation();
  simulation.request();
  simulation.apply(0, { kind: 'fetched', preview: { ...preview, title: 'Loading' } });
  simulation.request({ layout: 'none' });
  expect(simulation.state.cards[1]).toMatchObject({ status: 'fetched', job_state: 'waiting' });
  simulation.apply(0, { ...ready, preview: { ...preview, title: 'Article' }, pageDetails });
  expect(simulation.state.cards[1]).toMatchObject({ status: 'ready', preview: expect.stringContaining('Article') });
});

test("a card without an image shows the page's declared image, although another card could not download it", () => {
  const simulation = createSimulation();
  const image = createPreviewImage({ url: `${url}a.jpg` });
  simulation.request();
  simulation.apply(0, { ...ready, pictureFailed: true, pageDetails: { ...pageDetails, images: [image] } });
  simulation.request({ layout: 'none' });
  expect(JSON.parse(simulation.state.cards[1].preview).image).toEqual(image);
});

describe('when the browser fails for a page that it rendered before', () => {
  const withoutBrowser = { ...ready, pageDetails, browserError: { code: 'browser_unavailable', message: 'None.' } };
  function createRenderedPage() {
    const simulation = createSimulation();
    simulation.request();
    simulation.apply(0, { ...ready, preview: { ...preview, title: 'Article' }, pageDetails });
    simulation.context.now += policy.ttlMs;
    return simulation;
  }

  test("a new card's result does not replace the content of the page and its other cards", () => {
    const simulation = createRenderedPage();
    const { page, cards } = simulation.state;
    simulation.request({ theme: 'dark' });
    simulation.apply(1, withoutBrowser);
    expect(simulation.state.cards[1]).toMatchObject({ status: 'ready', browser_error: expect.any(String) });
    expect([simulation.state.page, simulation.card]).toEqual([page, cards[0]]);
  });

  test('a failed refresh does not fail a new card that waited for it', () => {
    const simulation = createRenderedPage();
    simulation.request({ refresh: true });
    simulation.request({ theme: 'dark' });
    simulation.apply(0, withoutBrowser);
    expect(simulation.card).toMatchObject({ status: 'ready', error_code: 'browser_failed' });
    expect(simulation.state.cards[1]).toMatchObject({ status: 'queued', job_state: 'leased' });
  });
});

test('a refresh fetches the page even if the card is being rendered from the stored one', () => {
  const simulation = createSimulation();
  simulation.request();
  simulation.apply(0, ready);
  const needsFetch = () => needsPageRequest(simulation.state.cards[1], simulation.state.page);
  simulation.request({ theme: 'dark' });
  expect(needsFetch()).toBe(false);
  simulation.request({ theme: 'dark', refresh: true });
  expect(needsFetch()).toBe(true);
});

test('a page has at most 256 cards', () => {
  const simulation = createSimulation();
  for (let width = 100; width < 356; width++) simulation.request({ layout: 'picture', width });
  expect(() => simulation.request()).toThrow('at most 256 cards');
});

test('a batch attempts a URL again that timed out for a live caller, but only once', () => {
  const simulation = createSimulation();
  simulation.request();
  for (const expectedState of ['due', null]) {
    simulation.dispatch(0);
    simulation.apply(0, fail('timeout', null));
    simulation.request({}, 'bulk');
    expect(simulation.card.job_state).toBe(expectedState);
  }
});
