import { jest } from '@jest/globals';
import { MemoryBroker } from '#messaging';
import { log } from '#telemetry';
import { CRASH_SETTINGS } from '../../../../test/support/crash-settings.ts';
import { startTestConsumer } from '../../../messaging/test/test-consumer.ts';
import { createRenderJob } from '../../../messaging/test/messages.ts';
import { Quarantine } from './quarantine.ts';

jest.setTimeout(180_000);
log.level = 'silent';

let quarantine: Quarantine;
afterEach(() => quarantine.drain());

/** Gives the real renderer one suspect for each title. */
function runSuspects(titles: string[], env = {}) {
  const broker = new MemoryBroker();
  const { deliveries } = startTestConsumer(broker, 'result', 1000);
  quarantine = new Quarantine({
    broker,
    stage: 'render',
    env: { ...CRASH_SETTINGS, LINKCARD_LOG_LEVEL: 'silent', ...env },
  });
  const releasePrefetch = jest.fn();
  const delivery = { redelivered: true, draining: new AbortController().signal, releasePrefetch };
  const runs = Promise.allSettled(
    titles.map((title) => quarantine.run('render.live', createRenderJob(title), delivery)),
  );
  const waitForOutcomes = async () => ({
    runs: [...new Set((await runs).map(({ status }) => status))],
    // A card that finished just before its process died may be reported twice.
    results: [...new Set(deliveries.map(({ id, message }) => `${id} ${message.error?.code ?? message.kind}`))].sort(),
  });
  return { waitForOutcomes, releasePrefetch };
}

test('isolates a crashing and a throwing job, and the healthy jobs succeed', async () => {
  const { waitForOutcomes, releasePrefetch } = runSuspects(['a', 'b', 'kills-renderer', 'c', 'throws', 'd']);
  expect(releasePrefetch).toHaveBeenCalledTimes(6);
  expect(await waitForOutcomes()).toEqual({
    runs: ['fulfilled'],
    results: ['a ready', 'b ready', 'c ready', 'd ready', 'kills-renderer internal_error', 'throws internal_error'],
  });
});

test('a job that freezes its process fails', async () => {
  const { waitForOutcomes } = runSuspects(['freezes'], { LINKCARD_QUARANTINE_TIMEOUT_SECONDS: '3' });
  expect(await waitForOutcomes()).toEqual({ runs: ['fulfilled'], results: ['freezes internal_error'] });
});

test('a job that exceeds the memory limit fails', async () => {
  const limits = { LINKCARD_QUARANTINE_BYTES: String(2 ** 28), LINKCARD_QUARANTINE_TIMEOUT_SECONDS: '600' };
  const { waitForOutcomes } = runSuspects(['a', 'leaks'], limits);
  expect(await waitForOutcomes()).toEqual({ runs: ['fulfilled'], results: ['a ready', 'leaks internal_error'] });
});

test('a process that cannot start fails no job', async () => {
  const { waitForOutcomes } = runSuspects(['a'], { NODE_OPTIONS: '--import=data:text/javascript,process.exit(1)' });
  expect(await waitForOutcomes()).toEqual({ runs: ['rejected'], results: [] });
});

test('a drain requeues the suspects that did not run', async () => {
  const { waitForOutcomes } = runSuspects(['a', 'b']);
  await quarantine.drain();
  expect(await waitForOutcomes()).toEqual({ runs: ['rejected'], results: [] });
});
