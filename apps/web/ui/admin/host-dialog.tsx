import type { HostUsage, PurgeResult } from '#contracts';
import { Dialog } from '../components/dialog.tsx';
import { Busy } from '../components/notices.tsx';
import { t } from '../i18n/index.ts';
import { requestJson, toQuery } from '../service/client.ts';
import { useResource } from '../service/use-request.ts';

export interface HostAction {
  kind: 'purge' | 'block' | 'unblock';
  host: string;
  /** Limits a purge. Empty for all clients. */
  client: string;
}

interface HostDialogProps extends HostAction {
  /** `describe` is a function, so that its text follows the page's language. */
  onDone: (describe: () => string) => void;
  onClose: () => void;
}

/** Asks for confirmation, which is possible only once the affected cards are counted. */
export function HostDialog({ kind, host: enteredHost, client, onDone, onClose }: HostDialogProps) {
  // A large store can take minutes to count or to purge.
  const { result: usage, error } = useResource((signal) =>
    requestJson<HostUsage>(`/v1/admin/hosts/${encodeURIComponent(enteredHost)}${toQuery({ client })}`, {
      signal,
      timeoutMs: null,
    }),
  );
  const host = usage?.host ?? enteredHost;
  const perform = async () => {
    if (kind === 'purge') {
      const path = `/v1/admin/cards${toQuery({ host, client })}`;
      const { deleted } = await requestJson<PurgeResult>(path, { method: 'DELETE', timeoutMs: null });
      return onDone(() => t().admin.purged(host, deleted));
    }
    await requestJson(`/v1/admin/blocked-hosts/${encodeURIComponent(host)}`, {
      method: kind === 'block' ? 'PUT' : 'DELETE',
    });
    onDone(() => t().admin[`${kind}ed`](host));
  };

  const messages = t().admin;
  return (
    <Dialog
      title={messages.titles[kind](host)}
      confirmLabel={messages.labels[kind]}
      isDestructive={kind !== 'unblock'}
      canConfirm={usage !== undefined}
      error={error}
      onConfirm={perform}
      onClose={onClose}
    >
      {!usage && !error && <Busy>{messages.counting}</Busy>}
      {usage && (
        <p role="status">
          {kind === 'purge'
            ? messages.purgeEffect(usage.cards, client)
            : messages[`${kind}Effect`](usage.cards + usage.redirectCards)}{' '}
          {kind !== 'purge' && usage.imageCards > 0 && messages.imageEffect(usage.imageCards)}
        </p>
      )}
    </Dialog>
  );
}
