import { TARGET_UTILIZATION } from '../../apps/operator/src/decision/demand.ts';
import { type Random, createSeededRandom } from './random.ts';

export const TICK_SECONDS = 0.1;
const RUN_SECONDS = 1200;

/** Rates are in pods: 1 is the throughput of one saturated pod. */
interface Shape {
  live(second: number): number;
  dead?(second: number): number;
  batch?: { atSecond: number; podSeconds: number };
  /** The standard deviation of the rate's random drift, as a fraction of the rate. */
  noise?: number;
}

const isDuring = (second: number, from: number, length: number) => second >= from && second < from + length;

const SHAPES = {
  spike({ between }) {
    const [from, length, height] = [between(100, 400), between(120, 300), between(3, 7)];
    return { live: (second) => (isDuring(second, from, length) ? height : 0.5) };
  },
  ramp({ between }) {
    const [length, height] = [between(400, 900), between(5, 9)];
    return { live: (second) => 0.4 + height * Math.min(1, second / length) };
  },
  'daily wave'({ between }) {
    const height = between(4, 8);
    return { live: (second) => 0.4 + height * Math.sin((Math.PI * second) / RUN_SECONDS) ** 2 };
  },
  'bulk import'({ between }) {
    const rate = between(0.4, 0.8);
    return { live: () => rate, batch: { atSecond: between(100, 300), podSeconds: between(300, 700) } };
  },
  'dead links'({ between }) {
    const [from, length, height] = [between(100, 400), between(120, 300), between(0.5, 3)];
    return { live: () => 0.5, dead: (second) => (isDuring(second, from, length) ? height : 0) };
  },
  'noisy flat'({ between }) {
    const rate = between(1.5, 3.5);
    return { live: () => rate, noise: 0.2 };
  },
} satisfies Record<string, (random: Random) => Shape>;

export type LoadName = keyof typeof SHAPES;
export const LOAD_NAMES = Object.keys(SHAPES) as LoadName[];

export interface Arrivals {
  good: number;
  dead: number;
  bulk: number;
}

export interface Load {
  name: LoadName;
  /** One entry per tick, identical for every scaler. */
  ticks: Arrivals[];
  startReplicas: number;
}

/** The autocorrelation time of the drift. */
const DRIFT_CORRELATION_SECONDS = 20;

export function createLoad(name: LoadName, seed: number, podRate: number): Load {
  const random = createSeededRandom(seed * LOAD_NAMES.length + LOAD_NAMES.indexOf(name));
  const shape: Shape = SHAPES[name](random);
  const { batch, noise = 0.05 } = shape;
  const autocorrelation = Math.exp(-TICK_SECONDS / DRIFT_CORRELATION_SECONDS);
  let drift = 0;
  const ticks = Array.from({ length: RUN_SECONDS / TICK_SECONDS }, (_, tick) => {
    const second = tick * TICK_SECONDS;
    drift = autocorrelation * drift + Math.sqrt(1 - autocorrelation ** 2) * random.normal();
    const jobs = (pods: number) => random.poisson(pods * podRate * TICK_SECONDS * Math.exp(noise * drift));
    const bulk = batch && tick === Math.round(batch.atSecond / TICK_SECONDS) ? batch.podSeconds * podRate : 0;
    return { good: jobs(shape.live(second)), dead: jobs(shape.dead?.(second) ?? 0), bulk: Math.round(bulk) };
  });
  return { name, ticks, startReplicas: Math.ceil(shape.live(0) / TARGET_UTILIZATION) };
}
