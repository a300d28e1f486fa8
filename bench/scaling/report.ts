import { TARGET_UTILIZATION } from '../../apps/operator/src/decision/demand.ts';
import { sumBy } from '../../apps/operator/src/signals/histogram.ts';
import { renderChart, type Panel, type Series } from '../chart.ts';
import { median } from '../statistics.ts';
import type { Comparison } from './compare.ts';
import { LOAD_NAMES, type LoadName, TICK_SECONDS } from './loads.ts';
import type { Measurements } from './measure.ts';
import { createHpaModel, createOperatorScaler, type HpaConfig, type Scaler } from './scalers.ts';
import { type Run, simulate, sumScores } from './simulate.ts';

export const formatInteger = (value: number) => Math.round(value).toLocaleString('en');
const formatShort = (value: number) => value.toLocaleString('en', { maximumSignificantDigits: 2 });

export const formatHpaConfig = ({ metric, target, behavior }: HpaConfig) =>
  `${metric}, ${formatInteger(target)} a pod, ${behavior}`;

export function formatTable(head: string[], rows: string[][]): string {
  const rule = head.map((_, column) => (column === 0 ? '---' : '--:'));
  return [head, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export const getSecondsOverRatio = ({ operatorRuns, hpaResults }: Comparison) =>
  sumScores(operatorRuns).secondsOver / sumScores(hpaResults[0]!.runs).secondsOver;

export function formatLoadTable({ loads, operatorRuns, hpaResults }: Comparison): string {
  const row = (name: LoadName | 'all') => {
    const getScore = (runs: Run[]) =>
      sumScores(runs.filter((_, index) => name === 'all' || loads[index]!.name === name));
    const scores = [getScore(operatorRuns), getScore(hpaResults[0]!.runs)];
    return [
      name,
      ...(['secondsOver', 'replicaSeconds'] as const).flatMap((field) =>
        scores.map((score) => formatInteger(score[field])),
      ),
    ];
  };
  const head = ['Load', 'Seconds over: operator', 'HPA model', 'Replica-seconds: operator', 'HPA model'];
  return formatTable(head, [...LOAD_NAMES, 'all' as const].map(row));
}

export function formatScalerTable(comparisons: Comparison[]): string {
  const rows = comparisons.flatMap(({ model, operatorRuns, hpaResults }, index) => {
    const shown = hpaResults.slice(0, index === 0 ? undefined : 1);
    const named = shown.map(({ hpa, runs }) => ({
      name: `HPA model: ${formatHpaConfig(hpa)}`,
      runs,
    }));
    return [{ name: '**Operator**', runs: operatorRuns }, ...named].map(({ name, runs }) => {
      const { secondsOver, replicaSeconds, shed, resizes } = sumScores(runs);
      return [
        name,
        `${formatShort(model.startSeconds)} s`,
        ...[secondsOver, replicaSeconds, shed, resizes].map(formatInteger),
      ];
    });
  });
  return formatTable(['Scaler', 'Pod start', 'Seconds over', 'Replica-seconds', 'Cards rejected', 'Resizes'], rows);
}

/** The cost of an import is the difference from the same load without it. */
export function formatImportReport({ model, loads, hpaResults }: Comparison): string {
  const imports = loads.filter(({ name }) => name === 'bulk import');
  const controls = imports.map((load) => ({ ...load, ticks: load.ticks.map((tick) => ({ ...tick, bulk: 0 })) }));
  const formatRow = (name: string, createScaler: () => Scaler) => {
    const [runs, controlRuns] = [imports, controls].map((all) =>
      all.map((load) => simulate(load, model, createScaler())),
    ) as [Run[], Run[]];
    const { replicaSeconds } = sumScores(runs);
    const durations = runs.map(({ importSeconds }) => importSeconds).filter(Number.isFinite);
    return [
      name,
      formatInteger(replicaSeconds),
      formatInteger(replicaSeconds - sumScores(controlRuns).replicaSeconds),
      `${durations.length} of ${runs.length}`,
      ...[median(durations), Math.max(...durations)].map((seconds) =>
        durations.length > 0 ? `${formatInteger(seconds)} s` : '',
      ),
    ];
  };
  const rows = hpaResults.map(({ hpa }) =>
    formatRow(`HPA model: ${formatHpaConfig(hpa)}`, () => createHpaModel(hpa.metric, hpa.target, hpa.behavior)),
  );
  const head = ['Scaler', 'Replica-seconds', 'Added by the imports', 'Finished', 'Median time', 'Slowest'];
  const workSeconds = sumBy(imports, ({ ticks }) => sumBy(ticks, ({ bulk }) => bulk)) / model.rate;
  return `${formatTable(head, [formatRow('**Operator**', createOperatorScaler), ...rows])}\n\nThe imports' work is ${formatInteger(workSeconds)} seconds of a fully busy pod.`;
}

/** The first reported seed. */
export function renderComparisonChart({ model, loads, operatorRuns, hpaResults }: Comparison): string {
  const buildPanels = (name: LoadName): Panel[] => {
    const index = loads.findIndex((load) => load.name === name);
    const lines = (field: 'replicas' | 'waitSeconds'): Series[] =>
      Object.entries({ operator: operatorRuns, 'HPA model': hpaResults[0]!.runs }).map(([name, runs]) => {
        const points = runs[index]!.trace.map((point, second): [number, number] => [second, point[field]]);
        return {
          name,
          steps: true,
          points: points.filter(([, y], at) => y !== points[at - 1]?.[1] || at === points.length - 1),
        };
      });
    const load = Array.from({ length: operatorRuns[index]!.trace.length / 10 }, (_, step): [number, number] => {
      const ticks = loads[index]!.ticks.slice((step * 10) / TICK_SECONDS, ((step + 1) * 10) / TICK_SECONDS);
      return [step * 10, ticks.reduce((sum, { good }) => sum + good, 0) / 10 / model.rate];
    });
    const target: Series = {
      name: 'target',
      dashed: true,
      points: [
        [0, 1],
        [load.length * 10, 1],
      ],
    };
    const loadLine = { name: 'load, in fully busy pods', dashed: true, steps: true, points: load };
    return [
      {
        title: `Simulated ${name}: fetchers`,
        xLabel: 'seconds',
        yLabel: 'pods',
        series: [loadLine, ...lines('replicas')],
      },
      {
        title: `Simulated ${name}: p99 of queue wait`,
        xLabel: 'seconds',
        yLabel: 'seconds',
        series: [target, ...lines('waitSeconds')],
      },
    ];
  };
  return renderChart((['spike', 'daily wave'] as const).flatMap(buildPanels));
}

export function formatReactionTable(reactions: Record<string, number[]>): string {
  const rows = Object.entries(reactions).map(([cause, seconds]) => [
    cause,
    String(seconds.length),
    ...[median(seconds), Math.max(...seconds)].map((value) => `${value.toFixed(2)} s`),
  ]);
  return formatTable(['Cause', 'Trials', 'Median', 'Slowest'], rows);
}

export function formatSizingTable({ cardMs, storedBytes }: Measurements): string {
  const rates = [10, 100, 1000];
  const cores = (ms: number) => rates.map((rate) => (rate * ms) / 1000 / TARGET_UTILIZATION);
  const pods = (name: string, ms: number) => [
    name,
    `${formatShort(ms)} ms`,
    ...cores(ms).map((count) => formatInteger(Math.ceil(count))),
  ];
  const server = (name: string, ms: number) => [name, `${formatShort(ms)} ms`, ...cores(ms).map(formatShort)];
  return formatTable(
    ['', 'For one card', ...rates.map((rate) => `${formatInteger(rate)} cards/s`)],
    [
      pods('Web pods', cardMs.web),
      pods('Fetcher pods', cardMs.fetcher),
      pods('Renderer pods', cardMs.renderer),
      server('RabbitMQ cores', cardMs.broker),
      server('PostgreSQL cores', cardMs.store),
      [
        'Store, GB a day',
        `${formatShort(storedBytes / 1000)} kB`,
        ...rates.map((rate) => formatShort((rate * storedBytes * 86_400) / 1e9)),
      ],
    ],
  );
}
