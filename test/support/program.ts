import { spawn, type SpawnOptions } from 'node:child_process';
import { basename } from 'node:path';
import { waitUntil } from './wait-until.ts';

/** Execs the program, and leaves a watcher that kills its process group when the parent closes pipe 3. */
const TIED_TO_PARENT = '(cat <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-';
const MAX_OUTPUT_LENGTH = 4 << 20;

export type Program = ReturnType<typeof startProgram>;
export type ProgramOptions = Pick<SpawnOptions, 'env' | 'cwd'> & { onOutput?(text: string): void; timeoutMs?: number };

/** Starts a program that cannot outlive this process, however that ends. */
export function startProgram(
  command: string,
  args: string[],
  { onOutput, timeoutMs = 120_000, ...options }: ProgramOptions = {},
) {
  const child = spawn('/bin/sh', ['-c', TIED_TO_PARENT, 'sh', command, ...args], {
    ...options,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
  let output = '';
  for (const stream of [child.stdout!, child.stderr!]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = output.length > MAX_OUTPUT_LENGTH ? output.slice(-MAX_OUTPUT_LENGTH / 2) + text : output + text;
      onOutput?.(text);
    });
  }
  child.on('exit', () => child.stdio[3]!.destroy());
  /** The exit code, or the signal that ended it. */
  const exited = new Promise<number | string>((resolve) =>
    child.on('close', (code, signal) => resolve(code ?? signal!)),
  );
  const running = () => child.exitCode === null && child.signalCode === null;

  function stop(signal: NodeJS.Signals = 'SIGTERM') {
    child.kill(signal);
    return exited;
  }

  /** Waits until `check` is true. If the program exits first or the wait times out, the error contains its output. */
  async function waitForState(description: string, check: () => unknown) {
    const cause = await waitUntil(description, () => !running() || check(), timeoutMs).catch((error: unknown) => error);
    if (running() && !(cause instanceof Error)) return;
    await stop('SIGKILL');
    throw new Error(`${basename(command)} did not get as far as ${description}:\n${output.slice(-4000)}`, { cause });
  }

  return { pid: child.pid!, exited, running, output: () => output, stop, waitUntil: waitForState };
}
