import type { ImageReport, Inspection, Preview } from '#contracts';
import { Base64Image } from '../components/images.tsx';
import { Panel, Table } from '../components/layout.tsx';
import { ErrorNotice, ErrorText } from '../components/notices.tsx';
import { TraceLink, Waterfall } from '../components/timings.tsx';
import { t } from '../i18n/index.ts';

/** The fields that a card shows come first. */
const LEADING_FIELDS = ['title', 'description', 'image', 'siteName', 'icon', 'author', 'publishedAt'];
const OUTCOME_TONES: Partial<Record<ImageReport['outcome'], string>> = {
  selected: 'good',
  failed: 'bad',
  not_needed: '',
  over_limit: '',
};

export function Report({ inspection }: { inspection: Inspection }) {
  const { url, error, browserError, preview, images, image, redirects, timings, traceId } = inspection;
  const messages = t().inspector;
  return (
    <div class="columns">
      <div class="stack">
        {error && (
          <Panel title={messages.failed}>
            <ErrorNotice error={error} />
          </Panel>
        )}
        {browserError && (
          <div class="notice warn">
            <div>
              {t().cards.stateNotes.browserFailed} <ErrorText error={browserError} />
            </div>
          </div>
        )}
        {preview && (
          <>
            <Panel title={messages.fields}>
              <Fields {...inspection} preview={preview} />
            </Panel>
            <Panel title={messages.images}>
              {images.length === 0 ? (
                <p class="quiet">{messages.noImages}</p>
              ) : (
                <ol class="list">
                  {images.map((candidate) => (
                    <Candidate {...candidate} />
                  ))}
                </ol>
              )}
            </Panel>
          </>
        )}
      </div>
      <div class="stack">
        {image && (
          <Panel title={messages.card}>
            <Base64Image image={image} alt={preview?.title ?? url} />
          </Panel>
        )}
        <Panel title={messages.redirects}>
          <ol class="redirects">
            {[url, ...redirects].map((hop) => (
              <li class="address">{hop}</li>
            ))}
          </ol>
          {redirects.length === 0 && <small>{messages.noRedirects}</small>}
        </Panel>
        <Panel title={messages.timings}>
          <Waterfall timings={timings} />
          <div class="row between">
            <small>{traceId ? `${messages.traceId} ${traceId}` : messages.noTrace}</small>
            <TraceLink traceId={traceId} />
          </div>
        </Panel>
      </div>
    </div>
  );
}

function Fields({ preview, rules, isIconLoaded }: Pick<Inspection, 'rules' | 'isIconLoaded'> & { preview: Preview }) {
  const messages = t().inspector;
  const names = [...new Set([...LEADING_FIELDS, ...Object.keys(preview)])] as (keyof Preview)[];
  const { found = [], missing } = Object.groupBy(names, (name) => (preview[name] === null ? 'missing' : 'found'));
  const rows = found.map((name) => [
    name,
    <>
      <Value value={preview[name]!} />
      {name === 'icon' && !isIconLoaded && <small>{messages.iconFailed}</small>}
    </>,
    rules[name] ? <code>{rules[name]}</code> : <small>{messages.fromResponse}</small>,
  ]);
  return (
    <>
      <Table class="fields" columns={messages.fieldColumns} rows={rows} />
      {missing && (
        <p class="row">
          <small>{messages.notFound}</small>
          {missing.map((name) => (
            <code>{name}</code>
          ))}
        </p>
      )}
    </>
  );
}

function Value({ value }: { value: string | { url: string } }) {
  if (typeof value === 'string') return <div dir="auto">{value}</div>;
  const { url, ...properties } = value;
  const details = Object.entries(properties).flatMap(([name, property]) =>
    property === null ? [] : `${name}: ${typeof property === 'string' ? property : JSON.stringify(property)}`,
  );
  return (
    <>
      <div>{url}</div>
      <small>{details.join(' · ')}</small>
    </>
  );
}

function Candidate({ url, rule, width, height, outcome, error }: ImageReport) {
  const [label, reason] = t().inspector.outcomes[outcome];
  return (
    <li class="stack tight">
      <div class="row">
        <span class={`badge ${OUTCOME_TONES[outcome] ?? 'warn'}`}>{label}</span>
        {rule && <code>{rule}</code>}
        {width !== null && height !== null && <small>{`${width} × ${height}`}</small>}
      </div>
      <p class="address">{url}</p>
      {(error ?? reason) && <div>{error ? <ErrorText error={error} /> : reason}</div>}
    </li>
  );
}
