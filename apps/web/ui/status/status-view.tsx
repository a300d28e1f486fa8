import { useSignal } from '@preact/signals';
import { useEffect } from 'preact/hooks';
import type { Status } from '#contracts';
import { Heading, Panel, Table } from '../components/layout.tsx';
import { Busy, ErrorNotice, KeyNotice } from '../components/notices.tsx';
import { formatBytes, formatDuration, formatNumber, formatTime } from '../i18n/format.ts';
import { t } from '../i18n/index.ts';
import { type ApiError, requestJson } from '../service/client.ts';
import type { Session } from '../service/session.ts';
import { isTabVisible, now, sleep } from '../time.ts';
import { Plot, type Series, SPAN_MS } from './plot.tsx';

const POLL_INTERVAL_MS = 1000;
const POLL_TIMEOUT_MS = 5000;
const STALE_AFTER_MS = 3000;

interface Sample {
  at: number;
  status: Status;
}

export function StatusView({ access, adminName }: Session) {
  if (access === 'client' || adminName) return <LiveStatus />;
  return (
    <>
      <Heading title={t().status.title} subtitle={t().status.subtitle} />
      <KeyNotice text={t().key.needed} />
    </>
  );
}

/** Polls even while another view is shown, so that the plots include its load. */
function useSamples() {
  const state = useSignal<{ samples: Sample[]; error?: ApiError }>({ samples: [] });
  useEffect(() => {
    const controller = new AbortController();
    const poll = async ({ signal } = controller) => {
      for (; !signal.aborted; await sleep(POLL_INTERVAL_MS)) {
        if (!isTabVisible.value) continue;
        const { samples } = state.value;
        state.value = await requestJson<Status>('/v1/status', { signal, timeoutMs: POLL_TIMEOUT_MS }).then(
          (status) => ({
            samples: [...samples.filter(({ at }) => at > Date.now() - SPAN_MS), { at: Date.now(), status }],
          }),
          (error: ApiError) => ({ samples, error }),
        );
      }
    };
    void poll();
    return () => controller.abort();
  }, []);
  return state.value;
}

function LiveStatus() {
  const { samples, error } = useSamples();
  const latest = samples.at(-1);
  const isStale = latest !== undefined && (error !== undefined || now.value - latest.at > STALE_AFTER_MS);
  const messages = t().status;
  return (
    <>
      <Heading title={messages.title} subtitle={messages.subtitle}>
        <p class="row" role="status">
          {isStale && <small>{messages.staleSince(formatTime(latest.at))}</small>}
          {latest && (
            <span class={isStale ? 'badge warn' : 'badge good'}>{isStale ? messages.stale : messages.live}</span>
          )}
        </p>
      </Heading>
      {error?.code !== 'offline' && <ErrorNotice error={error} />}
      {!latest && !error && <Busy />}
      {latest && (
        <div class="stack" data-stale={isStale}>
          <Figures {...latest.status} />
          <div class="grid">
            <Plots samples={samples} />
          </div>
          <Queues {...latest.status} />
        </div>
      )}
    </>
  );
}

function Figures({ cardsByStatus, cardsPerSecond, store }: Status) {
  const messages = t().status;
  const figures = [
    [messages.ready, formatNumber(cardsByStatus.ready), 'good'],
    [messages.failed, formatNumber(cardsByStatus.failed), cardsByStatus.failed > 0 ? 'bad' : ''],
    [messages.waiting, formatNumber(cardsByStatus.waiting), cardsByStatus.waiting > 0 ? 'warn' : ''],
    [messages.cardsPerSecond, formatNumber(cardsPerSecond)],
    [messages.storedImages, formatNumber(store.images)],
    [messages.storeSize, formatBytes(store.bytes)],
  ];
  return (
    <dl class="figures">
      {figures.map(([label, value, tone]) => (
        <div class="panel">
          <dt>{label}</dt>
          <dd class={tone}>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Plots({ samples }: { samples: Sample[] }) {
  const messages = t().status;
  const toSeries = (name: string, read: (status: Status) => number | undefined): Series => ({
    name,
    points: samples.map(({ at, status }) => ({ at, value: read(status) })),
  });
  const jobs = (['leased', 'due', 'scheduled'] as const).map((name) =>
    toSeries(messages.jobs[name], (status) => status.jobs[name]),
  );
  const latency = (['p50', 'p95', 'p99'] as const).map((name) => toSeries(name, (status) => status.latencyMs?.[name]));
  const workers = (['fetcher', 'renderer', 'web', 'browser'] as const).map((name) =>
    toSeries(name, (status) => status.workers?.[name]),
  );
  return (
    <>
      <Plot title={messages.backlog} series={jobs} format={formatNumber} />
      <Plot title={messages.latency} series={latency} format={formatDuration} />
      <Plot title={messages.workers} series={workers} format={formatNumber} />
    </>
  );
}

function Queues({ queues }: Status) {
  const messages = t().status;
  const rows = queues?.map(({ name, messages: count, consumers }) => [
    <code>{name}</code>,
    formatNumber(count),
    formatNumber(consumers),
  ]);
  return (
    <Panel title={messages.queues}>
      {rows ? (
        <Table class="numbers" columns={messages.queueColumns} rows={rows} />
      ) : (
        <p class="notice bad">{messages.noBroker}</p>
      )}
    </Panel>
  );
}
