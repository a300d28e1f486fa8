import { startKubernetes, type Kubernetes } from '../support/kubernetes.ts';
import { parseManifests, getPodTemplate, production, template } from './render.ts';

const TEST_TIMEOUT_MS = 180_000;
let kubernetes: Kubernetes;

const create = (items: unknown[], ...args: string[]) =>
  kubernetes.kubectl(
    ['create', '--filename=-', '--validate=strict', ...args],
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  );

/** Pod Security admission validates Pods, so each pod template is submitted as one. */
function toPod(object: any) {
  const { spec } = getPodTemplate(object);
  const claims = (object.spec.volumeClaimTemplates ?? []).map(({ metadata: { name } }: any) => ({
    name,
    persistentVolumeClaim: { claimName: name },
  }));
  const volumes = [...(spec.volumes ?? []), ...claims];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: object.metadata.name },
    spec: { ...spec, volumes, serviceAccountName: 'default' },
  };
}

beforeAll(async () => {
  kubernetes = await startKubernetes();
  await kubernetes.kubectl(['label', 'namespace', 'default', 'pod-security.kubernetes.io/enforce=restricted']);
  await kubernetes.kubectl(['create', 'serviceaccount', 'default']);
}, TEST_TIMEOUT_MS);

afterAll(() => kubernetes?.stop());

test.each([
  ['default', []],
  ['production', [production]],
  ['browser', ['--set=browser.enabled=true']],
])(
  'the API server accepts the %s release, at the restricted level',
  async (_, args) => {
    const objects = parseManifests(await template(...args));
    const builtIn = objects.filter(({ apiVersion }) => /^[a-z]*\/?v1$|\.k8s\.io\//.test(apiVersion));
    const pods = builtIn.filter((object) => object.kind !== 'Pod' && getPodTemplate(object)).map(toPod);
    const output = await create([...builtIn, ...pods], '--dry-run=server', '--warnings-as-errors');
    expect(output).toContain('pod/linkcard-fetcher created');
    expect(output.trim().split('\n')).toHaveLength(builtIn.length + pods.length);
  },
  TEST_TIMEOUT_MS,
);

test(
  'the API server rejects a pod that violates the restricted level',
  async () => {
    const pod = toPod(parseManifests(await template()).find((object) => object.kind === 'Deployment'));
    delete pod.spec.securityContext;
    await expect(create([pod], '--dry-run=server')).rejects.toThrow(/violates PodSecurity "restricted/);
  },
  TEST_TIMEOUT_MS,
);
