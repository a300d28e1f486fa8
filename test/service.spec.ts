import { jest } from '@jest/globals';
import { createDeployment } from './support/deployment.ts';
import { findFreePort } from './support/free-port.ts';
import { startLinkcard } from './support/linkcard.ts';

jest.setTimeout(180_000);

const NO_BROKER = { LINKCARD_AMQP_URL: 'amqp://127.0.0.1:1' };

test.each([
  [{}, 'LINKCARD_AMQP_URL: must be set'],
  [{ LINKCARD_AMQP_URL: 'http://me:hush@127.0.0.1' }, 'LINKCARD_AMQP_URL: must be a URL that starts with amqp://'],
  [{ ...NO_BROKER, OTEL_EXPORTER_OTLP_ENDPOINT: 'hush' }, 'OTEL_EXPORTER_OTLP_ENDPOINT: must be a URL'],
])('a worker with %j names the setting and exits', async (env, message) => {
  const error = await startLinkcard('renderer', env).catch((thrown) => thrown);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain('hush');
});

test('a port in use is reported with its setting, and a worker without a broker stops cleanly', async () => {
  const first = await startLinkcard('renderer', NO_BROKER, { ready: false });
  try {
    const second = startLinkcard('renderer', { ...NO_BROKER, LINKCARD_METRICS_PORT: new URL(first.url).port });
    await expect(second).rejects.toThrow(/LINKCARD_METRICS_PORT: cannot listen .*EADDRINUSE/);
  } finally {
    expect(await first.stop()).toBe(0);
  }
});

test('serve names an invalid setting of its fetcher thread, and exits', async () => {
  await expect(startLinkcard('serve', { LINKCARD_MAX_SOCKETS: '1' })).rejects.toThrow(
    'linkcard: LINKCARD_MAX_SOCKETS:',
  );
});

test('a drain that times out logs a warning and exits', async () => {
  const deployment = await createDeployment({ LINKCARD_DRAIN_SECONDS: '0.5', LINKCARD_LEASE_SECONDS: '1000' });
  try {
    const service = await deployment.start('serve');
    await deployment.putInFlight(1);
    expect(await service.stop()).toBe(0);
    expect(service.output()).toContain('the drain ran out of time');
  } finally {
    await deployment.close();
  }
});

test("web's delay before its drain takes none of the drain's time", async () => {
  const web = await startLinkcard('serve', { LINKCARD_SHUTDOWN_DELAY_SECONDS: '6', LINKCARD_DRAIN_SECONDS: '5' });
  expect(await web.stop()).toBe(0);
  expect(web.output()).not.toContain('the drain ran out of time');
});

test.each(['serve', 'web', 'fetcher'] as const)(
  '%s rejects a lease that is below the fetch timeouts',
  async (command) => {
    const env = { LINKCARD_LEASE_SECONDS: '4', LINKCARD_AMQP_URL: `amqp://127.0.0.1:${await findFreePort()}` };
    await expect(startLinkcard(command, env)).rejects.toThrow('LINKCARD_LEASE_SECONDS: must be above 13');
  },
);
