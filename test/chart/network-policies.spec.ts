// Reads the rendered policies by the rules of Kubernetes' documentation. No packet is sent.
import ipaddr from 'ipaddr.js';
import { getPodTemplate, production, render } from './render.ts';

interface Endpoint {
  address: string;
  namespace?: string;
  labels?: Record<string, string>;
}

const OWN_NAMESPACE = 'default';

function matchesSelector(selector: any, labels: Record<string, string>) {
  const { matchLabels = {}, matchExpressions = [] } = selector;
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }: any) => {
      expect(operator).toBe('In');
      return values.includes(labels[key]);
    })
  );
}

function isInCidr(address: string, cidr: string) {
  const [parsed, block] = [ipaddr.parse(address), ipaddr.parseCIDR(cidr)];
  return parsed.kind() === block[0].kind() && parsed.match(block);
}

function isPeer({ ipBlock, namespaceSelector, podSelector = {} }: any, { address, namespace, labels }: Endpoint) {
  if (ipBlock)
    return isInCidr(address, ipBlock.cidr) && !ipBlock.except?.some((cidr: string) => isInCidr(address, cidr));
  if (!namespace || !matchesSelector(podSelector, labels!)) return false;
  if (!namespaceSelector) return namespace === OWN_NAMESPACE;
  return matchesSelector(namespaceSelector, { 'kubernetes.io/metadata.name': namespace });
}

function isAllowed(policies: any[], type: 'Ingress' | 'Egress', own: Endpoint, other: Endpoint, port: number) {
  const applying = policies.filter(
    ({ spec }) =>
      own.namespace === OWN_NAMESPACE &&
      spec.policyTypes.includes(type) &&
      matchesSelector(spec.podSelector, own.labels!),
  );
  const allows = ({ ports, from, to }: any) =>
    (!ports || ports.some((entry: any) => entry.port === port)) &&
    (!(from ?? to) || (from ?? to).some((peer: any) => isPeer(peer, other)));
  return applying.length === 0 || applying.some(({ spec }) => spec[type.toLowerCase()]?.some(allows));
}

/** An endpoint is a component of the release, `namespace/` for another pod, or an address. */
async function createReachabilityCheck(...args: string[]) {
  const { all, one } = await render(...args);
  function getEndpoint(name: string): Endpoint {
    if (ipaddr.isValid(name)) return { address: name };
    const address = '10.244.0.7';
    if (name.endsWith('/')) return { address, namespace: name.slice(0, -1), labels: {} };
    const { labels } = getPodTemplate(one('Deployment', name) ?? one('StatefulSet', name) ?? one('Pod', name)).metadata;
    return { address, namespace: OWN_NAMESPACE, labels };
  }
  const policies = all('NetworkPolicy');
  return (from: string, to: string, port: number) =>
    isAllowed(policies, 'Egress', getEndpoint(from), getEndpoint(to), port) &&
    isAllowed(policies, 'Ingress', getEndpoint(to), getEndpoint(from), port);
}

type Case = [from: string, to: string, port: number, allowed: boolean];

describe.each<[string, string[], Case[]]>([
  [
    'the default values and the browser',
    ['--set=browser.enabled=true'],
    [
      ['web', 'postgresql', 5432, true],
      ['web', 'rabbitmq', 5672, true],
      ['web', 'jaeger', 4318, true],
      ['test', 'web', 8080, true],
      ['ingress/', 'web', 8080, true],
      ['ingress/', 'web', 9464, false],
      ['default/', 'postgresql', 5432, false],
      ['default/', 'rabbitmq', 5672, false],
      ['default/', 'jaeger', 16686, false],
      ['operator', 'rabbitmq', 5672, true],
      ['operator', 'web', 9464, true],
      ['operator', 'postgresql', 5432, false],
      ['operator', 'jaeger', 4318, false],
      ...['fetcher', 'browser', 'renderer'].flatMap((worker): Case[] => [
        ['operator', worker, 9464, true],
        [worker, 'rabbitmq', 5672, true],
        [worker, 'jaeger', 4318, true],
        [worker, 'kube-system/', 53, true],
        [worker, 'postgresql', 5432, false],
        [worker, 'jaeger', 16686, false],
        [worker, 'web', 8080, false],
        [worker, 'default/', 80, false],
        [worker, 'kube-system/', 443, false],
        [worker, '10.96.0.1', 443, false],
        [worker, '172.18.0.2', 10250, false],
        [worker, '169.254.169.254', 80, false],
        [worker, 'fd00::1', 80, false],
        [worker, '203.0.113.5', 443, worker !== 'renderer'],
        [worker, '2001:db8::5', 443, worker !== 'renderer'],
      ]),
    ],
  ],
  [
    'the production values',
    [production],
    [
      ['fetcher', '10.20.0.5', 5671, true],
      ['fetcher', '10.20.0.5', 5432, false],
      ['fetcher', '10.30.0.5', 5671, false],
      ['renderer', 'observability/', 4318, true],
      ['monitoring/', 'fetcher', 9464, true],
      ['default/', 'fetcher', 9464, false],
    ],
  ],
  [
    'an external broker and database, and a cluster on public addresses',
    [
      '--set=rabbitmq.external.url=amqps://cards:1234@broker.example.com:5999/cards',
      '--set=postgresql.external.existingSecret=database',
      '--set=networkPolicy.fetcherExcept={198.51.100.0/24,2001:db8:1::/48}',
    ],
    [
      ['renderer', '10.1.1.1', 5999, true],
      ['renderer', '10.1.1.1', 1234, false],
      ['fetcher', '10.1.1.1', 5432, false],
      ['fetcher', '198.51.100.9', 80, false],
      ['fetcher', '2001:db8:1::9', 80, false],
      ['fetcher', '2001:db8:2::9', 80, true],
    ],
  ],
])('with %s', (_, args, cases) => {
  let canReach: Awaited<ReturnType<typeof createReachabilityCheck>>;
  beforeAll(async () => void (canReach = await createReachabilityCheck(...args)), 600_000);

  test.each(cases)('%s to %s, port %d: %s', (from, to, port, allowed) => {
    expect(canReach(from, to, port)).toBe(allowed);
  });
});
