import { spawn } from 'node:child_process';
import { getPriority } from 'node:os';
import { once } from 'node:events';
import { constants } from 'node:os';
import { readAnonymousBytes } from './procfs.ts';
import { Supervisor } from './supervisor.ts';

const startNode = (code: string) => new Supervisor(spawn(process.execPath, ['-e', code], { stdio: 'ignore' }));
const RUN_FOREVER = 'setInterval(() => {}, 1000)';

test('the latest kill timer replaces the earlier one', async () => {
  const [killed, spared] = [startNode(RUN_FOREVER), startNode('process.exitCode = 3')];
  killed.killAfter(1);
  spared.killAfter(1);
  spared.killAfter(60_000);
  expect(await Promise.all([killed.exited, spared.exited])).toEqual(['SIGKILL', 3]);
  expect(spared.isAlive).toBe(false);
});

test('a child above the memory limit is killed', async () => {
  const supervisor = startNode(`globalThis.ballast = Buffer.alloc(2 ** 27, 1); ${RUN_FOREVER}`);
  supervisor.limitMemory(2 ** 26);
  expect(await supervisor.exited).toBe('SIGKILL');
});

test('a descendant is killed, and a process of another session is not', async () => {
  const child = spawn('/bin/sh', ['-c', 'sleep 60 & echo $!; wait $!'], { detached: true });
  const supervisor = new Supervisor(child, { isGroupLeader: true });
  const unrelated = startNode('setTimeout(() => {}, 300)');
  const [descendantPid] = await once(child.stdout.setEncoding('utf8'), 'data');
  supervisor.killDescendant(unrelated.child.pid!);
  supervisor.killDescendant(Number(descendantPid));
  expect(await Promise.all([supervisor.exited, unrelated.exited])).toEqual([128 + constants.signals.SIGKILL, 0]);
});

test('reading the memory of a process that has exited or never started does not throw', async () => {
  const [exited, missing] = [startNode(''), new Supervisor(spawn('/nonexistent'))];
  expect(await Promise.all([exited.exited, missing.exited])).toMatchObject([0, { code: 'ENOENT' }]);
  expect([exited, missing].map(({ child }) => readAnonymousBytes(child.pid))).toEqual([0, 0]);
  expect(readAnonymousBytes(process.pid)).toBeGreaterThan(2 ** 20);
});

test.each([
  [false, 3],
  [true, 9],
])('with isReplacement %s, a child starts at niceness +%i', async (isReplacement, increment) => {
  const supervisor = Supervisor.fork('decoder', ['1', '1'], { niceness: 12, isReplacement });
  const niceness = getPriority(supervisor.child.pid);
  await supervisor.kill();
  expect(niceness).toBe(Math.min(19, getPriority() + increment));
});
