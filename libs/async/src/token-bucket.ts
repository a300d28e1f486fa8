/** Tokens that accumulate with time, up to a capacity. The first refill fills it, and it may be overdrawn. */
export class TokenBucket {
  #balance = 0;
  #refilledAt = -Infinity;

  get balance(): number {
    return this.#balance;
  }

  /** Adds the tokens of the time since the last call. `tokensPerMs` must be positive. */
  refill(now: number, tokensPerMs: number, capacity: number): void {
    this.#balance = Math.min(capacity, this.#balance + tokensPerMs * (now - this.#refilledAt));
    this.#refilledAt = now;
  }

  take(tokens: number): void {
    this.#balance -= tokens;
  }
}
