import { meetsTarget, type Target } from './statistics.ts';

export interface Figure extends Target {
  /** Null is how JSON keeps a figure that is not finite. */
  value: number | null;
}

export interface Row {
  /** The name of its marker in the docs. */
  table: string;
  subject: string;
  mode?: string;
  figures: Record<string, Figure>;
  /** From p1 to p100, for the chart. */
  latenciesMs?: number[];
  commit: string;
  machine: string;
  scale: number;
  at: string;
}

const hasTarget = ({ atLeast, atMost }: Figure) => (atLeast ?? atMost) !== undefined;
export const isMissed = (figure: Figure) => hasTarget(figure) && !meetsTarget(figure.value, figure);

function formatNumber(value: number | null): string {
  if (value === null || !Number.isFinite(value)) return 'none';
  return value.toLocaleString(
    'en',
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

export function formatFigure(figure: Figure): string {
  const { value, atLeast, atMost } = figure;
  if (!hasTarget(figure)) return formatNumber(value);
  const target = atLeast === undefined ? `≤ ${formatNumber(atMost!)}` : `≥ ${formatNumber(atLeast)}`;
  return `${formatNumber(value)} (${target}${isMissed(figure) ? ', **missed**' : ''})`;
}

function formatTable(rows: Row[]): string {
  if (rows.length === 0) return 'Not measured yet.';
  const columns = [...new Set(rows.flatMap(({ figures }) => Object.keys(figures)))];
  const formatCells = ({ subject, mode, figures }: Row) => [
    subject,
    mode ?? '',
    ...columns.map((name) => (figures[name] ? formatFigure(figures[name]) : '')),
  ];
  const lines = [['', 'Mode', ...columns], ['---', '---', ...columns.map(() => '--:')], ...rows.map(formatCells)];
  const chart = rows.some(({ latenciesMs }) => latenciesMs)
    ? '\n\n![The time of a healthy card by percentile, in each case](benchmarks/latency.svg)'
    : '';
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n') + chart;
}

function formatConditions(rows: Row[], failures: string[]): string {
  const runs = Map.groupBy(
    rows,
    (row) => `${row.at.slice(0, 10)}, commit ${row.commit}, scale ${row.scale}, on ${row.machine}`,
  );
  const lines = [...runs].map(
    ([run, runRows]) => `- ${run}: ${[...new Set(runRows.map(({ table }) => table))].join(', ')}.`,
  );
  return (
    [...lines, ...failures.map((name) => `- The last run of ${name} failed.`)].join('\n') || 'Not measured yet.'
  );
}

/** Replaces the text between `<!-- bench:NAME -->` and `<!-- /bench -->`. */
export function fillTables(page: string, rows: Row[], failures: string[]): string {
  return page.replace(
    /(<!-- bench:([\w-]+) -->).*?(<!-- \/bench -->)/gs,
    (_, start: string, name: string, end: string) => {
      const text =
        name === 'conditions'
          ? formatConditions(rows, failures)
          : formatTable(rows.filter(({ table }) => table === name));
      return `${start}\n\n${text}\n\n${end}`;
    },
  );
}
