// The release that the test files share.
import { run } from '../../support/kubernetes.ts';
import { startProgram, type Program } from '../../support/program.ts';
import type { Images } from '../guest/index.ts';
import { pollUntil } from './steps.ts';

export { pollUntil };

function readTestVariable(name: string) {
  const value = process.env[`LINKCARD_TEST_${name}`];
  if (!value) throw new Error('Run these tests with `npm run test:cluster`.');
  return value;
}

export const context = readTestVariable('CONTEXT');
export const namespace = readTestVariable('NAMESPACE');
export const images: Images = JSON.parse(readTestVariable('IMAGES'));
export const release = 'linkcard';

const target = [`--context=${context}`, `--namespace=${namespace}`];
export const kubectl = (args: string[], input?: string) => run('kubectl', [...target, ...args], { input });
export const helm = (args: string[]) => run('helm', [`--kube-context=${context}`, `--namespace=${namespace}`, ...args]);
export const getJson = async (...args: string[]) => JSON.parse(await kubectl(['get', ...args, '--output=json']));

export async function getApiKey() {
  const { data } = await getJson('secret', `${release}-generated`);
  return atob(data['api-key']);
}

const buildSelector = (components: string[]) =>
  `--selector=app.kubernetes.io/instance=${release},app.kubernetes.io/component in (${components.join()})`;

/** Returns the pods of `components`, excluding terminating ones. */
export async function getPods(components: string[]): Promise<any[]> {
  const { items } = await getJson('pods', buildSelector(components));
  return items.filter((pod: any) => !pod.metadata.deletionTimestamp);
}

export function waitForTermination() {
  return pollUntil('the terminating pods to exit', async () => {
    const { items } = await getJson('pods');
    return items.every((pod: any) => !pod.metadata.deletionTimestamp);
  });
}

export const isReady = (pod: any) => pod.status.containerStatuses?.every((status: any) => status.ready) ?? false;

/** Reaches a Service of the release through `kubectl port-forward`. Close it after use. */
export function createPortForward(component: string, port: number) {
  let tunnel: Program | undefined;
  const localPort = () => /Forwarding from 127\.0\.0\.1:(\d+)/.exec(tunnel!.output())?.[1];
  const close = async () => void (await tunnel?.stop('SIGKILL'));

  async function fetchOnce(path: string, init: RequestInit) {
    if (!tunnel?.running()) {
      const args = ['port-forward', '--address=127.0.0.1', `service/${release}-${component}`, `:${port}`];
      tunnel = startProgram('kubectl', [...target, ...args]);
    }
    try {
      await tunnel.waitUntil('forwarding', localPort);
      const signal = AbortSignal.timeout(60_000);
      const response = await fetch(`http://127.0.0.1:${localPort()}${path}`, { ...init, signal });
      const bytes = Buffer.from(await response.arrayBuffer());
      return { status: response.status, headers: response.headers, bytes, json: () => JSON.parse(bytes.toString()) };
    } catch (error) {
      await close();
      throw error;
    }
  }

  return {
    /** A port-forward ends with its pod, so a failed request is retried on a new one. */
    fetch: (path: string, init: RequestInit = {}) =>
      pollUntil(`${component} to respond to ${path}`, () => fetchOnce(path, init)),
    close,
  };
}
