/** Resolves to `fallback` after `timeoutMs`. Does not cancel `promise`: for that, use `AbortSignal.timeout`. */
export function withTimeout<T, F>(timeoutMs: number, promise: Promise<T>, fallback: F): Promise<T | F> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, timeoutMs, fallback);
    void promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
