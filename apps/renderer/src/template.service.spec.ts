import type { Lane, Result } from '#contracts';
import { startMetrics } from '../../../libs/telemetry/src/metrics-sdk.ts';
import { ENDLESS_LOOP_HTML } from '../../../libs/templates/test/slow-templates.ts';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { type RendererApp, startRendererApp } from '../test/renderer-app.ts';

const { handler } = startMetrics();
const scrape = () => new Promise<string>((end) => handler({} as any, { writeHead: () => ({ end }) } as any));
/** Exceeds the time limit only with `data.isEndless`. */
const HTML = `{% if data.isEndless %}${ENDLESS_LOOP_HTML}{% endif %}`;
let app: RendererApp;

beforeEach(async () => {
  app = await startRendererApp({ LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '1', LINKCARD_TEMPLATE_PROCESSES: '2' });
});
afterEach(() => app.stop());

function render(lane: Lane, data: object = {}): Promise<Result> {
  const source = { html: HTML, width: 16, height: 16 };
  const template = { client: 'a', name: 'post', source, data: { ...data }, assets: [], language: 'en', hasPage: false };
  return app.render({ template }, lane);
}

async function readGauges() {
  const text = await scrape();
  const readValue = (name: string, labels = '') =>
    Number(new RegExp(`^linkcard_worker_${name}\\{stage="render"${labels}\\} (.+)`, 'm').exec(text)![1]);
  return {
    inFlight: readValue('in_flight'),
    queued: readValue('waiting', ',lane="live",reason="capacity"'),
    quarantined: readValue('waiting', ',lane="live",reason="quarantine"'),
    hasOldestWait: readValue('oldest_wait_seconds', ',lane="live"') > 0,
  };
}

test.each([
  ['bulk', { kind: 'deferred', reason: 'worker_busy', delayMs: 5000 }],
  ['live', { kind: 'failed', retryAfterMs: 5000 }],
] as const)('a %s job that the quarantine rejects ends as %j', async (lane, expected) => {
  // An overrun is final in both lanes.
  expect(await render(lane, { isEndless: true })).toMatchObject({ kind: 'failed', retryAfterMs: null });
  const results = await Promise.all(Array.from({ length: 5 }, () => render(lane)));
  const error = { code: 'template_error', message: expect.stringContaining('recently exceeded') };
  expect(results.filter(({ kind }) => kind !== 'ready')).toMatchObject([{ ...expected, error }]);
});

test('a template job is in flight only while it holds a process, and otherwise waits with a reason', async () => {
  const idle = { inFlight: 0, queued: 0, quarantined: 0, hasOldestWait: false };
  const overruns = Promise.all([render('live', { isEndless: true }), render('live', { isEndless: true })]);
  await waitUntil('the second job to wait', async () => (await readGauges()).hasOldestWait);
  expect(await readGauges()).toEqual({ ...idle, inFlight: 1, queued: 1, hasOldestWait: true });
  await overruns;

  const afterCooldown = render('live');
  await waitUntil('the third job to wait', async () => (await readGauges()).quarantined);
  expect(await readGauges()).toEqual({ ...idle, quarantined: 1 });
  expect(await afterCooldown).toMatchObject({ kind: 'ready' });
  expect(await readGauges()).toEqual(idle);
});
