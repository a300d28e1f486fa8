import { IpcBroker } from '#messaging';
import { attachToSupervisor } from '#process';
import { type AppName, startTelemetry } from '#telemetry';
import type { StartApp } from '../lifecycle/app.ts';

/** The main function of a quarantine process: a complete worker that uses its parent's broker. */
export async function runSandbox(app: AppName, start: StartApp): Promise<never> {
  attachToSupervisor();
  const env = { ...process.env, LINKCARD_METRICS_PORT: undefined };
  const broker = new IpcBroker();
  const telemetry = await startTelemetry({ app, env });
  const worker = await start({ env, broker });
  await broker.serve();
  await worker.stop();
  await broker.close();
  await telemetry.flush();
  process.exit(0);
}
