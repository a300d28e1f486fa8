import { isDeepStrictEqual } from 'node:util';
import { median } from '../../statistics.ts';
import { selectBestScore } from '../compare.ts';
import type { LoadName } from '../loads.ts';
import { formatHpaConfig, formatInteger, formatTable } from '../report.ts';
import { createHpaModel, createOperatorScaler, type HpaConfig, type HpaMetric } from '../scalers.ts';
import { simulate, sumScores } from '../simulate.ts';
import { createRealLoad, HPA_CONFIGS, POD_MODEL, type RealRun } from './measure.ts';

const METRICS: HpaMetric[] = ['live waiting', 'live waiting and in flight'];

/** The model's prediction of `run`. An HPA syncs at the times at which the real one did. */
function predictScore({ loadName, seed, hpa, sync }: RealRun) {
  const scaler = hpa ? { ...createHpaModel(hpa.metric, hpa.target, hpa.behavior), ...sync } : createOperatorScaler();
  return simulate(createRealLoad(loadName, seed), POD_MODEL, scaler);
}

/** Returns the operator's score and that of the best HPA of each metric, which is selected on these same loads. */
export function rankRuns(allRuns: RealRun[], loadName: LoadName | 'both') {
  const summarize = (hpa?: HpaConfig) => {
    const runs = allRuns.filter((run) => [run.loadName, 'both'].includes(loadName) && isDeepStrictEqual(run.hpa, hpa));
    return { hpa, runs, ...sumScores(runs) };
  };
  const operator = summarize();
  const hpas = METRICS.map((metric) =>
    selectBestScore(HPA_CONFIGS.filter((hpa) => hpa.metric === metric).map(summarize), operator.replicaSeconds),
  );
  return { operator, hpas };
}

export function formatRealHpaReport(allRuns: RealRun[]): string {
  const predictions = new Map(allRuns.map((run) => [run, predictScore(run)]));
  const rows = (['spike', 'ramp', 'both'] as const).flatMap((loadName) => {
    const { operator, hpas } = rankRuns(allRuns, loadName);
    return [operator, ...hpas].map(({ hpa, runs, secondsOver, replicaSeconds, shed }) => {
      const predicted = sumScores(runs.map((run) => predictions.get(run)!));
      const figures = [secondsOver, predicted.secondsOver, replicaSeconds, predicted.replicaSeconds, shed];
      return [`${loadName}: ${hpa ? `HPA, ${formatHpaConfig(hpa)}` : '**operator**'}`, ...figures.map(formatInteger)];
    });
  });
  const head = ['Load and scaler', 'Seconds over', 'predicted', 'Replica-seconds', 'predicted', 'Cards rejected'];

  const hpaRuns = allRuns.filter(({ hpa }) => hpa);
  const [real, predicted] = [sumScores(hpaRuns), sumScores(hpaRuns.map((run) => predictions.get(run)!))];
  const costErrors = hpaRuns.map((run) => Math.abs(predictions.get(run)!.replicaSeconds / run.replicaSeconds - 1));
  const formatPercent = (fraction: number) => `${(100 * fraction).toFixed(1)}%`;
  const validation = `For all ${hpaRuns.length} HPA runs, the model predicts ${formatInteger(predicted.secondsOver)} seconds over, and ${formatInteger(real.secondsOver)} were measured. Its error in one run's replica-seconds is ${formatPercent(median(costErrors))} at the median, and ${formatPercent(Math.max(...costErrors))} at most.`;
  return `${formatTable(head, rows)}\n\n${validation}`;
}
