import { once } from 'node:events';
import { parentPort, workerData } from 'node:worker_threads';
import { QUEUE_NAMES, type Stage } from '#contracts';
import { connectThread, openBroker } from '#messaging';
import { startTelemetry } from '#telemetry';
import type { RunningApp, StartApp } from '../lifecycle/app.ts';
import { releaseStartUpMemory } from '../lifecycle/release-start-up-memory.ts';
import { getStageQueues, HEARTBEAT_MS, type StageThreadData } from './protocol.ts';

/** The main function of a `StageThread`. */
export async function runStageThread(loadApp: (stage: Stage) => Promise<StartApp>): Promise<never> {
  const { stages, brokerPort, metricsPort } = workerData as StageThreadData;
  const { env } = process;
  const telemetry = await startTelemetry({ app: 'web', env });
  telemetry.metrics?.serveParent(metricsPort);
  const broker = await openBroker(env);
  const apps: RunningApp[] = [];
  for (const stage of stages) apps.unshift(await (await loadApp(stage))({ env, broker }));
  const ownQueues = getStageQueues(stages);
  const parentQueues = QUEUE_NAMES.filter((queue) => !ownQueues.includes(queue));
  connectThread(broker, brokerPort, parentQueues);
  const sendHeartbeat = () => parentPort!.postMessage('heartbeat');
  sendHeartbeat();
  setInterval(sendHeartbeat, HEARTBEAT_MS);
  releaseStartUpMemory();

  await once(parentPort!, 'message');
  for (const app of apps) await app.stop();
  await broker.close();
  await telemetry.flush();
  // In a thread, this ends only the thread.
  process.exit(0);
}
