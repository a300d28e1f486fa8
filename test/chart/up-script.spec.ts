// Runs k8s/up.sh with scripts that record their calls. Only `kubectl config` is real.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensureProgram, projectRoot } from '../../scripts/programs.js';

const STUB_SCRIPTS = {
  docker: '[ "$1" != image ] || echo sha256:0123456789abcdef0123; [ "$1" != version ] || echo linux/arm64',
  minikube: `[ "$1" != node ] || printf 'laptop\\t192.0.2.1\\n'; [ "$1" != status ] || [ "$3" = laptop ]`,
  kind: '[ "$1" != get ] || echo dev-control-plane dev-worker',
  helm: '',
  kubectl: `[ "$1" != config ] || exec '${ensureProgram('kubernetes')}/kubectl' "$@"`,
};

let directory: string;

beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), 'linkcard-up-'));
  for (const [name, script] of Object.entries(STUB_SCRIPTS)) {
    writeFileSync(join(directory, name), `#!/bin/sh\necho "${name} $*" >> "$CALLS"\n${script}`, { mode: 0o755 });
  }
  const contexts = ['kind-dev', 'laptop', 'production'].map((name) => ({ name, context: {} }));
  writeFileSync(join(directory, 'config'), JSON.stringify({ kind: 'Config', contexts, 'current-context': 'kind-dev' }));
  writeFileSync(join(directory, 'calls'), '');
});

afterEach(() => rmSync(directory, { recursive: true }));

function runUpScript(...args: string[]) {
  const env = {
    PATH: `${directory}:/usr/bin:/bin`,
    CALLS: join(directory, 'calls'),
    KUBECONFIG: join(directory, 'config'),
  };
  const { status, stdout, stderr } = spawnSync(join(projectRoot, 'k8s/up.sh'), args, { env, encoding: 'utf8' });
  return { status, stdout, stderr, calls: readFileSync(env.CALLS, 'utf8') };
}

test('names the current context, and installs the image under the tag that it loaded into kind', () => {
  const { status, stdout, calls } = runUpScript();
  expect(status).toBe(0);
  expect(stdout).toContain('context "kind-dev", namespace "linkcard"');
  expect(calls).toContain('kind load docker-image --name dev linkcard:sha-0123456789ab\n');
  expect(calls).toMatch(/^helm upgrade --install .*--kube-context kind-dev .*--wait .*image.tag=sha-0123456789ab$/m);
  expect(calls).toMatch(/^kubectl --context kind-dev apply --server-side --force-conflicts .*crds$.*^helm /ms);
  expect(calls).toMatch(/^docker build .*--target browser .*^helm .*--set browser.enabled=true /ms);
  expect(calls.match(/(?<=^docker cp .*linkcard-browser.json )[\w-]+/gm)).toEqual(['dev-control-plane', 'dev-worker']);
});

test('takes a minikube profile, a namespace and arguments for Helm', () => {
  const { status, calls } = runUpScript('--context', 'laptop', '--namespace=cards', '--', '--set', 'web.replicas=2');
  expect(status).toBe(0);
  expect(calls).toContain('minikube image load --profile laptop linkcard:sha-0123456789ab\n');
  expect(calls).toMatch(/^helm .*--kube-context laptop --namespace cards .* --set web.replicas=2$/m);
  expect(calls).toMatch(/^minikube cp .* laptop:\/var\/lib\/kubelet\/seccomp\/linkcard-browser.json$/m);
});

test.each([
  [['--context', 'production'], 'is not a running kind or minikube cluster'],
  [['--context', 'kind-typo'], 'no kube context named "kind-typo"'],
  [['--context'], '--context needs a name'],
  [['--contxt', 'laptop'], 'Unknown argument: --contxt'],
])('builds and changes nothing for %j', (args, message) => {
  const { status, stderr, calls } = runUpScript(...args);
  expect(status).not.toBe(0);
  expect(stderr).toContain(message);
  expect(calls).not.toMatch(/^(docker|kind|helm) /m);
});

test('installs nothing when the build fails', () => {
  writeFileSync(join(directory, 'docker'), '#!/bin/sh\nexit 1');
  expect(runUpScript()).toMatchObject({ status: 1, calls: expect.not.stringMatching(/^(kind|helm) | apply /m) });
});

test('passes the platform of each FROM line, which Docker without buildx does not set', () => {
  const names = readFileSync(join(projectRoot, 'k8s/Dockerfile'), 'utf8').match(/(?<=^FROM --platform=\$)\w+/gm)!;
  const builds = runUpScript().calls.match(/^docker build .*/gm)!;
  expect(builds).toHaveLength(2);
  for (const build of builds) for (const name of names) expect(build).toContain(`--build-arg ${name}=linux/arm64 `);
});

test("the browser's seccomp profile is an allow list without privileged system calls", () => {
  const { defaultAction, syscalls } = JSON.parse(readFileSync(join(projectRoot, 'k8s/linkcard-browser.json'), 'utf8'));
  const unconditional = syscalls
    .filter((rule: any) => rule.action === 'SCMP_ACT_ALLOW' && !rule.args)
    .flatMap((rule: any) => rule.names);
  expect(defaultAction).toBe('SCMP_ACT_ERRNO');
  const privileged =
    /mount|^(bpf|clone|unshare|setns|socket$|ptrace|keyctl|io_uring|perf_|userfaultfd|process_vm|fsopen)/;
  expect(unconditional.filter((name: string) => privileged.test(name))).toEqual([]);
});
