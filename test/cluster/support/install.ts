import { join } from 'node:path';
import { projectRoot } from '../../../scripts/programs.js';
import { run } from '../../support/kubernetes.ts';
import { previousSourceDirectory } from './previous-release.ts';
import { context, getJson, helm, images, kubectl, namespace, release } from './release.ts';
import { SITE_LABELS, getSiteAddress } from './site.ts';
import { runStep } from './steps.ts';

/** Emulated code is slow, especially on its first run, and would exceed the default timeouts. */
const EMULATION_VALUES = {
  'settings.LINKCARD_AMQP_TIMEOUT_SECONDS': 60,
  'fetcher.settings.LINKCARD_PAGE_TIMEOUT_SECONDS': 45,
  'fetcher.settings.LINKCARD_PICTURE_TIMEOUT_SECONDS': 45,
  'renderer.settings.LINKCARD_DECODE_SECONDS': 45,
  'operator.settings.LINKCARD_AMQP_TIMEOUT_SECONDS': 60,
  'operator.settings.LINKCARD_OPERATOR_INTERVAL_SECONDS': 2,
  // Those waits are over any p99 target. The demo raises the fetcher's maximum itself.
  'autoscaling.fetcher.maxReplicas': 1,
  'autoscaling.renderer.maxReplicas': 1,
};

export async function createNamespace() {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  const manifest = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } };
  await kubectl(['apply', '--filename=-'], JSON.stringify(manifest));
}

/** Each pod's start costs much CPU, and `npm test` covers the leader election. */
const OPERATOR_VALUES = { 'operator.replicas': 1, 'operator.settings.LINKCARD_OPERATOR_LEASE_SECONDS': 60 };

/** Larger CPU shares for the servers. Until they are up, the services only spend CPU time on reconnecting. */
const GUEST_VALUES = { 'rabbitmq.resources.requests.cpu': '600m', 'postgresql.resources.requests.cpu': '200m' };

const BROWSER_VALUES = {
  'browser.enabled': true,
  'web.settings.LINKCARD_LEASE_SECONDS': 180,
  'browser.settings.LINKCARD_BROWSER_TIMEOUT_SECONDS': 120,
  'fetcher.settings.LINKCARD_BROWSER_START_SECONDS': 300,
  'autoscaling.browser.maxReplicas': 1,
  'autoscaling.browser.shrinkDelaySeconds': 30,
};

const splitImageName = (image: string) => /^(.+):(.+)$/.exec(image)!.slice(1);

/** Helm's arguments for the chart's defaults, but for the image, the test's site and timeouts for emulation. */
async function buildHelmArgs(image: string, extraValues = {}) {
  const [repository, tag] = splitImageName(image);
  const values = {
    ...EMULATION_VALUES,
    ...(process.env.LINKCARD_TEST_IS_GUEST && GUEST_VALUES),
    ...extraValues,
    'image.repository': repository,
    'image.tag': tag,
    'fetcher.settings.LINKCARD_ALLOW_NETWORKS': `${await getSiteAddress()}/32`,
    'networkPolicy.fetcherEgress': [{ to: [{ podSelector: { matchLabels: SITE_LABELS } }] }],
  };
  return Object.entries(values).map(([name, value]) => `--set-json=${name}=${JSON.stringify(value)}`);
}

/** Installs or upgrades the release with the script that k8s/up.sh calls. */
export async function installRelease(extraValues = {}) {
  const browserValues = images.browser && {
    ...BROWSER_VALUES,
    'browser.imageTag': splitImageName(images.browser)[1],
    'browser.settings.LINKCARD_ALLOW_NETWORKS': `${await getSiteAddress()}/32`,
  };
  const args = await buildHelmArgs(images.runtime, { ...OPERATOR_VALUES, ...browserValues, ...extraValues });
  const script = join(projectRoot, 'k8s/install.sh');
  await runStep('Installing the chart', () =>
    run(script, [context, namespace, ...args], { env: { STUCK_SECONDS: '120' } }),
  );
}

export async function installPreviousRelease() {
  const args = await buildHelmArgs(images.previous!);
  const chart = join(previousSourceDirectory, 'charts/linkcard');
  await runStep('Installing the previous release', () =>
    helm(['install', release, chart, ...args, '--wait', '--timeout=10m']),
  );
}

/** Installs the release unless an earlier test file has. */
export async function ensureRelease() {
  const { items } = await getJson('deployments', `--field-selector=metadata.name=${release}-web`);
  if (items[0]?.spec.template.spec.containers[0].image !== images.runtime) await installRelease();
}
