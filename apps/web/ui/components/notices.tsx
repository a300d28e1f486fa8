import type { ComponentChildren } from 'preact';
import { t } from '../i18n/index.ts';
import type { ErrorData } from '../service/client.ts';
import { keyDialog } from '../service/session.ts';

/** The message in the page's language. If the translation has less detail, the original can be expanded. */
export function ErrorText({ error }: { error: ErrorData }) {
  const { text, isSummary } = t().describeError(error);
  return (
    <>
      {text} {!['offline', 'key_rejected'].includes(error.code) && <code>{error.code}</code>}
      {isSummary && (
        <details class="original">
          <summary>{t().originalMessage}</summary>
          <span lang="en">{error.message}</span>
        </details>
      )}
    </>
  );
}

export function ErrorNotice({ error, onRetry }: { error: ErrorData | null | undefined; onRetry?: () => void }) {
  if (!error) return null;
  return (
    <div class="notice bad" role="alert">
      <div>
        <ErrorText error={error} />
      </div>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          {t().retry}
        </button>
      )}
    </div>
  );
}

export function KeyNotice({ text }: { text: string }) {
  return (
    <div class="empty">
      <p>{text}</p>
      <button onClick={() => (keyDialog.value = {})}>{t().key.enter}</button>
    </div>
  );
}

export function Busy({ children = t().loading }: { children?: ComponentChildren }) {
  return (
    <p class="busy" role="status">
      {children}
    </p>
  );
}
