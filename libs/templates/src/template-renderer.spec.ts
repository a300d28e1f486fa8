import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { getPriority } from 'node:os';
import { join } from 'node:path';
import { readAnonymousBytes, readSessionId, selectSchedulingPolicy } from '#process';
import { waitUntil } from '../../../test/support/wait-until.ts';
import { readTemplateSettings, TemplateRenderer } from './index.ts';
import { TemplateProcess } from './template-process.ts';

/** Takes as long as the cube of `data.count`. */
const LOOPS_HTML =
  '{% assign a = (1..data.count) %}{% for i in a %}{% for j in a %}{% for k in a %}{% endfor %}{% endfor %}{% endfor %}';

let renderer: TemplateRenderer;
let children: ChildProcess[];
const addChild = (message: unknown) => children.push((message as { process: ChildProcess }).process);
const getNiceness = ({ pid }: ChildProcess) => getPriority(pid) - getPriority();

function render(client: string, count: number, html = LOOPS_HTML) {
  const source = { html, width: 16, height: 16 };
  const template = { client, name: 'loops', source, data: { count }, assets: [] };
  return renderer.render({ template, format: 'jpeg', language: 'en', page: null });
}

beforeEach(() => {
  renderer = new TemplateRenderer(readTemplateSettings({ LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '25' }));
  children = [];
  subscribe('child_process', addChild);
});
afterEach(() => {
  unsubscribe('child_process', addChild);
  return renderer.close();
});

test("an unproven template runs at a lower priority, and not in another template's process", async () => {
  await render('good', 1);
  render('bad', 9999).catch(() => {});
  await render('good', 1);
  await waitUntil('the priority to be lowered', () => getNiceness(children[1]) === 10);
  expect(children.map(getNiceness)).toEqual([0, 10]);
});

test('only a process of the lowest priority has the idle policy and a session of its own, where that is safe', async () => {
  await using stack = new AsyncDisposableStack();
  for (const niceness of [10, 19]) {
    const child = new TemplateProcess(readTemplateSettings({}), { niceness, idleTimeoutMs: 60_000 });
    stack.defer(() => child.supervisor.kill());
    await child.call({ method: 'checkTemplate', argument: { html: 'Text', width: 16, height: 16 } }, () => {});
  }
  const isIdle = selectSchedulingPolicy() === 'idle';
  const hasIdlePolicy = ({ pid }: ChildProcess) => /^policy\s+:\s+5$/m.test(readFileSync(`/proc/${pid}/sched`, 'utf8'));
  expect(children.map(hasIdlePolicy)).toEqual([false, isIdle]);
  expect(children.map(({ pid }) => readSessionId(pid!) === pid)).toEqual([false, isIdle]);
});

test('a low-priority process whose event loop is blocked ends with the process group of its parent', async () => {
  const script = `
    import { readTemplateSettings } from ${JSON.stringify(join(import.meta.dirname, 'settings.ts'))};
    import { TemplateProcess } from ${JSON.stringify(join(import.meta.dirname, 'template-process.ts'))};
    const settings = readTemplateSettings({ LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '60' });
    const child = new TemplateProcess(settings, { niceness: 19, idleTimeoutMs: 60_000 });
    const source = { html: ${JSON.stringify(LOOPS_HTML)}, width: 16, height: 16 };
    const template = { client: 'a', name: 'loops', source, data: { count: 9999 }, assets: [] };
    child.call({ method: 'render', argument: { template, format: 'jpeg', language: 'en', page: null } }, () => {});
    child.supervisor.child.once('message', () => setTimeout(console.log, 500, '%d', child.supervisor.child.pid));`;
  const parent = spawn(process.execPath, ['--input-type=module', '-e', script], { detached: true });
  const childPid = Number((await once(parent.stdout, 'data'))[0]);
  expect(readAnonymousBytes(childPid)).toBeGreaterThan(0);
  process.kill(-parent.pid!, 'SIGKILL');
  await waitUntil('the child to exit', () => readAnonymousBytes(childPid) === 0, 10_000);
});

test('a process of normal priority gets a lower one when its render turns slow', async () => {
  render('bad', 9999).catch(() => {});
  await waitUntil('the process to start', () => children[0]);
  expect(getNiceness(children[0])).toBe(0);
  await waitUntil('the priority to be lowered', () => getNiceness(children[0]) === 10);
});

describe('after a template exceeds the time limit', () => {
  const createRenderer = (isShared: boolean) =>
    (renderer = new TemplateRenderer(readTemplateSettings({ LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '1.5' }), { isShared }));
  const exceedLimit = (html?: string) => expect(render('a', 9999, html)).rejects.toThrow('did not render within');
  /** More concurrent calls than the quarantine admits for one client. */
  async function countRejected(html?: string) {
    const results = await Promise.allSettled(Array.from({ length: 6 }, () => render('a', 1, html)));
    return results.filter(({ status }) => status === 'rejected').length;
  }

  test('a changed version is not limited, and the same version renders other data and is then released', async () => {
    createRenderer(true);
    await exceedLimit();
    expect([await countRejected(`${LOOPS_HTML} `), await countRejected(), await countRejected()]).toEqual([0, 2, 0]);
  });

  test('listing its remote images does not release it', async () => {
    const html = `${LOOPS_HTML}<img src="http://127.0.0.1/a.png">`;
    createRenderer(true);
    await exceedLimit(html);
    expect(await render('a', 1, html)).toEqual({ imageUrls: ['http://127.0.0.1/a.png'] });
    expect(await countRejected(html)).toBe(2);
  });

  test('a renderer that is not shared renders all other data', async () => {
    createRenderer(false);
    await exceedLimit();
    expect(await countRejected()).toBe(0);
  });
});
