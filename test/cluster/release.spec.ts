import sharp from 'sharp';
import { run } from '../support/kubernetes.ts';
import { createReleaseClient } from './support/client.ts';
import { ensureRelease, installRelease } from './support/install.ts';
import {
  getApiKey,
  context,
  getJson,
  helm,
  isReady,
  kubectl,
  getPods,
  release,
  pollUntil,
  waitForTermination,
} from './support/release.ts';
import { SITE_COLOR } from './support/site.ts';

const SERVICES = ['web', 'fetcher', 'renderer', 'operator'];
const DEPENDENCIES = ['rabbitmq', 'postgresql', 'jaeger'];

const client = createReleaseClient();
let secret: unknown;
/** The card that must persist through every test. */
let first: any;
let firstImage: Buffer;

const readSecret = async () => (await getJson('secret', `${release}-generated`)).data;
const getRestartCounts = (pods: any[]) =>
  Object.fromEntries(pods.map((pod) => [pod.metadata.name, pod.status.containerStatuses[0].restartCount]));

async function expectNoRestarts() {
  const restarts = getRestartCounts(await getPods([...SERVICES, ...DEPENDENCIES]));
  expect(Object.entries(restarts).filter(([, count]) => count > 0)).toEqual([]);
}

function waitForPods(components: string[]) {
  return pollUntil(
    `${components.join(', ')} to be ready`,
    async () => {
      const ready = (await getPods(components)).filter(isReady);
      const labels = ready.map((pod) => pod.metadata.labels['app.kubernetes.io/component']);
      return components.every((component) => labels.includes(component));
    },
    600_000,
  );
}

async function replacePods(components: string[]) {
  const names = (await getPods(components)).map((pod) => pod.metadata.name);
  await kubectl(['delete', 'pod', ...names, '--timeout=5m']);
  await waitForPods(components);
}

async function expectFirstCardKept() {
  expect(await readSecret()).toEqual(secret);
  await client.expectCardKept(first, firstImage);
  await client.expectTrace(first);
}

beforeAll(async () => {
  await ensureRelease();
  secret = await readSecret();
  await waitForPods([...SERVICES, ...DEPENDENCIES]);
  first = await client.createCard();
  firstImage = await client.readImage(first);
});

afterAll(client.close);

describe('a release on real pods', () => {
  test("renders a card with the page's image", async () => {
    expect(await sharp(firstImage).metadata()).toMatchObject({ format: 'jpeg', width: 1200, height: 630 });
    const pixel = await sharp(firstImage).extract({ left: 600, top: 150, width: 1, height: 1 }).raw().toBuffer();
    const distances = Object.values(SITE_COLOR).map((value, channel) => Math.abs(value - pixel[channel]));
    expect(Math.max(...distances)).toBeLessThan(16);
  });

  test("has the card's trace in Jaeger, with all three services", () => client.expectTrace(first));

  test('requires the key, and serves no metrics on the public port', async () => {
    expect((await client.web.fetch(`/v1/cards/${first.id}`)).status).toBe(401);
    expect((await client.callApi('/metrics')).status).toBe(404);
  });

  test('has notes that print a link to the page, with the key', async () => {
    const command = /^ *echo .*$/m.exec(await helm(['get', 'notes', release]))![0];
    const link = await run('sh', ['-c', command.replace('kubectl', 'kubectl --context "$0"'), context]);
    expect(link).toBe(`http://localhost:8080/#key=${await getApiKey()}\n`);
    expect((await client.web.fetch('/')).headers.get('content-type')).toMatch(/^text\/html/);
  });

  test('passes helm test', async () => {
    expect(await helm(['test', release, '--logs', '--timeout=5m'])).toContain('A request went through web');
  });

  test('runs an image with no development packages, as a plain user on a read-only root', async () => {
    const script = 'id -u; grep " / " /proc/mounts | cut -d" " -f4 | cut -d, -f1; ls node_modules';
    const output = await kubectl(['exec', `deployment/${release}-renderer`, '--', 'sh', '-c', script]);
    const [user, mode, ...packages] = output.split('\n');
    expect([user, mode]).toEqual(['1000', 'ro']);
    expect(packages).toContain('sharp');
    expect(packages).not.toContain('jest');
  });

  test("sets RabbitMQ's memory alarm by the pod's limit", async () => {
    const log = await kubectl(['logs', `statefulset/${release}-rabbitmq`]);
    expect(log).toMatch(/Memory high watermark set to 460 MiB .* of 768 MiB/);
  });

  test('keeps the key and the card through an upgrade', async () => {
    await installRelease({ 'web.settings.LINKCARD_LANGUAGE': 'de' });
    await waitForTermination();
    expect(await getPods(['web'])).toHaveLength(1);
    await expectFirstCardKept();
    expect((await client.createCard()).language).toBe('de');
  });

  test('restarts no service when the pods of the broker, the database and Jaeger are deleted', async () => {
    const webBefore = getRestartCounts(await getPods(['web']));
    await replacePods(DEPENDENCIES);
    await waitForPods(SERVICES);
    await expectFirstCardKept();
    await client.createCard();
    expect(getRestartCounts(await getPods(['web']))).toEqual(webBefore);
    await expectNoRestarts();
  });

  test('keeps the key and the card through an uninstall, which deletes every pod, and a new install', async () => {
    await helm(['uninstall', release, '--wait', '--timeout=5m']);
    await pollUntil('the pods to go', async () => {
      const { items } = await getJson('pods', `--selector=app.kubernetes.io/instance=${release}`);
      return items.every((pod: any) => ['Succeeded', 'Failed'].includes(pod.status.phase));
    });
    await installRelease();
    await expectFirstCardKept();
    await client.expectTrace(await client.createCard());
    await expectNoRestarts();
  });
});
