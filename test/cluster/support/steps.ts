import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../../support/wait-until.ts';

async function waitForSuccess(child: ChildProcess) {
  const [code, signal] = await once(child, 'exit');
  if (code !== 0) throw new Error(`${child.spawnargs.join(' ')} ended with ${signal ?? code}.`);
}

/** Runs a program with its output on this terminal. */
export function runWithOutput(command: string, args: string[], env = {}) {
  return waitForSuccess(
    spawn(command, args, { stdio: ['ignore', 'inherit', 'inherit'], env: { ...process.env, ...env } }),
  );
}

export async function runStep<T>(title: string, work: () => Promise<T>): Promise<T> {
  const start = Date.now();
  // Jest would print a stack trace for each call of console.error.
  process.stderr.write(`${title} ...\n`);
  const result = await work();
  process.stderr.write(`${title}: done in ${Math.round((Date.now() - start) / 1000)} s\n`);
  return result;
}

/** Polls with a long timeout and interval: emulated pods are slow, and each poll takes CPU from them. */
export function pollUntil<T>(description: string, check: () => T | Promise<T>, timeoutMs = 300_000) {
  let attemptCount = 0;
  return waitUntil(description, () => sleep(Math.min(500 * attemptCount++, 2000)).then(check), timeoutMs);
}

/** Runs a program with its messages on this terminal, and returns what it prints as its result. */
export async function captureOutput(command: string, args: string[]) {
  const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const [output] = await Promise.all([text(child.stdout), waitForSuccess(child)]);
  return output.trim();
}

/** `ensureProgram` in a child process, so that other steps continue meanwhile. */
export function installProgram(name: string, options = {}) {
  const script = `import { ensureProgram } from '${import.meta.resolve('../../../scripts/programs.js')}';
    ensureProgram(...JSON.parse(process.argv[1]));`;
  return runWithOutput(process.execPath, ['--input-type=module', '--eval', script, JSON.stringify([name, options])]);
}
