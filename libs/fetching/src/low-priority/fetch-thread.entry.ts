// The thread of a `FetchThread`: a fetcher whose host permits come from its parent.
import { setMaxListeners } from 'node:events';
import { parentPort, workerData } from 'node:worker_threads';
import { batchByIteration } from '#async';
import { lowerThreadPriority } from '#process';
import { startTelemetry, withTraceparent } from '#telemetry';
import { createFetcher } from '../fetcher.ts';
import type { FetchRequest } from '../request.ts';
import { HostPermitClient } from '../scheduling/host-permit-client.ts';
import { schedulePermitChecks } from '../scheduling/shared-host-queues.ts';
import { readFetchSettings } from '../settings.ts';
import {
  type FetchThreadData,
  type ParentMessage,
  RELAYED_HOOKS,
  serializeError,
  type ThreadMessage,
} from './protocol.ts';

const NICENESS = 10;

const { env } = workerData as FetchThreadData;
// The parent records the metrics.
const telemetry = await startTelemetry({ app: 'fetcher', env: { ...env, LINKCARD_METRICS_PORT: undefined } });
await lowerThreadPriority(NICENESS);

const send = batchByIteration<ThreadMessage>((messages) => parentPort!.postMessage(messages));
const settings = readFetchSettings(env);
const hosts = new HostPermitClient(
  settings,
  (update) => send({ kind: 'permits', update }),
  () => performance.now(),
);
const fetcher = createFetcher(settings, undefined, hosts);
const drain = new AbortController();
setMaxListeners(0, drain.signal);

function runFetch(id: number, request: FetchRequest): void {
  const hooks = Object.fromEntries(
    RELAYED_HOOKS.map((name) => [name, (...values: unknown[]) => send({ kind: 'hook', id, name, values })]),
  );
  fetcher.fetch(request, { ...hooks, draining: drain.signal }).then(
    (result) => send({ kind: 'result', id, result }),
    (error: unknown) => send({ kind: 'error', id, error: serializeError(error) }),
  );
}

async function close(): Promise<never> {
  await fetcher.close();
  await telemetry.flush();
  // In a thread, this ends only the thread.
  process.exit(0);
}

parentPort!.on('message', (messages: ParentMessage[]) => {
  for (const message of messages) {
    if (message.kind === 'fetch') withTraceparent(message.traceparent, () => runFetch(message.id, message.request));
    else if (message.kind === 'permits') hosts.applyReply(message.reply);
    else if (message.kind === 'drain') drain.abort();
    else void close();
  }
});
hosts.sendSnapshot();
schedulePermitChecks(() => hosts.checkLeader());
