import { setImmediate } from 'node:timers/promises';
import { TokenBucket } from '#async';

const SLICE_MS = 4;
/** Nearly every real page is scanned within this time. */
const CHEAP_MS = 12;
/** A real page takes longer on a busy machine, so a page may reach `maxPageMs` while this shared allowance lasts. */
const ALLOWANCE = { maxPageMs: 48, share: 1 / 6, capacityMs: 100 };
const EXPENSIVE_SLICE_MS = 1;
/** The delay after each slice of an expensive page leaves the CPU to other cards. It grows with the page's time. */
const EXPENSIVE_DELAY = { minMs: 2, maxMs: 12, msPerUsedMs: 1 / 10 };
/** A page that starts after this long without another, as in the CLI, skips the queue until another starts. */
const IDLE_MS = 1000;

interface Waiter {
  usedMs: number;
  resume: () => void;
}

/** The expensive pages of this event loop that wait for a slice. */
const waiting = new Set<Waiter>();
const allowanceMs = new TokenBucket();
let delayMs = EXPENSIVE_DELAY.minMs;
let timer: NodeJS.Timeout | undefined;
let lastStartAt = -Infinity;

/** Resumes the page that has used the least time, so that a large real page does not wait behind hostile ones. */
function resumeNext(): void {
  timer = undefined;
  if (waiting.size === 0) return;
  const next = waiting.values().reduce((least, other) => (other.usedMs < least.usedMs ? other : least));
  waiting.delete(next);
  next.resume();
  const { minMs, maxMs, msPerUsedMs } = EXPENSIVE_DELAY;
  delayMs = Math.min(maxMs, Math.max(minMs, next.usedMs * msPerUsedMs));
  // After the slice, so that the delay does not overlap it.
  void setImmediate().then(scheduleNext);
}

function scheduleNext(): void {
  if (waiting.size > 0) timer ??= setTimeout(resumeNext, delayMs);
}

function recordStart(): { at: number; wasIdle: boolean } {
  const at = performance.now();
  const wasIdle = at - lastStartAt > IDLE_MS;
  lastStartAt = at;
  return { at, wasIdle };
}

/**
 * Splits the work on one page into slices. Expensive pages share one queue, so however many there are, together they
 * take one short slice per iteration of the event loop and at most a third of its time.
 */
export class TimeSlicer {
  #usedMs = 0;
  #sliceMs = 0;
  #waiter: Waiter | undefined;
  #isCanceled = false;
  #start: { at: number; wasIdle: boolean } | undefined;

  get isExpensive(): boolean {
    if (this.#usedMs < CHEAP_MS) return false;
    allowanceMs.refill(performance.now(), ALLOWANCE.share, ALLOWANCE.capacityMs);
    return this.#usedMs >= ALLOWANCE.maxPageMs || allowanceMs.balance <= 0;
  }

  /** Runs `work` at once, or after a wait if the current slice is used up. */
  async run(work: () => void): Promise<void> {
    const { at, wasIdle } = (this.#start ??= recordStart());
    const isAlone = wasIdle && at === lastStartAt;
    const { isExpensive } = this;
    if (this.#sliceMs >= (isExpensive ? EXPENSIVE_SLICE_MS : SLICE_MS)) {
      this.#sliceMs = 0;
      await (isExpensive && !isAlone ? this.#waitInQueue() : setImmediate());
    }
    if (this.#isCanceled) return;
    const startedAt = performance.now();
    work();
    const elapsedMs = performance.now() - startedAt;
    this.#sliceMs += elapsedMs;
    // One long step is more likely a garbage collection or a preempted process than an expensive page.
    const chargedMs = Math.min(elapsedMs, SLICE_MS);
    if (!isExpensive && this.#usedMs >= CHEAP_MS) allowanceMs.take(chargedMs);
    this.#usedMs += chargedMs;
  }

  /** Leaves the queue and skips all further work. Under overload, the most expensive pages get no more slices. */
  cancel(): void {
    this.#isCanceled = true;
    this.#sliceMs = 0;
    if (this.#waiter && waiting.delete(this.#waiter)) this.#waiter.resume();
  }

  #waitInQueue(): Promise<void> {
    return new Promise((resume) => {
      waiting.add((this.#waiter = { usedMs: this.#usedMs, resume }));
      scheduleNext();
    });
  }
}
