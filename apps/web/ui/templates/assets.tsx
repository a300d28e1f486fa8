import { useSignal } from '@preact/signals';
import type { AssetList } from '#contracts';
import { FileButton } from '../components/controls.tsx';
import { Dialog } from '../components/dialog.tsx';
import { Panel } from '../components/layout.tsx';
import { Busy, ErrorNotice } from '../components/notices.tsx';
import { formatBytes } from '../i18n/format.ts';
import { t } from '../i18n/index.ts';
import { LONG_TIMEOUT_MS, requestJson } from '../service/client.ts';
import { useRequest, useResource } from '../service/use-request.ts';

/** Replaces the characters that an asset's name cannot have. */
const toAssetName = ({ name }: File) =>
  name
    .replace(/[^\w.-]+/g, '-')
    .slice(-94)
    .replace(/^(?=[._-])/, 'asset');

export function Assets({ onChange }: { onChange: () => void }) {
  const list = useResource((signal) => requestJson<AssetList>('/v1/assets', { signal }));
  const upload = useRequest();
  // With `file`, the asset is replaced, and otherwise deleted.
  const pending = useSignal<{ name: string; file?: File } | null>(null);
  const items = list.result?.items ?? [];

  const write = async (name: string, file?: File) => {
    await requestJson(`/v1/assets/${name}`, {
      method: file ? 'PUT' : 'DELETE',
      body: file,
      timeoutMs: LONG_TIMEOUT_MS,
    });
    list.reload();
    onChange();
  };
  const selectFile = (file: File) => {
    const name = toAssetName(file);
    if (items.some((asset) => asset.name === name)) pending.value = { name, file };
    else upload.start(() => write(name, file));
  };

  const messages = t().templates;
  const { name = '', file } = pending.value ?? {};
  return (
    <Panel title={messages.assets}>
      {list.result && items.length === 0 && <p class="quiet">{messages.noAssets}</p>}
      <ul class="list">
        {items.map((asset) => (
          <li key={asset.name} class="row">
            <code>asset:{asset.name}</code>
            <small class="wide">{formatBytes(asset.size)}</small>
            <button aria-label={`${t().delete}: ${asset.name}`} onClick={() => (pending.value = { name: asset.name })}>
              {t().delete}
            </button>
          </li>
        ))}
      </ul>
      <ErrorNotice error={upload.error ?? list.error} />
      <div class="row">
        <FileButton label={messages.upload} onSelect={selectFile} />
        {upload.isBusy && <Busy />}
      </div>
      {pending.value && (
        <Dialog
          isDestructive
          title={file ? messages.replaceTitle(name) : messages.deleteTitle(name)}
          confirmLabel={file ? messages.replace : t().delete}
          onConfirm={() => write(name, file)}
          onClose={() => (pending.value = null)}
        >
          <p>{file ? messages.replaceWarning : messages.deleteAssetWarning}</p>
        </Dialog>
      )}
    </Panel>
  );
}
