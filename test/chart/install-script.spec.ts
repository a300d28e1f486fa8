// Runs k8s/install.sh with the real Helm on an API server. No controller runs, so the test writes the pods' states.
import { jest } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { parse } from 'yaml';
import { ensureProgram, projectRoot } from '../../scripts/programs.js';
import { startKubernetes, type Kubernetes } from '../support/kubernetes.ts';
import { startProgram } from '../support/program.ts';
import { chart } from './render.ts';

jest.setTimeout(180_000);

let kubernetes: Kubernetes;

const waiting = (reason: string, message = '') => ({ state: { waiting: { reason, message } } });
const crashing = (reason: string, message: string) => ({
  ...waiting('CrashLoopBackOff'),
  lastState: { terminated: { exitCode: 1, reason, message } },
});
const running = { state: { running: { startedAt: '2026-01-01T00:00:00Z' } } };
const unschedulable = (message: string) => ({ message });

/** Creates pods of the release, each with its container's state or its scheduling error. */
async function createPods(namespace: string, states: Record<string, object>) {
  const items = Object.entries(states).map(([name, state]) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      namespace,
      labels: { 'app.kubernetes.io/instance': 'linkcard' },
      ownerReferences: [
        { apiVersion: 'apps/v1', kind: name.endsWith('-0') ? 'StatefulSet' : 'ReplicaSet', name, uid: name },
      ],
    },
    spec: { containers: [{ name: 'main', image: 'image' }] },
    status:
      'message' in state
        ? { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', ...state }] }
        : {
            containerStatuses: [{ name: 'main', image: 'image', imageID: '', restartCount: 0, ready: false, ...state }],
          },
  }));
  const prerequisites = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace } },
  ];
  const toList = (objects: object[]) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });
  await kubernetes.kubectl(['create', '--filename=-'], toList([...prerequisites, ...items]));
  await kubernetes.kubectl(['apply', '--server-side', '--subresource=status', '--filename=-'], toList(items));
}

async function runInstallScript(namespace: string, stuckSeconds: number, ...helmArgs: string[]) {
  const env = {
    PATH: ensureProgram('kubernetes') + delimiter + process.env.PATH,
    HOME: kubernetes.directory,
    KUBECONFIG: kubernetes.kubeconfig,
    STUCK_SECONDS: String(stuckSeconds),
  };
  const script = startProgram(join(projectRoot, 'k8s/install.sh'), ['test', namespace, ...helmArgs], { env });
  const exitCode = await script.exited;
  const reports = script
    .output()
    .split(/^Pod: +/m)
    .slice(1);
  return {
    exitCode,
    output: script.output(),
    reports: Object.fromEntries(reports.map((text) => [text.split('\n')[0], text])),
  };
}

beforeAll(async () => {
  kubernetes = await startKubernetes();
});

afterAll(() => kubernetes?.stop());

test("upgrades a CRD whose fields Helm owns, and installs the release despite a pod's brief error", async () => {
  const crd = parse(readFileSync(join(chart, 'crds/workerscalers.yaml'), 'utf8'));
  const previous = structuredClone(crd);
  delete previous.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.paused;
  await kubernetes.kubectl(
    ['apply', '--server-side', '--field-manager=helm', '--filename=-'],
    JSON.stringify(previous),
  );
  await createPods('upgrade', { web: waiting('ErrImagePull') });

  const { exitCode, reports } = await runInstallScript('upgrade', 60, '--no-hooks', '--wait=hookOnly');
  expect([exitCode, reports]).toEqual([0, {}]);
  const { spec } = JSON.parse(await kubernetes.kubectl(['get', 'crd', crd.metadata.name, '--output=json']));
  expect(spec.versions).toEqual(crd.spec.versions);
});

test('stops early with the cause and the remedy for each stuck pod, and leaves no pending release', async () => {
  const cases: Record<string, [object, RegExp]> = {
    'jaeger-0': [
      unschedulable('pod has unbound immediate PersistentVolumeClaims'),
      /not bound.*default storage class/s,
    ],
    large: [unschedulable('0/1 nodes are available: 1 Insufficient memory.'), /Insufficient memory.*4 GiB/s],
    image: [waiting('ImagePullBackOff', 'Back-off pulling image "a:1"'), /pulling image "a:1".*registry/s],
    browser: [waiting('CreateContainerError', 'cannot load seccomp profile'), /install-seccomp.sh test/],
    secret: [waiting('CreateContainerConfigError', 'secret "keys" not found'), /"keys" not found.*Create the Secret/s],
    memory: [crashing('OOMKilled', ''), /lack of memory.*limits.memory/s],
    'postgresql-0': [crashing('Error', 'mkdir: 100% | data\nPermission denied'), /100% \| data\nPermission.*minikube/s],
    setting: [crashing('Error', 'LINKCARD_LANGUAGE is invalid'), /LINKCARD_LANGUAGE.*logs setting --previous/s],
  };
  await createPods('stuck', {
    ...Object.fromEntries(Object.entries(cases).map(([name, [state]]) => [name, state])),
    'waits-for-database': running,
    'restarted-once': { ...crashing('Error', ''), ...running, restartCount: 1 },
    pulling: waiting('ContainerCreating'),
    ready: { ...running, ready: true },
  });

  const { exitCode, output, reports } = await runInstallScript('stuck', 0);
  expect([exitCode, output]).toEqual([1, expect.stringContaining('The install is stuck.')]);
  expect(reports).toEqual(
    Object.fromEntries(Object.entries(cases).map(([name, [, pattern]]) => [name, expect.stringMatching(pattern)])),
  );
  expect(await kubernetes.helm(['list', '--namespace=stuck', '--pending', '--short'])).toBe('');
});

test("after Helm's timeout, names the network policies for a pod that cannot reach its ready dependencies", async () => {
  await createPods('policies', { web: running, 'rabbitmq-0': { ...running, ready: true } });
  const { exitCode, output, reports } = await runInstallScript('policies', 60, '--timeout=1s');
  expect([exitCode, output]).toEqual([1, expect.stringContaining('The install failed.')]);
  expect(reports).toEqual({ web: expect.stringMatching(/not become ready.*networkPolicy.enabled=false/s) });
});
