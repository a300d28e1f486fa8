import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { useTempDirectories } from '../support/command.ts';
import { startGatedSite } from '../support/gated-site.ts';
import { type Linkcard, startLinkcard } from '../support/linkcard.ts';
import { startProgram } from '../support/program.ts';

const createTempDirectory = useTempDirectories();

test('on a full disk, deletion works before and after a restart, and new cards reuse the space', async () => {
  const mountPoint = createTempDirectory();
  const script = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && exec sleep 600';
  const namespace = startProgram('unshare', ['--map-root-user', '--mount', 'sh', '-c', script, mountPoint]);
  await namespace.waitUntil('mounting', () => namespace.output().includes('mounted'));
  const disk = `/proc/${namespace.pid}/root${mountPoint}`;
  const site = await startGatedSite();
  let service: Linkcard | undefined;

  async function startService() {
    const wrapper = ['nsenter', `--target=${namespace.pid}`, '--user', '--mount', '--preserve-credentials'];
    const env = { LINKCARD_DATA_DIR: mountPoint, LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8' };
    service = await startLinkcard('serve', env, { wrapper });
  }
  const fillDisk = () => expect(() => appendFileSync(join(disk, 'filler'), Buffer.alloc(16 << 20))).toThrow('ENOSPC');
  const callApi = (method: string, path: string, body?: object) =>
    fetch(service!.url + path, {
      method,
      ...(body && { body: JSON.stringify(body), headers: { 'content-type': 'application/json' } }),
    });
  const createCard = async (url: string): Promise<any> => (await callApi('POST', '/v1/cards?wait=30', { url })).json();
  const isOnDisk = (text: string) => readdirSync(disk).some((name) => readFileSync(join(disk, name)).includes(text));
  async function expectDeleted(url: string) {
    expect(isOnDisk(url)).toBe(true);
    expect((await callApi('DELETE', `/v1/cards?url=${encodeURIComponent(url)}`)).status).toBe(204);
    expect(isOnDisk(url)).toBe(false);
  }

  try {
    await startService();
    const urls = site.newUrls(8).map((url) => `${url}?token=secret`);
    const cards = await Promise.all(urls.map(createCard));
    fillDisk();
    for (const url of urls.slice(0, 3)) {
      await expectDeleted(url);
      fillDisk();
    }

    await service!.stop();
    fillDisk();
    await startService();
    for (const url of urls.slice(3, 7)) await expectDeleted(url);
    fillDisk();
    expect(await createCard(urls[7])).toEqual(cards[7]);
    expect((await callApi('GET', cards[7].image.url)).status).toBe(200);
    expect(await createCard(site.newUrls(1)[0])).toMatchObject({ status: 'ready' });
    expect((await callApi('POST', '/v1/batches', { urls: site.newUrls(5000) })).status).toBe(507);
  } finally {
    await Promise.all([service?.kill(), namespace.stop('SIGKILL'), site.close()]);
  }
}, 240_000);
