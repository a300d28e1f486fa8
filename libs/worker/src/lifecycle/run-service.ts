import { withTimeout } from '#async';
import { openBroker } from '#messaging';
import { type Environment, SettingError } from '#config';
import { type AppName, log, startTelemetry } from '#telemetry';
import type { RunningApp, StartApp } from './app.ts';
import { releaseStartUpMemory } from './release-start-up-memory.ts';
import { serveRoutes } from '../health/serve-routes.ts';
import { readServiceSettings } from '../settings.ts';

export interface ServiceOptions {
  name: AppName | 'serve';
  env: Environment;
  /** Started in this order and drained in the reverse, so `serve` lists the last stage before the first. */
  apps: StartApp[];
}

/** Resolves at the first signal. Later ones are ignored: a terminal and npm each send their own. */
function waitForStopSignal(): Promise<string> {
  return new Promise((resolve) => process.on('SIGTERM', resolve).on('SIGINT', resolve));
}

async function drain(apps: RunningApp[], timeoutMs: number): Promise<void> {
  const stopAll = async () => {
    for (const app of apps.toReversed()) await app.stop();
    return true;
  };
  const drained = await withTimeout(timeoutMs, stopAll(), false);
  if (!drained) log.warn('the drain ran out of time, so unfinished work will be sent again');
}

/** Runs a service until SIGTERM or SIGINT, then drains and exits. Rejects if it cannot start. */
export async function runService({ name, env, apps }: ServiceOptions): Promise<never> {
  const { host, port, drainMs, shutdownDelayMs } = readServiceSettings(env);
  const stopping = waitForStopSignal();
  const telemetry = await startTelemetry({ app: name === 'serve' ? 'web' : name, env });
  const broker = await openBroker(env);
  if (!broker.durable && name !== 'serve' && name !== 'operator') {
    throw new SettingError('LINKCARD_AMQP_URL', `must be set to run ${name} alone; \`linkcard serve\` needs no broker`);
  }

  if (telemetry.metrics) {
    const { port, handler } = telemetry.metrics;
    const url = await serveRoutes({ host, port, setting: 'LINKCARD_METRICS_PORT' }, { '/metrics': handler });
    log.info({ metricsUrl: `${url}/metrics` }, 'serving metrics');
  }

  let isReady = false;
  const running: RunningApp[] = [];
  if (name !== 'serve' && name !== 'web') {
    const url = await serveRoutes(
      { host, port, setting: 'PORT' },
      {
        '/healthz': (_, response) => response.end('ok\n'),
        '/readyz': (_, response) => response.writeHead(isReady && broker.connected ? 200 : 503).end(),
      },
    );
    log.info({ url }, 'listening');
  }
  const startAll = async () => {
    for (const start of apps) running.push(await start({ env, broker }));
    isReady = true;
    log.info('started');
    releaseStartUpMemory();
  };
  await Promise.race([startAll(), stopping]);

  log.info({ signal: await stopping }, 'draining');
  isReady = false;
  await drain(running, shutdownDelayMs + drainMs);
  await broker.close();
  await telemetry.flush();
  log.info('stopped');
  process.exit(0);
}
