import { join } from 'node:path';
import { projectRoot } from '../scripts/programs.js';
import { startProgram } from './support/program.ts';

const start = (...args: string[]) =>
  startProgram(process.execPath, args, { cwd: projectRoot, env: { PATH: process.env.PATH, PORT: '0' } });

test('the demo prints a link whose sites become cards', async () => {
  const demo = start(join('scripts', 'demo.ts'));
  try {
    await demo.waitUntil('its links', () => demo.output().includes('Ctrl-C'));
    const [, origin, fragment] = /(http\S+)\/#urls=(\S+)/.exec(demo.output())!;
    const url = decodeURIComponent(fragment)
      .split('\n')
      .find((url) => url.endsWith('/korean'));
    const response = await fetch(`${origin}/v1/cards?wait=30`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ url }),
    });
    expect(await response.json()).toMatchObject({
      status: 'ready',
      preview: { language: 'ko' },
      image: { width: 1200 },
    });
  } finally {
    await demo.stop();
  }
  expect(await demo.exited).toBe(0);
}, 120_000);

test('demo-sites serves pages and probes until SIGTERM', async () => {
  const sites = start(join('bin', 'linkcard.js'), 'demo-sites');
  try {
    await sites.waitUntil('its links', () => sites.output().includes('/fast\n'));
    const url = /http\S+\/fast/.exec(sites.output())![0];
    expect(await (await fetch(url)).text()).toContain('og:title');
    expect((await fetch(new URL('/readyz', url))).status).toBe(200);
  } finally {
    await sites.stop();
  }
  expect(await sites.exited).toBe(0);
}, 120_000);
