import { useSignalEffect } from '@preact/signals';
import { useMemo } from 'preact/hooks';
import type { Inspection, JavascriptMode } from '#contracts';
import { findLinks } from '../cards/find-links.ts';
import { Form, JavascriptField, LanguageField, TextField } from '../components/controls.tsx';
import { Heading } from '../components/layout.tsx';
import { Busy, ErrorNotice, KeyNotice } from '../components/notices.tsx';
import { createDraft, patch } from '../drafts.ts';
import { t } from '../i18n/index.ts';
import { requestedInspection } from '../route.ts';
import { LONG_TIMEOUT_MS, requestJson } from '../service/client.ts';
import type { Session } from '../service/session.ts';
import { useRequest } from '../service/use-request.ts';
import { Report } from './report.tsx';

export function InspectorView({ access }: Session) {
  const messages = t().inspector;
  return (
    <>
      <Heading title={messages.title} subtitle={messages.subtitle} />
      {access === 'none' ? <KeyNotice text={t().key.needed} /> : <Inspector />}
    </>
  );
}

function Inspector() {
  const form = useMemo(
    () =>
      createDraft<{ url: string; language: string; javascript: JavascriptMode }>('inspector', {
        url: '',
        language: '',
        javascript: 'auto',
      }),
    [],
  );
  const { result, error, isBusy, start } = useRequest<Inspection>();
  const inspect = () => {
    const { url, language, javascript } = form.peek();
    const body = { url: findLinks(url)[0] ?? url, language: language.trim() || t().tag, javascript };
    start((signal) => requestJson('/v1/inspections', { body, signal, timeoutMs: LONG_TIMEOUT_MS }));
  };
  useSignalEffect(() => {
    if (!requestedInspection.value) return;
    const { url = '', language = '', javascript = 'auto' } = requestedInspection.value;
    requestedInspection.value = null;
    form.value = { url, language, javascript };
    inspect();
  });

  const messages = t().inspector;
  return (
    <>
      <Form class="panel controls" onSubmit={inspect}>
        <TextField
          class="wide"
          required
          label={messages.url}
          placeholder="https://"
          value={form.value.url}
          onChange={(url) => patch(form, { url })}
        />
        <LanguageField value={form.value.language} onChange={(language) => patch(form, { language })} />
        <JavascriptField value={form.value.javascript} onChange={(javascript) => patch(form, { javascript })} />
        <div class="row submit">
          <button class="primary">{messages.submit}</button>
        </div>
      </Form>
      {isBusy && <Busy>{messages.busy}</Busy>}
      <ErrorNotice error={error} onRetry={inspect} />
      {!isBusy && !error && (result ? <Report inspection={result} /> : <p class="empty">{messages.empty}</p>)}
    </>
  );
}
