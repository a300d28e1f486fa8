import { execFile } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Agent, get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { ensureProgram } from '../../scripts/programs.js';
import { findFreePort } from './free-port.ts';
import { startProgram, type Program } from './program.ts';

export const SERVICE_NETWORK = '10.96.0.0/16';

/** Runs a program to its end. Resolves with its output, and rejects with an error that holds its stderr. */
export function run(command: string, args: string[], { input = '', env = {} } = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { env: { ...process.env, ...env }, maxBuffer: 64 << 20 };
    const child = execFile(command, args, options, (error, stdout) => (error ? reject(error) : resolve(stdout)));
    child.stdin!.on('error', () => {}).end(input);
  });
}

export type Kubernetes = Awaited<ReturnType<typeof startKubernetes>>;

/**
 * A real etcd and kube-apiserver with RBAC. There is no controller or node, so objects are stored and never run.
 * Allow two minutes for it on a busy machine.
 */
export async function startKubernetes({ address = '127.0.0.1', apiServerFlags = [] as string[] } = {}) {
  const bin = ensureProgram('kubernetes');
  const directory = mkdtempSync(join(tmpdir(), 'linkcard-kubernetes-'));
  const [apiPort, etcdPort, peerPort] = await Promise.all([findFreePort(), findFreePort(), findFreePort()]);
  const url = `https://${address}:${apiPort}`;
  const etcdUrl = `http://127.0.0.1:${etcdPort}`;
  const certificate = join(directory, 'apiserver.crt');
  const signingKey = join(directory, 'service-accounts.key');
  const adminToken = randomUUID();

  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(signingKey, privateKey.export({ type: 'sec1', format: 'pem' }));
  writeFileSync(join(directory, 'tokens.csv'), `${adminToken},admin,admin,system:masters\n`);

  function writeKubeconfig(name: string, token: string, namespace: string) {
    const path = join(directory, `${name}.kubeconfig`);
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'test', cluster: { server: url, 'certificate-authority': certificate } }],
      users: [{ name, user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: name, namespace } }],
      'current-context': 'test',
    };
    writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
    return path;
  }

  const kubeconfig = writeKubeconfig('admin', adminToken, 'default');
  const env = { KUBECONFIG: kubeconfig, KUBECACHEDIR: join(directory, 'cache') };
  const kubectl = (args: string[], input?: string) => run(join(bin, 'kubectl'), args, { input, env });
  const helm = (args: string[], input?: string) => run(join(bin, 'helm'), args, { input, env });

  const agent = new Agent({ keepAlive: true });

  async function readApi(path: string) {
    const options = { agent, ca: readFileSync(certificate), headers: { authorization: `Bearer ${adminToken}` } };
    const [response] = await once(get(url + path, options), 'response');
    const body = await text(response);
    if (response.statusCode !== 200) throw new Error(`GET ${path} returned status ${response.statusCode}: ${body}`);
    return JSON.parse(body);
  }

  const etcdArgs = [
    `--data-dir=${directory}/etcd`,
    `--listen-client-urls=${etcdUrl}`,
    `--advertise-client-urls=${etcdUrl}`,
    `--listen-peer-urls=http://127.0.0.1:${peerPort}`,
  ];
  const apiServerArgs = [
    `--etcd-servers=${etcdUrl}`,
    `--bind-address=${address}`,
    `--advertise-address=${address}`,
    `--secure-port=${apiPort}`,
    `--cert-dir=${directory}`,
    `--token-auth-file=${directory}/tokens.csv`,
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    `--service-cluster-ip-range=${SERVICE_NETWORK}`,
    '--kubelet-preferred-address-types=InternalIP',
    // The "kubernetes" Service may not point at a loopback address.
    `--endpoint-reconciler-type=${address === '127.0.0.1' ? 'none' : 'lease'}`,
    ...apiServerFlags,
  ];

  const etcd = startProgram(join(bin, 'etcd'), etcdArgs);
  let apiServer: Program;

  async function startApiServer() {
    apiServer = startProgram(join(bin, 'kube-apiserver'), apiServerArgs);
    await apiServer.waitUntil('being ready', async () => {
      await sleep(500);
      return kubectl(['get', '--raw=/readyz', '--request-timeout=10s']);
    });
  }

  async function stop() {
    agent.destroy();
    await Promise.all([apiServer.stop('SIGKILL'), etcd.stop('SIGKILL')]);
    rmSync(directory, { recursive: true, force: true });
  }

  await startApiServer().catch(async (error) => {
    await stop();
    throw error;
  });

  return {
    url,
    directory,
    certificate,
    signingKey,
    /** The path of the administrator's kubeconfig. */
    kubeconfig,
    kubectl,
    helm,
    /** Returns the JSON at `path`, as the administrator. For polling, where a kubectl process per read is costly. */
    readApi,
    /** The path of a kubeconfig that acts as an existing ServiceAccount, in its namespace. */
    async createKubeconfig(namespace: string, serviceAccount: string) {
      const token = await kubectl(['create', 'token', serviceAccount, '--namespace', namespace]);
      return writeKubeconfig(`${namespace}-${serviceAccount}`, token.trim(), namespace);
    },
    /** Kills the API server. `startApiServer` brings it back with the same address, data and tokens. */
    stopApiServer: () => apiServer.stop('SIGKILL'),
    startApiServer,
    stop,
  };
}
