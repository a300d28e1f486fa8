import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AppsV1Api, CoreV1Api, KubeConfig, makeInformer, type V1Deployment } from '@kubernetes/client-node';
import { AmqpBroker } from '../../../libs/messaging/src/amqp/amqp-broker.ts';
import { ensureProgram, projectRoot } from '../../../scripts/programs.js';
import { type Kubernetes, startKubernetes } from '../../../test/support/kubernetes.ts';
import { startLinkcard } from '../../../test/support/linkcard.ts';
import { startProgram } from '../../../test/support/program.ts';
import { type RabbitMq, startRabbitMq } from '../../../test/support/rabbitmq.ts';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { PROBE_SECONDS } from '../fetchers.ts';
import { createLoad, type Load, type LoadName, TICK_SECONDS } from '../loads.ts';
import { HPA_METRICS, type HpaConfig } from '../scalers.ts';
import { type Score, scoreTrace } from '../simulate.ts';
import { startExternalMetrics } from './external-metrics.ts';
import { buildDeployment, buildHpa, buildWorkerScaler } from './manifests.ts';
import { PodRegistry } from './pod-registry.ts';
import { type JobQueue, RoundRobinQueue } from './round-robin-queue.ts';
import { TTL_MS, WorkerPool } from './worker-pool.ts';

/** A quarter of a real fetcher's rate, to need little CPU, with as many jobs in flight. */
export const POD_MODEL = { rate: 40, deadCost: 1, startSeconds: 2.9, fetchSeconds: 1 };

const RUN_SECONDS = 570;

/** The start of one of the simulation's loads. */
export function createRealLoad(name: LoadName, seed: number): Load {
  const load = createLoad(name, seed, POD_MODEL.rate);
  return { ...load, ticks: load.ticks.slice(0, RUN_SECONDS / TICK_SECONDS) };
}

const LOADS: [LoadName, number][] = [
  ['spike', 101],
  ['spike', 102],
  ['spike', 103],
  ['ramp', 101],
];

const buildConfigs = (metric: HpaConfig['metric'], behavior: HpaConfig['behavior'], targets: number[]) =>
  targets.map((target) => ({ metric, behavior, target }));

/** Around the best targets in the simulation of other seeds. */
export const HPA_CONFIGS: HpaConfig[] = [
  ...buildConfigs('live waiting', 'default', [2, 4, 8, 16, 32]),
  ...buildConfigs('live waiting', 'tuned', [8]),
  ...buildConfigs('live waiting and in flight', 'default', [36, 40, 48]),
  ...buildConfigs('live waiting and in flight', 'tuned', [32, 36, 40, 44]),
];

export interface RealRun extends Score {
  loadName: LoadName;
  seed: number;
  /** Unset for the operator. */
  hpa?: HpaConfig;
  /** When the HPA read its metric: first after the start of the load, and then on average. */
  sync?: { offsetSeconds: number; intervalSeconds: number };
}

interface Contender {
  name: string;
  load: Load;
  seed: number;
  hpa?: HpaConfig;
  pool: WorkerPool;
  pods?: PodRegistry;
  syncTimes: number[];
}

interface Servers {
  stack: AsyncDisposableStack;
  kubernetes: Kubernetes;
  rabbitMq: RabbitMq;
  config: KubeConfig;
}

/** The built operator, with its own virtual host. */
async function startOperatorContender({ stack, kubernetes, rabbitMq, config }: Servers, name: string, load: Load) {
  const LINKCARD_AMQP_URL = await rabbitMq.addVhost();
  const broker = stack.adopt(new AmqpBroker(LINKCARD_AMQP_URL, 30_000), (broker) => broker.close());
  await waitUntil('the broker', () => broker.connected);
  const queue: JobQueue = {
    publish: (job) => broker.publish('fetch.live', job, TTL_MS),
    consume: (prefetch, handler) => broker.consume('fetch.live', prefetch, handler),
  };
  const pool = new WorkerPool(queue, POD_MODEL, load.startReplicas);
  const api = config.makeApiClient(CoreV1Api);
  const pods = new PodRegistry(api, name, 'fetcher');
  pods.sync(pool.workers);
  new PodRegistry(api, name, 'web').sync([{ formatMetrics: () => 'linkcard_backlog{state="due"} 0' }]);
  const env = { LINKCARD_AMQP_URL, KUBECONFIG: kubernetes.kubeconfig, LINKCARD_OPERATOR_RELEASE: name };
  stack.adopt(await startLinkcard('operator', env), async (operator) => void (await operator.kill()));
  return { pool, pods };
}

async function createContenders(servers: Servers): Promise<Contender[]> {
  const contenders: Contender[] = [];
  for (const [loadName, seed] of LOADS) {
    const load = createRealLoad(loadName, seed);
    const name = `${loadName}-${seed}`;
    contenders.push({ name, load, seed, syncTimes: [], ...(await startOperatorContender(servers, name, load)) });
    for (const [index, hpa] of HPA_CONFIGS.entries()) {
      const pool = new WorkerPool(new RoundRobinQueue(), POD_MODEL, load.startReplicas);
      contenders.push({ name: `${name}-hpa-${index}`, load, seed, syncTimes: [], hpa, pool });
    }
  }
  return contenders;
}

/** Does the work of the Deployment controller and the kubelet: applies `spec.replicas`, and reports it in the status. */
async function followDeployments({ stack, config }: Servers, contenders: Contender[]): Promise<void> {
  const api = config.makeApiClient(AppsV1Api);
  const namespace = 'default';
  const path = `/apis/apps/v1/namespaces/${namespace}/deployments`;
  const informer = makeInformer(config, path, () => api.listNamespacedDeployment({ namespace }));
  const onChange = ({ metadata, spec, status }: V1Deployment) => {
    const { name, pool, pods } = contenders.find(({ name }) => name === metadata!.name)!;
    const replicas = spec!.replicas!;
    if (replicas !== pool.workers.length) void pool.resize(replicas);
    pods?.sync(pool.workers, 1000 * (POD_MODEL.startSeconds + PROBE_SECONDS));
    const body = [{ op: 'add', path: '/status', value: { replicas } }];
    if (status?.replicas !== replicas) void api.patchNamespacedDeploymentStatus({ name, namespace, body });
  };
  informer.on('add', onChange);
  informer.on('update', onChange);
  informer.on('error', (error: Error) => void (error.name === 'AbortError' || informer.start()));
  await informer.start();
  stack.defer(() => informer.stop());
}

async function startScalers({ stack, kubernetes }: Servers, contenders: Contender[]): Promise<void> {
  const { kubectl, kubeconfig } = kubernetes;
  const createAll = (items: object[]) =>
    kubectl(['create', '--filename=-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  const metricsManifests = await startExternalMetrics(stack, (metricName) => {
    const { pool, hpa, syncTimes } = contenders.find(({ name }) => name === metricName)!;
    syncTimes.push(performance.now());
    return HPA_METRICS[hpa!.metric]({ live: pool.waitingCount, bulk: 0, inFlight: pool.inFlightCount });
  });
  await createAll([
    ...metricsManifests,
    ...contenders.map(({ name, load }) => buildDeployment(name, load.startReplicas)),
  ]);
  await kubectl(['wait', '--for=condition=Available', 'apiservice/v1beta1.external.metrics.k8s.io', '--timeout=120s']);
  await createAll(contenders.map(({ name, hpa }) => (hpa ? buildHpa(name, hpa) : buildWorkerScaler(name))));

  const controllerManager = startProgram(join(ensureProgram('kubernetes'), 'kube-controller-manager'), [
    `--kubeconfig=${kubeconfig}`,
    '--controllers=horizontal-pod-autoscaler-controller',
    '--leader-elect=false',
    '--secure-port=0',
    // One HPA must not wait for the requests of the others.
    '--kube-api-qps=500',
    '--kube-api-burst=500',
    '--concurrent-horizontal-pod-autoscaler-syncs=50',
  ]);
  stack.defer(async () => void (await controllerManager.stop('SIGKILL')));
  await controllerManager.waitUntil('a sync of each HPA', () =>
    contenders.every(({ hpa, syncTimes }) => !hpa || syncTimes.length > 0),
  );
  await kubectl(['wait', '--for=condition=SignalsFresh', 'workerscalers', '--all', '--timeout=120s']);
}

/** Returns the start time, and the longest delay of a tick. */
async function playLoads(contenders: Contender[]) {
  const startedAt = performance.now();
  let maxLagMs = 0;
  for (const tick of contenders[0]!.load.ticks.keys()) {
    const dueAt = startedAt + 1000 * TICK_SECONDS * (tick + 1);
    await sleep(Math.max(0, dueAt - performance.now()));
    maxLagMs = Math.max(maxLagMs, performance.now() - dueAt);
    for (const { pool, load } of contenders) {
      void pool.publishJobs(load.ticks[tick]!.good);
      if ((tick + 1) % (1 / TICK_SECONDS) === 0) pool.recordSecond();
    }
  }
  return { startedAt, maxLagMs: Math.round(maxLagMs) };
}

function summarizeSyncs(timesMs: number[]) {
  const intervalMs = (timesMs.at(-1)! - timesMs[0]!) / (timesMs.length - 1);
  return { offsetSeconds: Math.round(timesMs[0]!) / 1000, intervalSeconds: Math.round(intervalMs) / 1000 };
}

/** Runs the operator and kube-controller-manager's HPAs side by side, in real time. */
export async function measureRealHpa(): Promise<{ runs: RealRun[]; maxLagMs: number }> {
  await using stack = new AsyncDisposableStack();
  const kubernetes = stack.adopt(await startKubernetes(), (started) => started.stop());
  const rabbitMq = stack.adopt(await startRabbitMq(), (started) => started.close());
  await kubernetes.kubectl(['create', `--filename=${join(projectRoot, 'charts/linkcard/crds')}`]);
  await kubernetes.kubectl(['create', 'serviceaccount', 'default']);
  const config = new KubeConfig();
  config.loadFromFile(kubernetes.kubeconfig);
  const servers = { stack, kubernetes, rabbitMq, config };
  const contenders = await createContenders(servers);
  await followDeployments(servers, contenders);
  await startScalers(servers, contenders);

  console.error(`Started ${contenders.length} scalers on ${kubernetes.kubeconfig}. The loads last ${RUN_SECONDS} s.`);
  const { startedAt, maxLagMs } = await playLoads(contenders);
  const runs = contenders.map(({ load, seed, hpa, pool, syncTimes }) => ({
    loadName: load.name,
    seed,
    hpa,
    ...scoreTrace(pool.trace),
    shed: pool.shedCount,
    resizes: pool.resizeCount,
    sync: hpa && summarizeSyncs(syncTimes.filter((time) => time >= startedAt).map((time) => time - startedAt)),
  }));
  return { runs, maxLagMs };
}
