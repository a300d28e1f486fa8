import type { PodModel } from './fetchers.ts';
import { type Load, LOAD_NAMES, createLoad } from './loads.ts';
import {
  HPA_BEHAVIORS,
  HPA_METRICS,
  type HpaConfig,
  type HpaMetric,
  createHpaModel,
  createOperatorScaler,
} from './scalers.ts';
import { type Score, simulate, sumScores } from './simulate.ts';

/** The operator was developed on the first seeds, and the HPA model is tuned on them. */
const SEEDS = { tuning: [1, 2, 3], reported: [101, 102, 103, 104, 105, 106, 107, 108, 109, 110] };
/** Messages for each pod, from 1 to about 6,000, each 1.2 times the last. */
const TARGETS = [...new Set(Array.from({ length: 49 }, (_, step) => Math.round(1.2 ** step)))];
const COARSE_STEP = 5;

const createLoads = (seeds: number[], { rate }: PodModel) =>
  seeds.flatMap((seed) => LOAD_NAMES.map((name) => createLoad(name, seed, rate)));

const runOperator = (loads: Load[], model: PodModel) =>
  loads.map((load) => simulate(load, model, createOperatorScaler()));

const runHpa = (loads: Load[], model: PodModel, { metric, target, behavior }: HpaConfig) =>
  loads.map((load) => simulate(load, model, createHpaModel(metric, target, behavior)));

/**
 * The candidate that is over the p99 target for the least time, within a budget of replica-seconds. The cheapest one
 * that is over the budget competes too, so that the steps of the search never count against the HPA.
 */
export function selectBestScore<T extends Score>(candidates: T[], budget: number): T {
  const byCost = candidates.toSorted((a, b) => a.replicaSeconds - b.replicaSeconds);
  const affordable = byCost.filter(({ replicaSeconds }) => replicaSeconds <= budget).length;
  return byCost.slice(0, affordable + 1).reduce((best, next) => (next.secondsOver < best.secondsOver ? next : best));
}

/** Tries every COARSE_STEP-th target with each behavior, and then the targets around the best of those. */
function tuneHpa(loads: Load[], model: PodModel, metric: HpaMetric, budget: number): HpaConfig {
  const scoreTargets = (behavior: HpaConfig['behavior'], targets: number[]) =>
    targets.map((target) => {
      const hpa = { metric, target, behavior };
      return { hpa, ...sumScores(runHpa(loads, model, hpa)) };
    });
  const candidates = (Object.keys(HPA_BEHAVIORS) as HpaConfig['behavior'][]).flatMap((behavior) => {
    const coarse = scoreTargets(
      behavior,
      TARGETS.filter((_, index) => index % COARSE_STEP === 0),
    );
    const bestIndex = TARGETS.indexOf(selectBestScore(coarse, budget).hpa.target);
    const neighbors = TARGETS.filter((_, index) => index !== bestIndex && Math.abs(index - bestIndex) < COARSE_STEP);
    return [...coarse, ...scoreTargets(behavior, neighbors)];
  });
  return selectBestScore(candidates, budget).hpa;
}

export type Comparison = ReturnType<typeof compareScalers>;

/** The operator and the tuned HPA models on the reported seeds. The best of those models comes first. */
export function compareScalers(model: PodModel) {
  const tuning = createLoads(SEEDS.tuning, model);
  const budget = sumScores(runOperator(tuning, model)).replicaSeconds;
  const loads = createLoads(SEEDS.reported, model);
  const hpaResults = (Object.keys(HPA_METRICS) as HpaMetric[]).map((metric) => {
    const hpa = tuneHpa(tuning, model, metric, budget);
    return { hpa, runs: runHpa(loads, model, hpa) };
  });
  hpaResults.sort((a, b) => sumScores(a.runs).secondsOver - sumScores(b.runs).secondsOver);
  return { model, loads, operatorRuns: runOperator(loads, model), hpaResults };
}
