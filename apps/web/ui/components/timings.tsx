import type { Timings } from '#contracts';
import { formatDuration } from '../i18n/format.ts';
import { t } from '../i18n/index.ts';
import { traceUrl } from '../service/session.ts';

const STAGES = ['queueMs', 'pageMs', 'imageMs', 'renderMs'] as const;

export function Waterfall({ timings }: { timings: Timings }) {
  const sumMs = STAGES.reduce((sum, stage) => sum + (timings[stage] ?? 0), 0);
  const totalMs = Math.max(timings.totalMs ?? sumMs, 1);
  // The image download can overlap the page download, by the amount that `sumMs` exceeds `totalMs`.
  const overlapMs = Math.max(0, sumMs - totalMs);
  let endMs = 0;
  const bars = STAGES.flatMap((stage) => {
    const ms = timings[stage];
    if (ms === undefined) return [];
    endMs += stage === 'imageMs' ? ms - overlapMs : ms;
    return { label: t().timings[stage], startMs: Math.max(0, endMs - ms), ms };
  });
  const toPercent = (ms: number) => `${Math.min(100, (100 * ms) / totalMs)}%`;

  return (
    <div class="waterfall">
      {[...bars, { label: t().timings.totalMs, startMs: 0, ms: totalMs }].map(({ label, startMs, ms }) => (
        <>
          <span>{label}</span>
          <span>
            <i style={{ marginInlineStart: toPercent(startMs), width: toPercent(ms) }} />
          </span>
          <span>{formatDuration(ms)}</span>
        </>
      ))}
    </div>
  );
}

export function TraceLink({ traceId }: { traceId: string | null }) {
  if (!traceId || !traceUrl.value) return null;
  return (
    <a class="button" href={traceUrl.value.replace('{traceId}', traceId)} target="_blank" rel="noreferrer">
      {t().trace}
    </a>
  );
}
