import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { selectSchedulingPolicy } from '#process';
import { startNameServer } from '#sample-sites';
import { log } from '#telemetry';
import { useTempDirectories } from '../../../test/support/command.ts';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { createTestBrowser, listChromiumProcesses } from '../test/browser.ts';
import { createShell, type Site, startSite } from '../test/site.ts';

log.level = 'silent';
const createDirectory = useTempDirectories();
const cleanups: (() => unknown)[] = [];
let site: Site;
beforeAll(async () => void (site = await startSite()));
afterAll(() => site.close());
afterEach(() => Promise.all(cleanups.splice(0).map((cleanup) => cleanup())));

function closeAfterTest<T extends { close(): unknown }>(resource: T): T {
  cleanups.push(() => resource.close());
  return resource;
}

/** Chromium runs as another user under root, and must be able to read the file. */
function writePublicFile(name: string, text: string): string {
  const path = join(createDirectory(), name);
  writeFileSync(path, text);
  for (const part of [path, dirname(path), dirname(dirname(path))]) chmodSync(part, 0o755);
  return path;
}

/** Records what reaches it by TCP or UDP. Its address is on loopback, and outside the test browser's allowed network. */
async function startTarget() {
  const received: string[] = [];
  const tcp = createServer((socket) => {
    received.push('connection');
    socket
      .on('error', () => {})
      .once('data', (data) => (received.push(data.toString('latin1', 0, 40)), socket.destroy()));
  });
  await once(closeAfterTest(tcp).listen(0, '127.0.0.2'), 'listening');
  const { port } = tcp.address() as AddressInfo;
  const udp = closeAfterTest(createSocket('udp4', () => received.push('datagram')));
  await once(udp.bind(port, '127.0.0.2'), 'listening');
  return { received, port, address: `127.0.0.2:${port}` };
}

describe('the address guard', () => {
  function createChannelsPage(address: string, name: string): string {
    const http = `http://${address}`;
    const addScript = (code: string) => site.add(code, { 'content-type': 'text/javascript' });
    const [redirect, download] = ['redirect', 'download'].map((path) =>
      site.add((_, response) => response.writeHead(302, { location: `${http}/${path}` }).end()),
    );
    const body = `<img src="${http}/image"><iframe src="${http}/frame"></iframe>
      <iframe srcdoc="<a href='${download}' download></a><script>document.links[0].click()</script>"></iframe>
      <script async src="${http}/script"></script>
      <link rel="prefetch" href="${http}/prefetch"><link rel="preconnect" href="${http}"><link rel="dns-prefetch" href="//${name}">
      <script type="speculationrules">{"prefetch":[{"urls":["${http}/speculation"]}]}</script>`;
    const script = `
      for (const url of ['${http}/fetch', '${redirect}', 'http://${name}/name']) fetch(url, { mode: 'no-cors' });
      navigator.sendBeacon('${http}/beacon');
      new EventSource('${http}/events');
      new WebSocket('ws://${address}/websocket');
      new WebTransport('https://${address}/webtransport');
      new Worker('${addScript(`fetch('${http}/worker')`)}');
      navigator.serviceWorker.register('${addScript(`fetch('${http}/service-worker')`)}');
      const turn = { urls: ['turn:${address}', 'turn:${address}?transport=tcp'], username: 'a', credential: 'b' };
      const peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:${address}' }, turn] });
      peer.createDataChannel('data');
      peer.setLocalDescription().then(() => fetch('/api?ms=1500')).then(() => show('Finished'));`;
    return site.add(createShell(script, body));
  }

  test('no channel reaches a forbidden address, although the same page reaches it once it is allowed', async () => {
    const nameServer = closeAfterTest(await startNameServer(() => '127.0.0.2'));
    const [forbidden, allowed] = await Promise.all(
      ['127.0.0.1', '127.0.0.0/30'].map(async (LINKCARD_ALLOW_NETWORKS) => {
        const { address, port, received } = await startTarget();
        const env = { LINKCARD_ALLOW_NETWORKS, LINKCARD_DNS_SERVERS: nameServer.address };
        const page = createChannelsPage(address, `target.test:${port}`);
        const { preview } = await closeAfterTest(createTestBrowser(env)).browse(page, { layout: 'screenshot' });
        expect(preview.title).toBe('Finished');
        return received;
      }),
    );
    expect(forbidden).toEqual([]);
    const paths = allowed.flatMap((text) => /^(?:GET|POST) \/(\S+)/.exec(text)?.[1] ?? []);
    const channels =
      'image frame script prefetch fetch redirect download name beacon events websocket worker service-worker';
    expect(paths).toEqual(expect.arrayContaining(channels.split(' ')));
    expect(allowed).not.toContain('datagram');
  });

  test('a navigation to a forbidden address or a denied host names the cause, and no file loads', async () => {
    const { address, received } = await startTarget();
    const { browse } = closeAfterTest(createTestBrowser({ LINKCARD_DENY_HOSTS: 'localhost' }));
    const navigate = (url: string) => browse(site.add(createShell(`location = '${url}'`)));
    await expect(navigate(`http://${address}/`)).rejects.toMatchObject({ code: 'forbidden_address' });
    await expect(navigate(site.origin.replace('127.0.0.1', 'localhost'))).rejects.toMatchObject({
      code: 'forbidden_host',
    });
    const blockedUrl = `${site.origin.replace('127.0.0.1', 'app.localhost')}/blocked`;
    const blocked = closeAfterTest(createTestBrowser()).browse(site.add(createShell(`location = '${blockedUrl}'`)), {
      blockedHosts: ['localhost'],
    });
    await expect(blocked).rejects.toThrow('blocked by an administrator');
    expect(site.requestedPaths).not.toContain('/blocked');
    expect(received).toEqual([]);

    const file = `file://${writePublicFile('script.js', 'window.leak = 1')}`;
    const script = `location = '${file}'; location = 'chrome://version'; show('Leak ' + window.leak)`;
    const url = site.add(createShell(script, `<script src="${file}"></script>`));
    expect((await browse(url)).preview).toMatchObject({ url, title: 'Leak undefined' });
    const redirect = site.add((_, response) => response.writeHead(302, { location: file }).end());
    await expect(browse(redirect)).rejects.toMatchObject({ code: 'browser_failed' });
  });
});

describe('limits', () => {
  const allocate = 'const held = []; while (held.length < 40) held.push(new Uint8Array(2 ** 24).fill(1)); for (;;);';
  test.each([
    ['TIMEOUT_SECONDS', '5', 'for (;;);'],
    ['MEMORY_BYTES', String(2 ** 28), allocate],
    ['MAX_BYTES', '100000', `fetch('/hang', { method: 'POST', body: new Uint8Array(200000) })`],
  ])('a page beyond LINKCARD_BROWSER_%s fails alone', async (suffix, value, script) => {
    const { browse } = closeAfterTest(createTestBrowser({ [`LINKCARD_BROWSER_${suffix}`]: value }));
    const browseHealthy = async () => (await browse(site.add(createShell(`show('Healthy')`)))).preview.title;
    const [error, title] = await Promise.all([
      browse(site.add(createShell(script))).catch((error) => error),
      browseHealthy(),
    ]);
    expect(error).toMatchObject({ code: 'browser_failed', message: expect.stringContaining(suffix) });
    expect([title, await browseHealthy()]).toEqual(['Healthy', 'Healthy']);
  });

  test('requests beyond the limit are not sent, and a crash fails only its job', async () => {
    const { browse } = closeAfterTest(createTestBrowser({ LINKCARD_BROWSER_MAX_REQUESTS: '10' }));
    const crashed = browse(site.add(createShell(`fetch('/hang?crash')`))).catch((error) => error);
    await waitUntil('the page', () => site.requestedPaths.includes('/hang?crash'));
    for (const { pid, command } of listChromiumProcesses())
      if (command.includes('--type=renderer')) process.kill(pid, 'SIGKILL');
    expect(await crashed).toMatchObject({ code: 'browser_failed', message: 'The page crashed the browser.' });

    const script = `Promise.allSettled(Array.from({ length: 40 }, (_, n) => fetch('/counted?' + n))).then(() => show('Done'))`;
    expect((await browse(site.add(createShell(script)))).preview.title).toBe('Done');
    expect(site.requestedPaths.filter((path) => path.startsWith('/counted'))).toHaveLength(9);
  });
});

describe('the process', () => {
  test('starts on demand, unprivileged, sandboxed and without secrets, and exits when idle', async () => {
    const { browse } = closeAfterTest(createTestBrowser({ LINKCARD_BROWSER_IDLE_SECONDS: '0.2' }));
    expect(listChromiumProcesses()).toEqual([]);
    const gate = Promise.withResolvers<() => void>();
    const gated = site.add((_, response) => gate.resolve(() => response.end()));
    const browsing = browse(site.add(createShell(`fetch('${gated}').then(() => show('Done'))`)));
    const respond = await gate.promise;

    const processes = listChromiumProcesses();
    const leader = processes.find(({ pid, group }) => pid === group)!;
    const renderer = processes.find(({ command }) => command.includes('--type=renderer'))!;
    const status = readFileSync(`/proc/${renderer.pid}/status`, 'latin1');
    expect(status).toMatch(/^Uid:\s+[1-9]/m);
    expect(status).toMatch(/^NSpid:\s+\d+\s+\d+/m);
    expect(status).toMatch(/^Seccomp:\s+2/m);
    const policy = readFileSync(`/proc/${renderer.pid}/stat`, 'latin1').split(') ').at(-1)!.split(' ')[38];
    expect(policy).toBe({ batch: '3', idle: '5' }[selectSchedulingPolicy()]);
    expect(leader.command).not.toMatch(/no-sandbox|debugging-port/);

    respond();
    await browsing;
    const profileDirectory = /--user-data-dir=([^\0 ]+)/.exec(leader.command)![1];
    await waitUntil(
      'the exit',
      () => listChromiumProcesses(0, [leader.pid]).length === 0 && !existsSync(profileDirectory),
    );
  });

  test.each([
    ['echo "No usable sandbox!" >&2', /sandbox could not start.*LINKCARD_BROWSER_SANDBOX=false/],
    ['echo $(env | cut -d= -f1 | grep -v -x -e PWD -e SHLVL -e _ | sort) >&2', /did not start\. HOME PATH TMPDIR$/],
  ])('is unavailable if its executable runs %s and exits', async (command, message) => {
    const LINKCARD_BROWSER_PATH = writePublicFile('chromium', `#!/bin/sh\n${command}`);
    const browsing = closeAfterTest(createTestBrowser({ LINKCARD_BROWSER_PATH })).browse(site.origin);
    await expect(browsing).rejects.toMatchObject({
      code: 'browser_unavailable',
      message: expect.stringMatching(message),
    });
  });
});
