import { spawn } from 'node:child_process';
import { chownSync, mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { withTimeout } from '#async';
import { CardError } from '#contracts';
import { createPolicyCommand, readAnonymousBytes, selectSchedulingPolicy, SessionPriority, Supervisor } from '#process';
import { log } from '#telemetry';
import type { BrowserSettings } from '../settings.ts';
import { CdpConnection } from './cdp-connection.ts';
import { getFlags } from './flags.ts';

const START_TIMEOUT_MS = 30_000;
const EXIT_TIMEOUT_MS = 2000;
const MAX_STDERR_LENGTH = 4096;
const NOBODY = 65_534;
const SANDBOX_ERROR =
  "Chromium's sandbox could not start: it needs unprivileged user namespaces. Allow them, or set " +
  'LINKCARD_BROWSER_SANDBOX=false where something else isolates the browser.';
/** A busy page leaves the CPU to the cards that need no browser. Only the session gets a lower priority, until it ages. */
const NICENESS = 10;
const JOB_AGING = { agingMs: 2000, agedNiceness: NICENESS };
/** Chromium exits when its pipe closes. The shell then deletes its profile, even if this process was killed. */
const WRAPPER_SCRIPT = `nice -n ${NICENESS} "$@"; rm -rf "$0"`;

/** One Chromium with its child processes. It runs one job at a time, so its memory and its crashes are that job's. */
export class ChromiumProcess {
  readonly cdp: CdpConnection;
  /** Resolves when all its processes are gone and its profile is deleted. */
  readonly exited: Promise<void>;
  /** Whether a page's frames can begin on demand instead of 60 times a second. */
  readonly hasFrameControl: boolean;
  readonly #supervisor: Supervisor;
  readonly #priority: SessionPriority;
  #stderr = '';

  constructor(executablePath: string, settings: BrowserSettings) {
    this.hasFrameControl = process.platform === 'linux' && /headless[-_]shell/.test(basename(executablePath));
    const directory = mkdtempSync(join(tmpdir(), 'linkcard-browser-'));
    // The sandbox does not start as root. Without the sandbox, root would be worse still.
    const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
    if (user) chownSync(directory, user.uid, user.gid);
    const script = `${createPolicyCommand(selectSchedulingPolicy())}; ${WRAPPER_SCRIPT}`;
    const child = spawn(
      '/bin/sh',
      ['-c', script, directory, executablePath, ...getFlags(settings, directory, this.hasFrameControl)],
      {
        ...user,
        cwd: directory,
        env: { PATH: '/usr/local/bin:/usr/bin:/bin', HOME: directory, TMPDIR: directory },
        detached: true,
        stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
      },
    );
    this.#supervisor = new Supervisor(child, { isGroupLeader: true });
    this.#priority = new SessionPriority(child.pid);
    child.on('error', ({ message }) => (this.#stderr += message));
    child.stderr!.setEncoding('utf8').on('data', (text: string) => {
      if (this.#stderr.length < MAX_STDERR_LENGTH) this.#stderr += text;
    });
    this.cdp = new CdpConnection(child.stdio[3] as Writable, child.stdio[4] as Readable);
    this.exited = this.#supervisor.exited
      .then(() => rm(directory, { recursive: true, force: true, maxRetries: 3 }))
      .catch((err: unknown) => log.warn({ err }, "Chromium's profile directory could not be deleted"));
  }

  get isAlive(): boolean {
    return this.#supervisor.isAlive;
  }

  runAtLowestPriority<T>(task: () => Promise<T>): Promise<T> {
    return this.#priority.runAtLowest(task, JOB_AGING);
  }

  /** An idle Chromium must not keep the event loop running. */
  setRef(isReferenced: boolean): void {
    this.#supervisor.setRef(isReferenced);
  }

  /** Rejects with `browser_unavailable` and the cause if Chromium does not start. */
  async waitForStart(pageTimeoutMs: number): Promise<void> {
    const version = this.cdp.send('Browser.getVersion').catch(() => null);
    // A machine that needs a longer page timeout also starts Chromium slowly.
    if (await withTimeout(Math.max(START_TIMEOUT_MS, pageTimeoutMs), version, null)) return;
    await this.kill();
    log.warn({ stderr: this.#stderr.slice(0, MAX_STDERR_LENGTH) }, 'Chromium did not start');
    const lastLine = this.#stderr.trim().split('\n').at(-1)!.slice(0, 200);
    const isSandboxError = /sandbox|namespace|zygote/i.test(this.#stderr);
    throw new CardError(
      'browser_unavailable',
      isSandboxError ? SANDBOX_ERROR : `Chromium did not start. ${lastLine}`.trim(),
    );
  }

  async readMemoryBytes(): Promise<number> {
    const { processInfo } = await this.cdp.send('SystemInfo.getProcessInfo');
    return processInfo.reduce((sum, { id }) => sum + readAnonymousBytes(id), 0);
  }

  /** Saves the CPU time of tearing down the documents, and gives them no chance to run unload handlers. */
  async killRenderers(): Promise<void> {
    const { processInfo } = await this.cdp.send('SystemInfo.getProcessInfo');
    for (const { type, id } of processInfo) if (type === 'renderer') this.#supervisor.killDescendant(id);
  }

  /** Lets Chromium exit by itself, so that it reaps its children. */
  close(): Promise<void> {
    this.setRef(true);
    this.cdp.close();
    this.#supervisor.killAfter(EXIT_TIMEOUT_MS);
    return this.exited;
  }

  kill(): Promise<void> {
    void this.#supervisor.kill();
    return this.exited;
  }
}
