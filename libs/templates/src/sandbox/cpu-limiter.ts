import { MAX_ELAPSED_FACTOR } from '#process';

/** Reading the CPU time costs more than a step of Liquid. */
const STEPS_PER_READ = 1000;

export class CpuLimitError extends Error {}

function getCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Ends a Liquid loop at the time limit, which saves killing and replacing the process. Liquid's own counts elapsed time. */
export class CpuLimiter {
  readonly #endsAtCpuMs: number;
  readonly #endsAt: number;
  #stepCount = 0;

  constructor(limitMs: number) {
    this.#endsAtCpuMs = getCpuMs() + limitMs;
    this.#endsAt = performance.now() + limitMs * MAX_ELAPSED_FACTOR;
  }

  /** Liquid calls this before each tag. */
  check(): void {
    if (++this.#stepCount % STEPS_PER_READ !== 0) return;
    if (getCpuMs() > this.#endsAtCpuMs || performance.now() > this.#endsAt) throw new CpuLimitError();
  }
}
