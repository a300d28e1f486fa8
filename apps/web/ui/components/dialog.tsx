import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { t } from '../i18n/index.ts';
import type { ErrorData } from '../service/client.ts';
import { useRequest } from '../service/use-request.ts';
import { Form } from './controls.tsx';
import { ErrorNotice } from './notices.tsx';

interface DialogProps {
  title: string;
  confirmLabel: string;
  isDestructive?: boolean;
  canConfirm?: boolean;
  error?: ErrorData;
  /** The dialog closes when this resolves, and shows the error if it rejects. */
  onConfirm: () => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

/** A modal dialog, open for as long as it is mounted. */
export function Dialog({
  title,
  confirmLabel,
  isDestructive,
  canConfirm = true,
  onConfirm,
  onClose,
  ...props
}: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const action = useRequest();
  useLayoutEffect(() => dialog.current!.showModal(), []);
  // `close` returns the focus to the element that opened the dialog.
  const close = () => dialog.current?.close();
  const confirm = () => action.isBusy || action.start(() => onConfirm().then(close));

  return (
    <dialog ref={dialog} class="panel" aria-labelledby={titleId} onClose={onClose}>
      <Form class="stack" onSubmit={confirm}>
        <h2 id={titleId}>{title}</h2>
        {props.children}
        {!action.isBusy && <ErrorNotice error={action.error ?? props.error} />}
        <div class="row end">
          <button type="button" onClick={close}>
            {action.isBusy ? t().close : t().cancel}
          </button>
          <button class={isDestructive ? 'primary danger' : 'primary'} disabled={!canConfirm} aria-busy={action.isBusy}>
            {confirmLabel}
          </button>
        </div>
      </Form>
    </dialog>
  );
}
