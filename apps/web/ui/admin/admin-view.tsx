import { useSignal } from '@preact/signals';
import type { BlockedHostList, Status } from '#contracts';
import { storeRevision } from '../cards/history-list.ts';
import { SelectField, TextField } from '../components/controls.tsx';
import { Heading, Panel, Table } from '../components/layout.tsx';
import { Busy, ErrorNotice, KeyNotice } from '../components/notices.tsx';
import { formatBytes, formatDateTime, formatNumber } from '../i18n/format.ts';
import { t } from '../i18n/index.ts';
import { currentView } from '../route.ts';
import { requestJson } from '../service/client.ts';
import type { Session } from '../service/session.ts';
import { useResource } from '../service/use-request.ts';
import { type HostAction, HostDialog } from './host-dialog.tsx';

export function AdminView({ adminName }: Session) {
  const messages = t().admin;
  return (
    <>
      <Heading title={messages.title} subtitle={messages.subtitle} />
      {/* Mounted on each visit, so that the figures are current. */}
      {adminName ? currentView.value === 'admin' && <Administration /> : <KeyNotice text={messages.needsKey} />}
    </>
  );
}

/** A pasted link stands for its host. */
const toHost = (text: string) => (text.includes('://') ? (URL.parse(text.trim())?.hostname ?? text) : text.trim());

function Administration() {
  const status = useResource((signal) => requestJson<Status>('/v1/status', { signal }), [storeRevision.value]);
  const blocked = useResource(
    (signal) => requestJson<BlockedHostList>('/v1/admin/blocked-hosts', { signal }),
    [storeRevision.value],
  );
  const host = useSignal('');
  const client = useSignal('');
  const action = useSignal<HostAction | null>(null);
  const describeOutcome = useSignal<(() => string) | null>(null);
  const onDone = (describe: () => string) => {
    describeOutcome.value = describe;
    storeRevision.value++;
  };

  const messages = t().admin;
  const clientNames = [client.value, ...(status.result?.storeByClient.map((row) => row.client) ?? [])];
  const clients = Object.fromEntries(['', ...clientNames].map((name) => [name, name || messages.allClients]));
  const enteredHost = toHost(host.value);
  return (
    <div class="columns">
      <div class="stack">
        <Panel title={messages.store}>
          <ErrorNotice error={status.error} onRetry={status.reload} />
          {status.result ? <StoreTable {...status.result} /> : status.isBusy && <Busy />}
        </Panel>
        <Panel title={messages.blockedHosts}>
          <ErrorNotice error={blocked.error} onRetry={blocked.reload} />
          {blocked.result && (
            <BlockedHosts
              {...blocked.result}
              onUnblock={(name) => (action.value = { kind: 'unblock', host: name, client: '' })}
            />
          )}
        </Panel>
      </div>
      <Panel title={messages.actions}>
        <TextField
          label={messages.host}
          hint={messages.hostHint}
          placeholder="example.com"
          value={host.value}
          onChange={(value) => (host.value = value)}
        />
        <SelectField<string>
          label={messages.client}
          options={clients}
          value={client.value}
          onChange={(value) => (client.value = value)}
        />
        <div class="row">
          <button
            disabled={!enteredHost}
            onClick={() => (action.value = { kind: 'block', host: enteredHost, client: '' })}
          >
            {messages.labels.block}…
          </button>
          <button
            disabled={!enteredHost}
            onClick={() => (action.value = { kind: 'purge', host: enteredHost, client: client.value })}
          >
            {messages.labels.purge}…
          </button>
        </div>
        {describeOutcome.value && (
          <p class="notice good" role="status">
            {describeOutcome.value()}
          </p>
        )}
      </Panel>
      {action.value && <HostDialog {...action.value} onDone={onDone} onClose={() => (action.value = null)} />}
    </div>
  );
}

function StoreTable({ store, storeByClient }: Status) {
  const messages = t().admin;
  const rows = [...storeByClient, { ...store, client: messages.total }].map(({ client, cards, images, bytes }) => [
    client,
    formatNumber(cards),
    formatNumber(images),
    formatBytes(bytes),
  ]);
  return (
    <>
      <Table class="numbers total" columns={messages.storeColumns} rows={rows} />
      <small>{messages.totalHint}</small>
    </>
  );
}

function BlockedHosts({ items, onUnblock }: BlockedHostList & { onUnblock: (host: string) => void }) {
  const messages = t().admin;
  if (items.length === 0) return <p class="quiet">{messages.noBlockedHosts}</p>;
  const rows = items.map(({ host, createdBy, createdAt }) => [
    host,
    createdAt ? `${createdBy} · ${formatDateTime(createdAt)}` : <code>LINKCARD_DENY_HOSTS</code>,
    createdAt && (
      <button aria-label={`${messages.labels.unblock}: ${host}`} onClick={() => onUnblock(host)}>
        {messages.labels.unblock}…
      </button>
    ),
  ]);
  return <Table class="hosts" columns={messages.blockedColumns} rows={rows} />;
}
