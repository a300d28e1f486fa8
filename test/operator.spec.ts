import { connect } from 'node:net';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type SampleSites, buildSamplePath, startSampleSites } from '#sample-sites';
import { type Release, startRelease, type Worker } from '../apps/operator/test/release.ts';
import { createShell, startSite } from '../libs/browser/test/site.ts';
import { ensureProgram, projectRoot } from '../scripts/programs.js';
import { render } from './chart/render.ts';
import { post } from './support/deployment.ts';
import type { Linkcard } from './support/linkcard.ts';
import { startProgram } from './support/program.ts';
import { startPrometheus } from './support/prometheus.ts';
import { waitUntil } from './support/wait-until.ts';

const TEST_TIMEOUT_MS = 240_000;
const stack = new AsyncDisposableStack();
let release: Release;
let sites: SampleSites;
let operator: Linkcard;

/** Polls every 200 ms, because some checks publish a job. */
const pollUntil = <T>(description: string, check: () => Promise<T>) =>
  waitUntil(description, async () => (await check()) || sleep(200, undefined), 100_000);

/** Resolves to the status when it has the current generation and satisfies `predicate`. */
function waitForStatus(name: string, predicate: (status: any) => unknown) {
  return pollUntil(`the status of ${name} to pass ${predicate}`, async () => {
    const { metadata, status } = await release.getJson('workerscaler', `linkcard-${name}`);
    return status?.observedGeneration === metadata.generation && predicate(status) && status;
  });
}

const findCondition = (status: any, type: string) =>
  status.conditions.find((condition: any) => condition.type === type);
const waitForReplicas = (worker: Worker, count: number) =>
  pollUntil(`${count} ${worker}s`, async () => (await release.getReplicas(worker)) === count);

function waitForEvent(worker: Worker, reason: string) {
  const selector = `involvedObject.name=linkcard-${worker},reason=${reason}`;
  return pollUntil(`a ${reason} event`, async () => (await release.listEvents(selector))[0]);
}

function createScaler(name: string, spec: object, ...flags: string[]) {
  const valid = { deployment: 'linkcard-renderer', stage: 'render', maxReplicas: 3 };
  const scaler = { apiVersion: 'linkcard.example/v1alpha1', kind: 'WorkerScaler', spec: { ...valid, ...spec } };
  const text = JSON.stringify({ ...scaler, metadata: { name: `linkcard-${name}` } });
  return release.kubectl(['create', '--filename=-', ...flags], text);
}

beforeAll(async () => {
  sites = stack.adopt(await startSampleSites(), (sites) => sites.close());
  release = await startRelease(stack);
  // Under the 8 s that a dead link takes, and far over what a busy test machine adds.
  await release.setPolicy('fetcher', { p99TargetSeconds: 6 });
  operator = await release.startOperator();
}, TEST_TIMEOUT_MS);

afterAll(() => stack.disposeAsync(), TEST_TIMEOUT_MS);

const slowTest = (name: string, body: () => Promise<void>) => test(name, body, TEST_TIMEOUT_MS);

describe('the resource', () => {
  test.each([
    [{ minReplicas: 4 }, 'minReplicas must not be above maxReplicas'],
    [{ minReplicas: 0 }, 'spec.minReplicas'],
    [{ stage: 'store' }, 'spec.stage'],
    [{ stage: 'web', minReplicas: 0 }, 'only the browse stage can scale to zero'],
    [{ p99TargetSeconds: 0 }, 'spec.p99TargetSeconds'],
    [{ drainSeconds: '60s' }, 'spec.drainSeconds'],
    [{ deployment: 'a/b' }, 'spec.deployment'],
    [{ maxReplica: 3 }, 'unknown field "spec.maxReplica"'],
  ])('rejects %j', async (spec, message) => {
    await expect(createScaler('new', spec, '--dry-run=server')).rejects.toThrow(message);
  });

  slowTest('shows its metrics and reason in kubectl get', async () => {
    await waitForStatus('fetcher', ({ reason }) => reason === 'Steady');
    expect(await release.kubectl(['get', 'workerscalers', 'linkcard-fetcher'])).toMatch(
      /REPLICAS +READY +DEPTH +P99 +REASON +AGE\nlinkcard-fetcher +1 +1 +0 +0\.00s +Steady/,
    );
  });

  slowTest('reports a missing Deployment and a duplicate scaler', async () => {
    await createScaler('stray', { deployment: 'nothing' });
    await createScaler('second', { minReplicas: 2 });
    await waitForStatus('stray', ({ reason }) => reason === 'TargetNotFound');
    await waitForStatus('second', ({ reason }) => reason === 'DuplicateScaler');
    expect(await release.getReplicas('renderer')).toBe(1);
    await release.kubectl(['delete', 'workerscaler', 'linkcard-stray', 'linkcard-second']);
  });

  slowTest("reports ScaleFailed for a Deployment outside the chart's role", async () => {
    await createScaler('web', { deployment: 'linkcard-web', minReplicas: 2 });
    const { message } = await waitForStatus('web', ({ reason }) => reason === 'ScaleFailed');
    expect(message).toMatch(/403.*cannot update resource "deployments\/scale"/);
    await release.kubectl(['delete', 'workerscaler', 'linkcard-web']);
  });
});

slowTest('a page that needs JavaScript starts a browser from zero, and gets its rendered preview', async () => {
  const site = stack.adopt(await startSite(), (site) => site.close());
  await release.scale('browser', 0);
  await waitForStatus('browser', ({ reason }) => reason === 'Idle');
  const request = { url: site.add(createShell(`show('Rendered')`)), layout: 'none' };
  const { id } = await (await post(`${release.web.url}/v1/cards`, request)).json();
  const { lastScale } = await waitForStatus('browser', ({ replicas }) => replicas === 1);
  expect(lastScale).toMatchObject({ from: 0, to: 1, reason: 'ColdStart' });

  const browser = await release.startPod('browser');
  const card = await (await fetch(`${release.web.url}/v1/cards/${id}?wait=30`)).json();
  expect(card).toMatchObject({ status: 'ready', preview: { title: 'Rendered' }, browserError: null });
  await release.setPolicy('browser', { shrinkDelaySeconds: 1 });
  await waitForReplicas('browser', 0);
  await browser.stop();
  await release.kubectl(['delete', 'pod', 'browser']);
  await release.setPolicy('browser', { shrinkDelaySeconds: 60 });
});

describe('on a real Prometheus', () => {
  let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
  let dashboard: any;
  let rules: { alert: string; expr: string }[];
  let renderer: Linkcard;

  /** Creates cards until `query` has a value, because a rate needs an increase between two scrapes. */
  const waitForValue = (query: string) =>
    waitUntil(`a value of ${query}`, async () => {
      if ((await prometheus.queryValues(query)).length > 0) return true;
      const url = sites.url('no-picture', { id: Date.now() % 1e6 });
      const { id } = await (await post(`${release.web.url}/v1/cards?wait=30`, { url })).json();
      await fetch(`${release.web.url}/v1/cards/${id}`, { method: 'HEAD' });
      await sleep(300);
    });

  beforeAll(async () => {
    const { one } = await render(
      '--set=serviceMonitor.enabled=true,prometheusRule.enabled=true,grafanaDashboard.enabled=true',
    );
    const text = one('ConfigMap', 'dashboard').data['linkcard.json'];
    const job = one('Service', 'metrics').metadata.name;
    dashboard = JSON.parse(
      text.replaceAll('$namespace', 'default').replaceAll('$job', job).replaceAll('$__rate_interval', '5m'),
    );
    const { groups } = one('PrometheusRule', 'alerts').spec;
    rules = groups[0].rules;
    renderer = await release.startPod('renderer');
    const services = { web: release.web, fetcher: release.fetcher, renderer, operator };
    // The labels that the ServiceMonitor gives its targets.
    const targets = Object.entries(services).map(([component, { metricsUrl }]) => ({
      url: metricsUrl!,
      labels: { namespace: 'default', job, app_kubernetes_io_component: component },
    }));
    prometheus = stack.adopt(await startPrometheus(targets, groups), (started) => started.stop());
  }, TEST_TIMEOUT_MS);

  afterAll(async () => {
    await Promise.all([prometheus.stop(), renderer.kill(), release.kubectl(['delete', 'pod', 'renderer'])]);
  });

  slowTest("each of the dashboard's queries and variables has data, and each legend its labels", async () => {
    const targets = dashboard.panels.flatMap((panel: any) => panel.targets);
    expect(targets.length).toBeGreaterThan(15);
    for (const { expr, legendFormat } of targets) {
      await waitForValue(expr);
      const { result } = await prometheus.callApi<any>('query', { query: expr });
      expect(Object.keys(result[0].metric).sort()).toEqual((legendFormat.match(/(?<={{)\w+/g) ?? []).sort());
    }
    const variables = dashboard.templating.list.slice(1).map(({ query }: any) => {
      const [, selector, label] = /^label_values\((.+), (\w+)\)$/.exec(query)!;
      return prometheus.callApi(`label/${label}/values`, { 'match[]': selector });
    });
    expect(await Promise.all(variables)).toEqual([['default'], ['linkcard-metrics']]);
  });

  slowTest('each alert has no value for a healthy release, and has one if its condition is inverted', async () => {
    const anyValue = [/> [\d.]+$/, '>= 0'] as const;
    const inversions: Record<string, readonly [RegExp | string, string]> = {
      WebDown: ['== 1', '== 2'],
      FetcherDown: ['== 1', '== 2'],
      RendererDown: ['== 1', '== 2'],
      StoreUnavailable: ['unless', 'and'],
      CardsStalled: ['> 0 unless', '>= 0 and'],
      ServerErrors: ['5..', '2..'],
      InternalErrors: ['internal_error', 'ready'],
      RequestLatencyHigh: anyValue,
      FetchQueueWaitHigh: anyValue,
      RenderQueueWaitHigh: anyValue,
      OperatorHasNoLeader: ['== 1', '== 2'],
      ScalerBlocked: ['SignalsMissing', 'Steady'],
      ScalerAtMaximum: ['AtMaximum', 'Steady'],
      PodsNotReady: [' > ', ' == '],
    };
    expect(rules.map(({ alert }) => alert)).toEqual(Object.keys(inversions).map((name) => `Linkcard${name}`));
    await release.scale('browser', 0);
    for (const { alert, expr } of rules) {
      const [pattern, replacement] = inversions[alert.replace('Linkcard', '')];
      await waitForValue(expr.replace(pattern, replacement));
      // A loaded machine may exceed a latency target.
      if (alert.endsWith('High')) continue;
      await waitUntil(`no value of ${alert}`, async () => (await prometheus.queryValues(expr)).length === 0);
    }
  });

  slowTest('the loss of the renderer makes its alert pending', async () => {
    await renderer.kill();
    await waitForStatus('renderer', ({ reason }) => reason === 'SignalsMissing');
    const expectedSummaries = [
      'No renderer pod responds.',
      'The WorkerScaler linkcard-renderer cannot scale. Its status has the cause.',
    ];
    await waitUntil('the alerts', async () => {
      const { alerts } = await prometheus.callApi<any>('alerts');
      return expectedSummaries.every((summary) =>
        alerts.some(({ annotations }: any) => annotations.summary === summary),
      );
    });
  });
});

describe('the fetchers', () => {
  slowTest('do not scale up for dead links that cause no queue wait', async () => {
    const origins = await Promise.all([1, 2, 3, 4, 5, 6, 7, 8].map((host) => sites.openHost(host)));
    const hasTimedOut = async () =>
      (await (await fetch(release.fetcher.metricsUrl!)).text()).includes('outcome="failed"');
    for (let id = 0, afterwards = 0; afterwards < 10; id++) {
      await release.publishJobs('fetch.live', [origins[id % origins.length] + buildSamplePath('dead', { id })]);
      if (await hasTimedOut()) afterwards++;
      await sleep(100);
    }
    const status = await waitForStatus('fetcher', ({ reason }) => reason === 'Steady');
    expect(status.lastScale).toBeUndefined();
    expect(await release.getReplicas('fetcher')).toBe(1);
  });

  slowTest('scale up on the p99 alone, with empty queues', async () => {
    await pollUntil('a scale-up', async () => {
      await release.publishJobs('fetch.live', [sites.url('no-picture')], { ageMs: 15_000 });
      return (await release.getReplicas('fetcher')) > 1;
    });
    const status = await waitForStatus('fetcher', ({ lastScale }) => lastScale);
    expect(status.lastScale).toMatchObject({ from: 1, reason: 'QueueWait' });
    expect((await waitForEvent('fetcher', 'ScaledUp')).message).toMatch(
      /^From 1 to \d \(QueueWait\)\. The p99 wait is/,
    );
  });

  slowTest('do not scale up under backpressure from the renderer', async () => {
    await release.enqueueRenderJobs(200);
    // A fetcher polls the render queue only when it has jobs, so the first jobs may pass.
    await pollUntil('the fetcher to be held', async () => {
      await release.publishJobs('fetch.live', [sites.url('no-picture')], { layout: 'large' });
      return (await release.getJson('workerscaler', 'linkcard-fetcher')).status.reason === 'RendererBehind';
    });
    await release.scale('fetcher', 1);
    await release.publishJobs('fetch.live', Array(2000).fill(sites.url('no-picture')), { layout: 'large' });
    const status = await waitForStatus('fetcher', ({ reason, depth }) => reason === 'RendererBehind' && depth > 1000);
    expect(findCondition(status, 'Limited').status).toBe('True');
    expect(await release.getReplicas('fetcher')).toBe(1);
    await waitForReplicas('renderer', 3);

    await release.purge('fetch.live');
    await waitForStatus('fetcher', ({ depth }) => depth === 0);
    await release.purge('render.live');
  });
});

describe('the renderers', () => {
  /** Scales to one replica and creates a backlog that requires three. */
  async function createRenderBacklog() {
    await release.scale('renderer', 1);
    await release.enqueueRenderJobs(1500);
  }
  afterEach(() => release.purge('render.live'));

  slowTest('are not scaled while paused, then scale up for a backlog in one step', async () => {
    await release.setPolicy('renderer', { paused: true });
    await waitForStatus('renderer', ({ reason }) => reason === 'Paused');
    await createRenderBacklog();
    const paused = await waitForStatus('renderer', ({ depth, p99 }) => depth >= 1500 && parseFloat(p99) > 1);
    expect(findCondition(paused, 'Active')).toMatchObject({ status: 'False', reason: 'Paused' });
    expect(await release.getReplicas('renderer')).toBe(1);

    await release.setPolicy('renderer', { paused: false });
    const { lastScale } = await waitForStatus('renderer', ({ replicas }) => replicas > 1);
    expect(lastScale).toMatchObject({ from: 1, to: 3 });
    expect(await release.getReplicas('renderer')).toBe(3);
  });

  slowTest('are not scaled while an HPA targets them', async () => {
    await release.kubectl(['autoscale', 'deployment/linkcard-renderer', '--name=rival', '--max=2']);
    await waitForStatus('renderer', ({ reason }) => reason === 'HpaConflict');
    await createRenderBacklog();
    await waitForStatus('renderer', ({ depth, replicas }) => depth >= 1500 && replicas === 1);
    expect(await waitForEvent('renderer', 'HpaConflict')).toMatchObject({
      type: 'Warning',
      message: expect.stringContaining('rival'),
    });
    expect(await release.getReplicas('renderer')).toBe(1);

    await release.kubectl(['delete', 'hpa', 'rival']);
    await waitForReplicas('renderer', 3);
  });

  slowTest('keep their replica count through a helm upgrade', async () => {
    await release.setPolicy('renderer', { paused: true });
    await release.upgrade('--set=renderer.podAnnotations.changed=yes', '--set=autoscaling.fetcher.p99TargetSeconds=6');
    const { spec } = await release.getJson('deployment', 'linkcard-renderer');
    expect(spec).toMatchObject({ replicas: 3, template: { metadata: { annotations: { changed: 'yes' } } } });
    await release.setPolicy('renderer', { paused: false });
  });

  slowTest('scale up after an operator restart', async () => {
    expect(await operator.stop()).toBe(0);
    await createRenderBacklog();
    operator = await release.startOperator();
    await waitForReplicas('renderer', 3);
  });

  slowTest('scale up after an API server restart', async () => {
    await release.stopApiServer();
    await release.startApiServer();
    await createRenderBacklog();
    await waitForReplicas('renderer', 3);
    expect(operator.running()).toBe(true);
  });
});

describe('with two replicas', () => {
  const getLease = async () => (await release.getJson('lease', 'linkcard-operator-leader')).spec;
  const findIdentity = ({ logs }: Linkcard) => logs().find(({ msg }) => msg === 'became the leader')?.identity;

  /** Only the replica that wrote the Lease last has sent any other write. */
  function expectWritesOnlyFromLeader(fromIndex: number) {
    let holder: string | undefined;
    const violations = release.readWrites().filter(({ identity, resource, status }, index) => {
      if (resource === 'leases' && status < 300) holder = identity;
      return index >= fromIndex && resource !== 'leases' && identity !== holder;
    });
    expect(violations).toEqual([]);
  }

  /** Makes the leader scale a Deployment, and write a status and an event. */
  async function causeWrites() {
    await release.scale('renderer', 9);
    await waitForReplicas('renderer', 3);
  }

  slowTest('a killed leader is replaced within 15 s, and the follower writes nothing before that', async () => {
    const fromIndex = release.readWrites().length;
    const follower = await release.startOperator({ LINKCARD_OPERATOR_LEASE_SECONDS: '3' });
    await causeWrites();
    await operator.kill();
    const before = await getLease();
    operator = follower;
    const identity = await waitUntil('the takeover', () => findIdentity(follower));
    const after = await getLease();
    expect(after).toMatchObject({ holderIdentity: identity, leaseTransitions: before.leaseTransitions + 1 });
    const takeoverMs = Date.parse(after.acquireTime) - Date.parse(before.renewTime);
    expect(takeoverMs).toBeGreaterThanOrEqual(10_000);
    expect(takeoverMs).toBeLessThan(15_000);
    await causeWrites();
    expectWritesOnlyFromLeader(fromIndex);
  });

  slowTest('a suspended leader writes nothing when it resumes, and a stopped one releases the Lease', async () => {
    const fromIndex = release.readWrites().length;
    const [suspended, follower] = [operator, await release.startOperator({ LINKCARD_OPERATOR_LEASE_SECONDS: '20' })];
    process.kill(suspended.pid, 'SIGSTOP');
    await waitUntil('the takeover', () => findIdentity(follower));
    await release.scale('renderer', 9);
    process.kill(suspended.pid, 'SIGCONT');
    await waitUntil('the demotion', () => suspended.output().includes('lost the leadership'));
    await causeWrites();
    expectWritesOnlyFromLeader(fromIndex);

    await suspended.stop();
    expect((await getLease()).holderIdentity).toBe(findIdentity(follower));
    await follower.stop();
    expect((await getLease()).holderIdentity).toBeUndefined();
    operator = await release.startOperator();
  });
});

slowTest('web scales up when its event loop is saturated, and down when it is idle', async () => {
  await release.upgrade(
    '--reuse-values',
    '--force-conflicts',
    '--set=web.autoscale=true,autoscaling.web.shrinkDelaySeconds=1',
  );
  await waitForStatus('web', ({ reason }) => reason === 'Steady');
  // Pipelined requests cost the client almost nothing.
  const requests = 'GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n'.repeat(100);
  const sockets = Array.from({ length: 4 }, () => {
    const socket = connect(Number(new URL(release.web.url).port), '127.0.0.1');
    const sendRequests = () => socket.write(requests);
    let responseCount = 0;
    socket.on('connect', sendRequests).on('data', (data) => {
      responseCount += String(data).split('}').length - 1;
      if (responseCount % 100 === 0) sendRequests();
    });
    return socket;
  });
  const scaleUp = waitForStatus('web', ({ lastScale }) => lastScale);
  const { lastScale } = await scaleUp.finally(() => sockets.forEach((socket) => socket.destroy()));
  expect(lastScale).toMatchObject({ from: 1, to: 2, reason: 'NearCapacity' });
  await waitForReplicas('web', 1);
  await release.setPolicy('web', { paused: true });
});

describe('the demo', () => {
  function runDemo(...args: string[]) {
    const PATH = ensureProgram('kubernetes') + delimiter + process.env.PATH;
    const env = {
      ...process.env,
      PATH,
      KUBECONFIG: release.kubeconfig,
      KUBECACHEDIR: join(release.directory, 'cache'),
    };
    return startProgram('bash', [join(projectRoot, 'k8s/demo.sh'), '--namespace=default', ...args], { env });
  }

  async function getFetcherResources() {
    const deployment = await release.getJson('deployment', 'linkcard-fetcher');
    const scaler = await release.getJson('workerscaler', 'linkcard-fetcher');
    const names = await release.kubectl(['get', 'deployments,services,networkpolicies,configmaps', '--output=name']);
    return { template: deployment.spec.template, policy: scaler.spec, names };
  }

  /** Without a kubelet, the demo then waits for its pods indefinitely. */
  async function interruptDemo(signal: NodeJS.Signals) {
    const demo = runDemo();
    await pollUntil('small fetchers', async () => {
      if (!demo.running()) throw new Error(demo.output());
      return JSON.stringify(await release.getJson('deployment', 'linkcard-fetcher')).includes('LINKCARD_MAX_SOCKETS');
    });
    process.kill(-demo.pid, signal);
    return demo.exited;
  }

  slowTest("restores the release on Ctrl-C, including Helm's field ownership", async () => {
    const before = await getFetcherResources();
    expect(await interruptDemo('SIGINT')).not.toBe(0);
    expect(await getFetcherResources()).toEqual(before);
    await release.upgrade('--reuse-values', '--set=autoscaling.fetcher.maxReplicas=5');
    expect((await getFetcherResources()).policy.maxReplicas).toBe(5);
  });

  slowTest('does not start after a killed run, and --clean restores the release', async () => {
    const before = await getFetcherResources();
    await interruptDemo('SIGKILL');
    const second = runDemo();
    expect(await second.exited).toBe(1);
    expect(second.output()).toContain('--clean');
    expect(await runDemo('--clean').exited).toBe(0);
    expect(await getFetcherResources()).toEqual(before);
  });
});

slowTest('a broker outage prevents scale-down, and scaling resumes afterward', async () => {
  await release.rabbitMq.stop('SIGKILL');
  await waitForStatus('fetcher', ({ message }) => message.includes('the broker'));
  await release.setPolicy('fetcher', { shrinkDelaySeconds: 1 });
  await release.scale('fetcher', 4);
  await waitForStatus('fetcher', ({ replicas }) => replicas === 4);
  await sleep(2000);
  const statusWithoutBroker = await waitForStatus('fetcher', ({ reason }) => reason === 'SignalsMissing');
  expect(findCondition(statusWithoutBroker, 'SignalsFresh').status).toBe('False');
  expect(await release.getReplicas('fetcher')).toBe(4);

  await release.rabbitMq.start();
  await waitForReplicas('fetcher', 1);
  expect((await waitForEvent('fetcher', 'ScaledDown')).message).toMatch(/^From \d to \d \(LowLoad\)/);
  await release.scale('renderer', 1);
  await release.enqueueRenderJobs(1500);
  await waitForReplicas('renderer', 3);
});

// Last, because its batch is never finished.
slowTest('a large batch for one slow host adds no fetchers', async () => {
  await waitForStatus('fetcher', ({ reason, replicas }) => reason === 'Steady' && replicas === 1);
  // On a starved machine, the first 64 cards could sit in the broker for long enough to look like a backlog.
  await release.setPolicy('fetcher', { paused: true });
  await waitForStatus('fetcher', ({ reason }) => reason === 'Paused');
  const urls = Array.from({ length: 5000 }, (_, id) => sites.url('slow', { id, delay: 400 }));
  const request = { headers: { 'content-type': 'application/json' }, body: JSON.stringify({ urls, layout: 'none' }) };
  expect((await fetch(`${release.web.url}/v1/batches`, { method: 'POST', ...request })).status).toBe(202);
  await pollUntil('the first pages', async () => sites.hits('slow') > 40);
  await release.setPolicy('fetcher', { paused: false });
  await waitForStatus('fetcher', ({ reason }) => reason === 'HostThrottled');
  await pollUntil('more pages', async () => sites.hits('slow') > 120);
  expect(await release.getReplicas('fetcher')).toBe(1);
});
