import { Panel } from '../components/layout.tsx';
import { t } from '../i18n/index.ts';
import { now } from '../time.ts';

export const SPAN_MS = 120_000;
/** Samples that are further apart are not joined by a line. */
const MAX_GAP_MS = 5000;
const [WIDTH, HEIGHT, LEFT] = [340, 120, 50];

export interface Series {
  name: string;
  /** Oldest first. An undefined value leaves a gap. */
  points: { at: number; value: number | undefined }[];
}

/** The smallest of 2, 4, 10, 20, 40, 100… that is at least `value`, so that the middle gridline is an integer. */
function getAxisMax(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [2, 4, 10].map((step) => step * power).find((ceiling) => ceiling >= value)!;
}

export function Plot({
  title,
  series,
  format,
}: {
  title: string;
  series: Series[];
  format: (value: number) => string;
}) {
  const top = getAxisMax(Math.max(...series.flatMap(({ points }) => points.map(({ value }) => value ?? 0))));
  const x = (at: number) => WIDTH - ((WIDTH - LEFT) * Math.max(0, now.value - at)) / SPAN_MS;
  const y = (value: number) => HEIGHT * (1 - value / top);
  const buildPathData = ({ points }: Series) =>
    points
      .filter(({ at }) => at > now.value - SPAN_MS)
      .map(({ at, value }, index, visible) => {
        if (value === undefined) return '';
        const previous = visible[index - 1];
        const position = `${x(at).toFixed(1)} ${y(value).toFixed(1)}`;
        return previous?.value === undefined || at - previous.at > MAX_GAP_MS ? `M${position}h0` : `L${position}`;
      })
      .join('');

  return (
    <Panel title={title} class="plot">
      <svg viewBox={`0 -6 ${WIDTH} ${HEIGHT + 24}`} role="img" aria-label={title}>
        {[0, top / 2, top].map((value) => (
          <>
            <line x1={LEFT} x2={WIDTH} y1={y(value)} y2={y(value)} />
            <text x={LEFT - 6} y={y(value) + 4} text-anchor="end">
              {format(value)}
            </text>
          </>
        ))}
        <text x={LEFT} y={HEIGHT + 16}>
          {t().status.minutesAgo(SPAN_MS / 60_000)}
        </text>
        <text x={WIDTH} y={HEIGHT + 16} text-anchor="end">
          {t().status.now}
        </text>
        {series.map((one, index) => (
          <path class={`series-${index}`} d={buildPathData(one)} />
        ))}
      </svg>
      <div class="row">
        {series.map(({ name, points }, index) => {
          const value = points.at(-1)?.value;
          return (
            <span class={`series-${index}`}>
              {name} <b>{value === undefined ? '–' : format(value)}</b>
            </span>
          );
        })}
      </div>
    </Panel>
  );
}
