import { PIXEL_PROCESS_ENV, readCpuMs, Supervisor } from '#process';
import type { SandboxCall, SandboxReply } from './protocol.ts';
import type { TemplateSettings } from './settings.ts';
import { TemplateError } from './template.error.ts';

const START_TIMEOUT_MS = 20_000;
/** The time that the process gets to end a call itself at the time limit. */
const KILL_DELAY_MS = 100;
/** A call that takes more CPU time is slow. */
const MAX_FAST_MS = 400;
/** Low enough to yield to other cards, and high enough to finish beside them. */
export const SLOW_NICENESS = 10;

export type CallSpeed = 'fast' | 'slow' | 'overLimit';

export interface ProcessOptions {
  niceness: number;
  idleTimeoutMs: number;
}

/** A child process that runs one call at a time, and is killed if a call exceeds the time or memory limit. */
export class TemplateProcess {
  readonly supervisor: Supervisor<SandboxCall>;
  readonly #settings: TemplateSettings;
  readonly #options: ProcessOptions;
  #onReply: (reply: SandboxReply | null) => void = () => {};

  constructor(settings: TemplateSettings, options: ProcessOptions) {
    this.#options = options;
    this.#settings = settings;
    this.supervisor = Supervisor.fork('template', [settings.maxPixels, settings.timeoutMs].map(String), {
      // Liquid is no sandbox, so the process gets none of the environment's secrets and cannot compile strings.
      env: { ...PIXEL_PROCESS_ENV, TZ: 'UTC', SystemRoot: process.env.SystemRoot },
      execArgv: ['--disallow-code-generation-from-strings', '--max-semi-space-size=4'],
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      niceness: options.niceness,
    });
    this.supervisor.limitMemory(settings.maxBytes);
    this.supervisor.child.on('message', (reply: SandboxReply) => this.#onReply(reply));
    void this.supervisor.exited.then(() => this.#onReply(null));
    this.#setIdle();
  }

  /** A process of normal priority gets a lower one as soon as a call is slow, and then ends with that call. */
  call(call: SandboxCall, onSpeed: (speed: CallSpeed) => void): Promise<unknown> {
    const { supervisor } = this;
    const { promise, resolve, reject } = Promise.withResolvers();
    let startedAt: number | undefined;
    let speedTimer: NodeJS.Timeout | undefined;
    let isSlow = false;
    const checkSpeed = (cpuMsAtStart: number) => {
      if (readCpuMs(supervisor.child.pid) - cpuMsAtStart < MAX_FAST_MS) return;
      clearInterval(speedTimer);
      isSlow = true;
      if (this.#options.niceness > 0) return;
      supervisor.lowerPriority(SLOW_NICENESS);
      onSpeed('slow');
    };
    this.#onReply = (reply) => {
      // `timeoutMs` excludes the start-up time.
      if (reply?.kind === 'started') {
        startedAt = performance.now();
        speedTimer = setInterval(checkSpeed, MAX_FAST_MS + 50, readCpuMs(supervisor.child.pid));
        return supervisor.killAfterCpuTime(this.#settings.timeoutMs + KILL_DELAY_MS);
      }
      clearInterval(speedTimer);
      // Raising the priority again would need a privilege.
      if (isSlow && this.#options.niceness === 0) void supervisor.kill();
      this.#setIdle();
      onSpeed(!reply || reply.kind === 'timedOut' ? 'overLimit' : isSlow ? 'slow' : 'fast');
      if (!reply) reject(this.#createExitError(startedAt));
      else if (reply.kind === 'timedOut') reject(this.#createTimeoutError());
      else if (reply.kind === 'done') resolve(reply.value);
      else reject(new TemplateError(reply.message, { position: reply.position }));
    };
    supervisor.killAfter(START_TIMEOUT_MS);
    supervisor.setRef(true);
    supervisor.send(call);
    return promise;
  }

  #setIdle(): void {
    this.#onReply = () => {};
    this.supervisor.killAfter(this.#options.idleTimeoutMs);
    this.supervisor.setRef(!this.supervisor.isAlive);
  }

  #createExitError(startedAt: number | undefined): Error {
    const { timeoutMs, maxBytes } = this.#settings;
    if (startedAt === undefined) return new Error('The template process could not start.');
    if (performance.now() - startedAt >= timeoutMs) return this.#createTimeoutError();
    return new TemplateError(
      `The template crashed its process, or needs more than ${maxBytes} bytes of memory (LINKCARD_TEMPLATE_BYTES).`,
    );
  }

  #createTimeoutError(): TemplateError {
    const seconds = this.#settings.timeoutMs / 1000;
    return new TemplateError(`The template did not render within ${seconds} s (LINKCARD_TEMPLATE_TIMEOUT_SECONDS).`);
  }
}
