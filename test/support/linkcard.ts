import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { projectRoot } from '../../scripts/programs.js';
import { startProgram } from './program.ts';

export type Linkcard = Awaited<ReturnType<typeof startLinkcard>>;
export type Command = 'serve' | 'web' | 'fetcher' | 'browser' | 'renderer' | 'operator';
export type LogLine = { level: string; msg: string } & Record<string, unknown>;

/** On a busy machine the defaults would make some cards partial. The benchmark, which runs outside jest, keeps them. */
const TEST_SETTINGS = process.env.JEST_WORKER_ID && {
  LINKCARD_ICON_WAIT_SECONDS: '20',
  LINKCARD_BODY_TIMEOUT_SECONDS: '20',
};

interface Options {
  /** If false, returns as soon as it listens, for a service whose broker or database is down. */
  ready?: boolean;
  /** A command that executes its arguments, such as `nsenter`. */
  wrapper?: string[];
  /** Another built checkout to run instead of this one. */
  checkoutDir?: string | undefined;
  onOutput?(text: string): void;
  /** For each step of the start. */
  timeoutMs?: number;
}

/**
 * Starts the built product on a free port, with a temporary data directory, and waits until it is ready.
 * None of the caller's own settings reach it.
 */
export async function startLinkcard(command: Command, env: NodeJS.ProcessEnv = {}, options: Options = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'linkcard-data-'));
  const inherited = Object.entries(process.env).filter(([name]) => !/^(LINKCARD_|OTEL_|HOST$)/.test(name));
  const [file, ...args] = [
    ...(options.wrapper ?? []),
    process.execPath,
    join(options.checkoutDir ?? projectRoot, 'bin/linkcard.js'),
    command,
  ];
  const program = startProgram(file, args, {
    env: { ...Object.fromEntries(inherited), PORT: '0', LINKCARD_DATA_DIR: directory, ...TEST_SETTINGS, ...env },
    onOutput: options.onOutput,
    timeoutMs: options.timeoutMs,
  });
  const exited = program.exited.finally(() => rmSync(directory, { recursive: true, force: true }));

  /** The whole JSON lines so far. */
  const logs = () => (program.output().match(/^\{.*\}(?=\n)/gm) ?? []).map((line) => JSON.parse(line) as LogLine);
  const findLogLine = (msg: string) => logs().find((line) => line.msg === msg);

  await program.waitUntil('listening', () => findLogLine('listening'));
  const url = String(findLogLine('listening')!.url).replace(/\/$/, '');
  const waitUntilReady = () =>
    program.waitUntil(
      'ready',
      async () => findLogLine('started') && (await fetch(`${url}/readyz`, { method: 'HEAD' })).ok,
    );
  if (options.ready ?? true) await waitUntilReady();

  return {
    url,
    /** Set when `LINKCARD_METRICS_PORT` is; 0 picks a free port. */
    metricsUrl: findLogLine('serving metrics')?.metricsUrl as string | undefined,
    pid: program.pid,
    exited,
    running: program.running,
    output: program.output,
    logs,
    waitUntilReady,
    /** Sends SIGTERM, and resolves with the exit code after the drain. */
    stop: () => program.stop().then(() => exited),
    kill: () => program.stop('SIGKILL').then(() => exited),
  };
}
