import { createReleaseClient } from './support/client.ts';
import { ensureRelease } from './support/install.ts';
import { getJson, getPods, isReady, kubectl, pollUntil, release } from './support/release.ts';

const browser = `${release}-browser`;
const client = createReleaseClient();

async function hasZeroPods() {
  const { items } = await getJson('pods', '--selector=app.kubernetes.io/component=browser');
  return items.length === 0;
}

/** Returns the exit codes of shell commands in the browser's container, once it runs. */
async function runInBrowserPod(commands: string[]) {
  const pod = await pollUntil('a browser pod', async () => (await getPods(['browser'])).find(isReady));
  const script = commands.map((command) => `${command} >/dev/null 2>&1; echo $?`).join('\n');
  const output = await kubectl(['exec', pod.metadata.name, '--', 'sh', '-c', script]);
  return output.trim().split('\n').map(Number);
}

beforeAll(ensureRelease);
afterAll(client.close);

describe('the browser stage', () => {
  let card: any;
  let exitCodes: number[];

  test('stays at zero for a page that needs no JavaScript', async () => {
    await pollUntil('zero browser pods', hasZeroPods);
    await client.createCard();
    expect((await getJson('deployment', browser)).spec.replicas).toBe(0);
  });

  test('starts from zero for a page that needs JavaScript', async () => {
    const commands = ['unshare --user true', 'unshare --user --mount --propagation unchanged true'];
    [card, exitCodes] = await Promise.all([client.createCard('app'), runInBrowserPod(commands)]);
    expect(card.preview.description).toMatch(/^The description of page /);
  });

  test('has a seccomp profile that allows a user namespace and no mount namespace', () => {
    expect(exitCodes).toEqual([0, 1]);
  });

  test("is in the card's trace in Jaeger", () => client.expectTrace(card, ['browser', 'fetcher', 'renderer', 'web']));

  test('returns to zero', async () => {
    await pollUntil('zero browser pods', hasZeroPods);
    expect((await getJson('workerscaler', browser)).status.lastScale).toMatchObject({ from: 1, to: 0 });
  });
});
