export interface Series {
  name: string;
  points: [x: number, y: number][];
  /** Holds each value until the next point. */
  steps?: boolean;
  dashed?: boolean;
}

export interface Panel {
  title: string;
  xLabel: string;
  yLabel: string;
  series: Series[];
}

const WIDTH = 920;
const HEIGHT = 290;
const PLOT = { left: 64, right: 600, top: 40, bottom: 244 };
const COLORS = ['#1f2937', '#2563eb', '#dc2626', '#059669', '#d97706', '#7c3aed', '#0891b2', '#db2777', '#65a30d'];

const escapeXml = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const formatLabel = (x: number, y: number, text: string, attributes = '') =>
  `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}" ${attributes}>${escapeXml(text)}</text>`;

/** Returns round values from 0 to at least `max`. */
export function getTicks(max: number): number[] {
  if (!(max > 0)) return [0, 1];
  const magnitude = 10 ** Math.floor(Math.log10(max / 5));
  const step = magnitude * ([1, 2, 5].find((factor) => max / (factor * magnitude) <= 6) ?? 10);
  return Array.from({ length: Math.ceil(max / step) + 1 }, (_, index) => Number((index * step).toPrecision(6)));
}

function renderPanel({ title, xLabel, yLabel, series }: Panel, panelIndex: number): string {
  const { left, right, top, bottom } = PLOT;
  const points = series.flatMap((line) => line.points);
  const getAxisTicks = (axis: 0 | 1) => getTicks(points.reduce((max, point) => Math.max(max, point[axis]), 0));
  const [xTicks, yTicks] = [getAxisTicks(0), getAxisTicks(1)];
  const x = (value: number) => left + (value / xTicks.at(-1)!) * (right - left);
  const y = (value: number) => bottom - (value / yTicks.at(-1)!) * (bottom - top);

  const lines = series.map(({ name, points, steps, dashed }, index) => {
    const stroke = `fill="none" stroke="${COLORS[index % COLORS.length]}" stroke-width="1.8"${dashed ? ' stroke-dasharray="5 4"' : ''}`;
    const path = points.map(([a, b], at) => {
      const [toX, toY] = [x(a).toFixed(1), y(b).toFixed(1)];
      return steps && at > 0 ? `H${toX}V${toY}` : `${at === 0 ? 'M' : 'L'}${toX} ${toY}`;
    });
    const row = top + 6 + index * 20;
    return `<path d="${path.join('')}" ${stroke}/><path d="M${right + 18} ${row}h20" ${stroke}/>${formatLabel(right + 44, row + 4, name)}`;
  });
  return [
    `<g transform="translate(0 ${panelIndex * HEIGHT})">`,
    formatLabel(left, 24, title, 'font-size="14" font-weight="600"'),
    ...yTicks.map(
      (tick) =>
        `<path d="M${left} ${y(tick).toFixed(1)}H${right}" stroke="#e5e7eb"/>${formatLabel(left - 8, y(tick) + 4, String(tick), 'text-anchor="end"')}`,
    ),
    ...xTicks.map((tick) => formatLabel(x(tick), bottom + 17, String(tick), 'text-anchor="middle"')),
    formatLabel((left + right) / 2, bottom + 35, xLabel, 'text-anchor="middle"'),
    formatLabel(-(top + bottom) / 2, 18, yLabel, 'text-anchor="middle" transform="rotate(-90)"'),
    ...lines,
    '</g>',
  ].join('\n');
}

/** Line charts, one below the other, as SVG. Both axes start at 0. */
export function renderChart(panels: Panel[]): string {
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT * panels.length}" font-family="system-ui, sans-serif" font-size="12" fill="#374151">
<rect width="100%" height="100%" fill="#fff"/>
${panels.map(renderPanel).join('\n')}
</svg>
`;
}
