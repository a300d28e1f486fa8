import type { CardError, Result } from '#contracts';

type Reason = Extract<Result, { kind: 'deferred' }>['reason'];

/** The job goes back to its queue without failing, to be sent again after `delayMs`. */
export class JobDeferredError extends Error {
  override readonly name = 'JobDeferredError';
  readonly reason: Reason;
  readonly delayMs: number;
  /** The card's error if the job is not sent again. */
  readonly cardError: CardError | undefined;

  constructor(reason: Reason, delayMs = 1000, cardError?: CardError) {
    super(`The job was deferred for ${delayMs} ms: ${reason}.`);
    this.reason = reason;
    this.delayMs = delayMs;
    this.cardError = cardError;
  }
}
