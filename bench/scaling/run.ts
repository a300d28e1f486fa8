// Usage: npm run bench:scaling [-- simulate | measure | reaction | hpa]
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { compareScalers } from './compare.ts';
import { describeMachine, measureServiceCosts, type Measurements } from './measure.ts';
import { measureReaction } from './reaction.ts';
import { measureRealHpa, type RealRun } from './real-hpa/measure.ts';
import { formatRealHpaReport, rankRuns } from './real-hpa/report.ts';
import {
  renderComparisonChart,
  formatImportReport,
  formatLoadTable,
  formatReactionTable,
  formatScalerTable,
  getSecondsOverRatio,
  formatSizingTable,
} from './report.ts';

const DOCS = join(import.meta.dirname, '../../docs');
const MEASURED = join(import.meta.dirname, 'measured.json');
const MEASURED_HPA = join(import.meta.dirname, 'real-hpa/measured.json');
/** Assumed, not measured: scheduling, and the start of a container whose image is on the node. */
const KUBELET_SECONDS = 2;
/** As if the image had to be pulled. */
const SLOW_START_SECONDS = 30;
const TARGETS = { shareOver: 0.5, realShareOver: 0.25, reactionSeconds: 2 };

async function write(filepath: string, text: string): Promise<void> {
  writeFileSync(filepath, await format(text, { ...(await resolveConfig(filepath)), filepath }));
}

/** Prints a result, and puts it between its markers in the docs. */
async function publish(name: string, text: string): Promise<void> {
  console.log(`${text}\n`);
  const page = join(DOCS, 'scaling.md');
  const marked = new RegExp(`(?<=<!-- scaling:${name} -->).*?(?=<!-- /scaling -->)`, 's');
  await write(
    page,
    readFileSync(page, 'utf8').replace(marked, () => `\n\n${text}\n\n`),
  );
}

/** Publishes the saved measurement beside the current model's predictions. */
async function publishRealHpa(): Promise<void> {
  const { runs, maxLagMs, conditions } = JSON.parse(readFileSync(MEASURED_HPA, 'utf8')) as {
    runs: RealRun[];
    maxLagMs: number;
    conditions: string;
  };
  const footer = `Measured once on ${conditions}. The load generator was at most ${maxLagMs} ms late.`;
  await publish('hpa', `${formatRealHpaReport(runs)}\n\n${footer}`);
}

/** Each returns whether it met its target. */
const STEPS: Record<string, () => Promise<boolean>> = {
  async measure() {
    const measured = await measureServiceCosts();
    await write(MEASURED, JSON.stringify(measured));
    await publish('sizing', `${formatSizingTable(measured)}\n\nMeasured on ${measured.conditions}.`);
    return STEPS.simulate!();
  },

  async simulate() {
    const { cardMs, deadLinkMs, fetcherStartMs } = JSON.parse(readFileSync(MEASURED, 'utf8')) as Measurements;
    const pod = { rate: 1000 / cardMs.fetcher, deadCost: deadLinkMs / cardMs.fetcher };
    const usual = compareScalers({ ...pod, startSeconds: fetcherStartMs / 1000 + KUBELET_SECONDS });
    const slow = compareScalers({ ...pod, startSeconds: SLOW_START_SECONDS });
    const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
    const summary = `The operator is over the target for **${percent(getSecondsOverRatio(usual))}** as long as the best HPA model, and for ${percent(getSecondsOverRatio(slow))} as long when pods take ${SLOW_START_SECONDS} s to start.`;
    const inputs = `A pod takes ${Math.round(pod.rate)} cards a second, a dead link costs it ${deadLinkMs} ms, and its process needs ${fetcherStartMs} ms of CPU to start. ${KUBELET_SECONDS} s are assumed for the kubelet.`;
    await publish(
      'simulation',
      [summary, formatLoadTable(usual), formatScalerTable([usual, slow]), inputs].join('\n\n'),
    );
    await publish('import', formatImportReport(usual));
    await publishRealHpa();
    writeFileSync(join(DOCS, 'scaling.svg'), renderComparisonChart(usual));
    return getSecondsOverRatio(usual) <= TARGETS.shareOver;
  },

  async hpa() {
    const measured = await measureRealHpa();
    await write(MEASURED_HPA, JSON.stringify({ ...measured, conditions: describeMachine() }));
    await publishRealHpa();
    const { operator, hpas } = rankRuns(measured.runs, 'both');
    const { secondsOver, replicaSeconds } = hpas[0]!;
    return operator.secondsOver <= TARGETS.realShareOver * secondsOver && operator.replicaSeconds <= replicaSeconds;
  },

  async reaction() {
    const reactions = await measureReaction();
    await publish('reaction', `${formatReactionTable(reactions)}\n\nMeasured on ${describeMachine()}.`);
    return Math.max(...Object.values(reactions).flat()) <= TARGETS.reactionSeconds;
  },
};

const [name = 'simulate', ...rest] = process.argv.slice(2);
if (!Object.hasOwn(STEPS, name) || rest.length > 0) {
  console.error(`Give one of: ${Object.keys(STEPS).join(', ')}.`);
  process.exitCode = 2;
} else if (!(await STEPS[name]!())) {
  console.error('The target was missed.');
  process.exitCode = 1;
}
