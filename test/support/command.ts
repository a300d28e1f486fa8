import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { projectRoot } from '../../scripts/programs.js';

export const BIN = join(projectRoot, 'bin/linkcard.js');

interface Options {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string | Buffer;
}

/** Starts a program with none of the caller's settings, allowed to fetch from loopback. */
export function startCommand(command: string, args: string[], { cwd, env, input }: Options = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(LINKCARD_|OTEL_|HOST$|PORT$)/.test(name));
  const child = spawn(command, args, {
    cwd,
    env: { ...Object.fromEntries(inherited), LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8', ...env },
    timeout: 240_000,
    killSignal: 'SIGKILL',
  });
  child.stdin.on('error', () => {}).end(input);
  const chunks: Buffer[] = [];
  let stderr = '';
  child.stdout.on('data', (chunk) => chunks.push(chunk));
  child.stderr.setEncoding('utf8').on('data', (text) => (stderr += text));
  const ended = new Promise<{ code: number | string; stdout: string; bytes: Buffer; stderr: string }>((resolve) =>
    child.on('close', (code, signal) => {
      const bytes = Buffer.concat(chunks);
      resolve({ code: code ?? signal!, stdout: bytes.toString(), bytes, stderr });
    }),
  );
  return { child, ended };
}

export const startCli = (args: string[], options?: Options) => startCommand(process.execPath, [BIN, ...args], options);
export const runCli = (args: string[], options?: Options) => startCli(args, options).ended;

/** Call at the top of a test file. Returns a factory of empty directories, which are deleted after its tests. */
export function useTempDirectories(): () => string {
  const root = mkdtempSync(join(tmpdir(), 'linkcard-test-'));
  afterAll(() => rmSync(root, { recursive: true, force: true }), 120_000);
  return () => mkdtempSync(join(root, 'x'));
}
