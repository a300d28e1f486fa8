import { join } from 'node:path';
import { connect } from 'amqplib';
import { type FetchJob, type RenderOptions, renderOptionsSchema, type Queue } from '#contracts';
import { AmqpBroker } from '../../../libs/messaging/src/amqp/amqp-broker.ts';
import { getAmqpQueueName } from '../../../libs/messaging/src/queues.ts';
import { projectRoot } from '../../../scripts/programs.js';
import { startKubernetes } from '../../../test/support/kubernetes.ts';
import { type Command, type Linkcard, startLinkcard } from '../../../test/support/linkcard.ts';
import { startRabbitMq } from '../../../test/support/rabbitmq.ts';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { createAuditLog } from './audit-log.ts';

export type Worker = 'web' | 'fetcher' | 'browser' | 'renderer';
export type Release = Awaited<ReturnType<typeof startRelease>>;

const CHART = join(projectRoot, 'charts/linkcard');

const COLLECTION_PATHS = {
  deployment: '/apis/apps/v1/namespaces/default/deployments',
  workerscaler: '/apis/linkcard.example/v1alpha1/namespaces/default/workerscalers',
  lease: '/apis/coordination.k8s.io/v1/namespaces/default/leases',
};

const POD_SETTINGS = {
  LINKCARD_METRICS_PORT: '0',
  LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8',
  LINKCARD_BROWSER_START_SECONDS: '180',
  LINKCARD_BROWSER_TIMEOUT_SECONDS: '25',
};

/** No kubelet runs here, so the Pod represents a local process, with its loopback address and metrics port. */
function createPodManifest(component: string, { metricsUrl }: Linkcard) {
  const labels = { name: 'linkcard', instance: 'linkcard', component };
  const ports = [{ name: 'metrics', containerPort: Number(new URL(metricsUrl!).port) }];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: component,
      labels: Object.fromEntries(Object.entries(labels).map(([key, value]) => [`app.kubernetes.io/${key}`, value])),
    },
    spec: { serviceAccountName: 'linkcard-operator', containers: [{ name: component, image: 'linkcard', ports }] },
  };
}

/** The chart on a real API server, a real broker, and web and a fetcher as processes. There is no renderer. */
export async function startRelease(stack: AsyncDisposableStack) {
  const { apiServerFlags, readWrites } = createAuditLog(stack);
  const [kubernetes, rabbitMq] = await Promise.all([
    startKubernetes({ apiServerFlags }).then((started) => stack.adopt(started, () => started.stop())),
    startRabbitMq().then((started) => stack.adopt(started, () => started.close())),
  ]);
  const { kubectl, helm, readApi } = kubernetes;
  const upgrade = (...args: string[]) =>
    helm(['upgrade', '--install', 'linkcard', CHART, '--no-hooks', '--set=browser.enabled=true', ...args]);
  const getJson = (kind: keyof typeof COLLECTION_PATHS, name: string) => readApi(`${COLLECTION_PATHS[kind]}/${name}`);
  await upgrade();

  async function start(command: Command, env: NodeJS.ProcessEnv) {
    const service = await startLinkcard(command, { LINKCARD_AMQP_URL: rabbitMq.url, ...env });
    return stack.adopt(service, async () => void (await service.kill()));
  }

  async function startPod(component: Worker) {
    const service = await start(component, POD_SETTINGS);
    await kubectl(['create', '--filename=-'], JSON.stringify(createPodManifest(component, service)));
    const status = { phase: 'Running', podIP: '127.0.0.1', conditions: [{ type: 'Ready', status: 'True' }] };
    await kubectl(['patch', 'pod', component, '--subresource=status', `--patch=${JSON.stringify({ status })}`]);
    return service;
  }

  const [fetcher, web] = await Promise.all([startPod('fetcher'), startPod('web')]);
  const KUBECONFIG = await kubernetes.createKubeconfig('default', 'linkcard-operator');
  const broker = stack.adopt(new AmqpBroker(rabbitMq.url, 10_000), (broker) => broker.close());

  /** Publishes jobs directly to `queue`, with `sentAt` set to `ageMs` ago. */
  async function publishJobs(
    queue: 'fetch.live' | 'render.live',
    urls: string[],
    { layout = 'none', ageMs = 0 }: { layout?: RenderOptions['layout']; ageMs?: number } = {},
  ) {
    await waitUntil('the broker', () => broker.connected);
    const times = { sentAt: Date.now() - ageMs, leaseEndsAt: Date.now() + 300_000 };
    const lease = { ...times, generation: 1, lane: 'live', suspect: false, traceparent: null } as const;
    const job = { language: 'en', renderOptions: renderOptionsSchema.parse({ layout }), wasPreempted: false };
    const jobs = urls.map((url): FetchJob => ({ ...job, url, lease: { ...lease, cardId: crypto.randomUUID() } }));
    await Promise.all(jobs.map((message) => broker.publish(queue, message, 300_000)));
  }

  return {
    ...kubernetes,
    rabbitMq,
    fetcher,
    web,
    startPod,
    upgrade,
    getJson,
    listEvents: async (fieldSelector: string) =>
      (await readApi(`/api/v1/namespaces/default/events?${new URLSearchParams({ fieldSelector })}`)).items,
    publishJobs,
    /** Runs under the chart's own service account. */
    startOperator: (env = {}) =>
      start('operator', { KUBECONFIG, LINKCARD_OPERATOR_RELEASE: 'linkcard', LINKCARD_METRICS_PORT: '0', ...env }),
    readWrites,
    /** These jobs are never consumed, because no renderer runs. */
    enqueueRenderJobs: (count: number) => publishJobs('render.live', Array<string>(count).fill('http://127.0.0.1/')),
    async purge(queue: Queue) {
      const connection = await connect(rabbitMq.url);
      await (await connection.createChannel()).purgeQueue(getAmqpQueueName(queue));
      await connection.close();
    },
    getReplicas: async (worker: Worker) => (await getJson('deployment', `linkcard-${worker}`)).spec.replicas as number,
    scale: (worker: Worker, count: number) =>
      kubectl(['scale', `deployment/linkcard-${worker}`, `--replicas=${count}`]),
    setPolicy: (worker: Worker, spec: object) =>
      kubectl(['patch', 'workerscaler', `linkcard-${worker}`, '--type=merge', `--patch=${JSON.stringify({ spec })}`]),
  };
}
