import { useSignal } from '@preact/signals';
import { TextField } from './components/controls.tsx';
import { Dialog } from './components/dialog.tsx';
import { t } from './i18n/index.ts';
import { keys } from './service/keys.ts';
import { addKey, keyDialog, session } from './service/session.ts';

export function KeyDialog() {
  const key = useSignal('');
  const { clientName, adminName } = session.value ?? {};
  const messages = t().key;
  return (
    <Dialog
      title={messages.title}
      confirmLabel={messages.use}
      error={keyDialog.value?.error}
      onConfirm={() => addKey(key.value)}
      onClose={() => (keyDialog.value = null)}
    >
      {keys.value.client && <p>{clientName ? messages.currentClient(clientName) : messages.storedKeyRejected}</p>}
      {keys.value.admin && <p>{adminName ? messages.currentAdmin(adminName) : messages.storedKeyRejected}</p>}
      {!keys.value.client && clientName && <p>{messages.notNeeded}</p>}
      <TextField
        type="password"
        required
        label={messages.label}
        hint={messages.hint}
        value={key.value}
        onChange={(value) => (key.value = value)}
      />
    </Dialog>
  );
}
