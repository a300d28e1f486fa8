const TICK_MS = 20;
/** The weight of the previous average per tick: a stall decays in about 100 ms. */
const SMOOTHING_FACTOR = 0.7;

let lastTick: number | undefined;
let averageMs = 0;

function startSampling(): number {
  setInterval(() => {
    const now = performance.now();
    averageMs = SMOOTHING_FACTOR * averageMs + (1 - SMOOTHING_FACTOR) * Math.max(0, now - lastTick! - TICK_MS);
    lastTick = now;
  }, TICK_MS).unref();
  return performance.now();
}

/** The moving average of timer lag, or the current lag if that is greater. Sampling starts at the first call. */
export function getEventLoopDelayMs(): number {
  lastTick ??= startSampling();
  return Math.max(averageMs, performance.now() - lastTick - TICK_MS);
}
