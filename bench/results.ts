import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { renderChart, type Panel } from './chart.ts';
import { formatFigure, type Figure, fillTables, isMissed, type Row } from './tables.ts';

export type Conditions = Pick<Row, 'commit' | 'machine' | 'scale'>;

interface SavedResults {
  rows: Row[];
  /** Scenarios whose last run threw. Their rows are from an earlier run. */
  failures: Record<string, string>;
}

function buildLatencyPanels(rows: Row[]): Panel[] {
  const byMode = Map.groupBy(
    rows.filter(({ latenciesMs }) => latenciesMs),
    ({ mode }) => mode,
  );
  return [...byMode].map(([mode, cases]) => ({
    title: `Healthy cards: ${mode}`,
    xLabel: 'percentile',
    yLabel: 'ms from request to image',
    series: cases.map(({ subject, latenciesMs }) => ({
      name: subject,
      points: latenciesMs!.map((ms, index) => [index + 1, ms]),
    })),
  }));
}

/** Prints each row and merges it into the saved results. */
export class Results {
  missed = 0;
  private readonly saved: SavedResults;
  private readonly docsDirectory: string;
  private readonly conditions: Conditions;

  constructor(docsDirectory: string, conditions: Conditions) {
    this.docsDirectory = docsDirectory;
    this.conditions = conditions;
    const file = join(docsDirectory, 'benchmarks/results.json');
    this.saved = existsSync(file)
      ? (JSON.parse(readFileSync(file, 'utf8')) as SavedResults)
      : { rows: [], failures: {} };
  }

  add(
    rowKey: Pick<Row, 'table' | 'subject' | 'mode' | 'latenciesMs'>,
    measured: Record<string, number | Figure | undefined>,
  ): void {
    const figures = Object.entries(measured).flatMap(([name, figure]): [string, Figure][] => {
      if (figure === undefined) return [];
      return [[name, typeof figure === 'number' ? { value: figure } : figure]];
    });
    const row = { ...rowKey, figures: Object.fromEntries(figures), ...this.conditions, at: new Date().toISOString() };
    const { rows } = this.saved;
    const existingIndex = rows.findIndex(
      (old) => old.table === row.table && old.subject === row.subject && old.mode === row.mode,
    );
    rows[existingIndex < 0 ? rows.length : existingIndex] = row;
    this.missed += figures.filter(([, figure]) => isMissed(figure)).length;
    console.log(`  ${[row.subject, row.mode].filter(Boolean).join(', ')}`);
    for (const [name, figure] of figures) console.log(`    ${name.padEnd(34)}${formatFigure(figure)}`);
  }

  setFailure(scenario: string, message: string | undefined): void {
    if (message === undefined) delete this.saved.failures[scenario];
    else this.saved.failures[scenario] = message;
  }

  async save(): Promise<void> {
    const { rows, failures } = this.saved;
    const write = async (name: string, text: string) => {
      const filepath = join(this.docsDirectory, name);
      writeFileSync(filepath, await format(text, { ...(await resolveConfig(filepath)), filepath }));
    };
    mkdirSync(join(this.docsDirectory, 'benchmarks'), { recursive: true });
    await write('benchmarks/results.json', JSON.stringify(this.saved));
    const panels = buildLatencyPanels(rows);
    if (panels.length > 0) writeFileSync(join(this.docsDirectory, 'benchmarks/latency.svg'), renderChart(panels));
    const page = readFileSync(join(this.docsDirectory, 'benchmarks.md'), 'utf8');
    await write('benchmarks.md', fillTables(page, rows, Object.keys(failures)));
  }
}
