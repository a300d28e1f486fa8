import { useSignal } from '@preact/signals';
import { useEffect, useRef } from 'preact/hooks';
import type { SavedTemplate, Template, TemplatePreview } from '#contracts';
import { Form, TextField } from '../components/controls.tsx';
import { Dialog } from '../components/dialog.tsx';
import { Base64Image } from '../components/images.tsx';
import { ErrorNotice, ErrorText } from '../components/notices.tsx';
import { t } from '../i18n/index.ts';
import { LONG_TIMEOUT_MS, requestJson } from '../service/client.ts';
import { useRequest, useResource } from '../service/use-request.ts';
import { sleep } from '../time.ts';
import { Assets } from './assets.tsx';
import { CodeEditor } from './code-editor.tsx';
import { findErrorLine, parseSampleData } from './error-lines.ts';
import { createSampleData, STARTER_HTML } from './samples.ts';
import { SignedLink } from './signed-link.tsx';

const TYPING_DELAY_MS = 350;
const STARTER = { name: '', html: STARTER_HTML, width: 1200, height: 630 };
const STORED_FIELDS = ['name', 'html', 'width', 'height'] as const;

/** The fields that the user has typed in. The others show the stored template. */
export type Edits = Partial<Record<(typeof STORED_FIELDS)[number] | 'data' | 'url', string>>;

interface EditorProps {
  /** Null for a new one. */
  template: Template | null;
  usedNames: string[];
  edits: Edits;
  onEdit: (edits: Edits) => void;
  onSaved: (name: string, remainingEdits: Edits) => void;
  onDeleted: () => void;
}

export function Editor({ template, usedNames, edits, onEdit, onSaved, onDeleted }: EditorProps) {
  const saved = useSignal(template);
  useEffect(() => void (saved.value = template), [template]);
  const base = saved.value ?? STARTER;
  const values = {
    name: base.name,
    html: base.html,
    width: String(base.width),
    height: String(base.height),
    data: createSampleData(base.html, t().tag),
    url: '',
    ...edits,
  };
  const latestEdits = useRef(edits);
  latestEdits.current = edits;
  const bind = (field: keyof Edits) => ({
    value: values[field],
    onChange: (value: string) => onEdit({ ...edits, [field]: value }),
  });
  const isChanged = STORED_FIELDS.some((field) => values[field] !== String(base[field]));
  const source = { html: values.html, width: Number(values.width), height: Number(values.height) };
  const { data, errorLine: dataErrorLine } = parseSampleData(values.data);
  const input = { data, url: values.url.trim() || undefined, language: t().tag };

  const assetRevision = useSignal(0);
  const preview = useResource<TemplatePreview | undefined>(
    async (signal): Promise<TemplatePreview | undefined> => {
      await sleep(TYPING_DELAY_MS);
      if (!data) return preview.result;
      return requestJson('/v1/template-previews', {
        body: { ...source, ...input },
        signal,
        timeoutMs: LONG_TIMEOUT_MS,
      });
    },
    [JSON.stringify([source, input]), assetRevision.value],
  );

  const name = values.name.trim();
  const dialog = useSignal<'replace' | 'discard' | 'delete' | null>(null);
  const saving = useRequest();
  const save = async () => {
    const stored = await requestJson<SavedTemplate>(`/v1/templates/${encodeURIComponent(name)}`, {
      method: 'PUT',
      body: source,
    });
    saved.value = stored;
    // What was typed during the request is still unsaved.
    const isUnsaved = ([field, value]: [string, string]) => field === 'url' || value !== values[field as keyof Edits];
    onSaved(name, { data: values.data, ...Object.fromEntries(Object.entries(latestEdits.current).filter(isUnsaved)) });
  };
  const submit = () =>
    name !== base.name && usedNames.includes(name) ? (dialog.value = 'replace') : saving.start(save);

  const messages = t().templates;
  const sourceError = preview.error?.code === 'template_error' ? preview.error : undefined;
  const size = { type: 'number', class: 'narrow', required: true, min: '16', max: '2400' } as const;
  const dialogs = {
    replace: {
      title: messages.replaceTitle(name),
      confirmLabel: messages.replace,
      onConfirm: save,
      children: <p>{messages.replaceWarning}</p>,
    },
    discard: {
      title: messages.discard,
      confirmLabel: messages.discard,
      onConfirm: () => Promise.resolve(onEdit({ data: values.data, url: values.url })),
      children: <p>{messages.discardWarning}</p>,
    },
    delete: {
      title: messages.deleteTitle(base.name),
      confirmLabel: t().delete,
      onConfirm: () => requestJson(`/v1/templates/${base.name}`, { method: 'DELETE' }).then(onDeleted),
      children: <p>{messages.deleteWarning}</p>,
    },
  };

  return (
    <div class="columns editor">
      <Form class="panel stack" onSubmit={submit}>
        <div class="controls">
          <TextField class="wide" required label={messages.name} placeholder="my-template" {...bind('name')} />
          <TextField {...size} label={t().options.width} {...bind('width')} />
          <TextField {...size} label={t().options.height} {...bind('height')} />
        </div>
        <CodeEditor
          label={messages.source}
          rows={19}
          error={sourceError && <ErrorText error={sourceError} />}
          errorLine={sourceError && findErrorLine(values.html, sourceError)}
          {...bind('html')}
        />
        <CodeEditor
          label={messages.data}
          rows={6}
          error={!data && messages.invalidData(dataErrorLine)}
          errorLine={dataErrorLine}
          {...bind('data')}
        />
        <TextField label={messages.url} hint={messages.urlHint} placeholder="https://" {...bind('url')} />
        <ErrorNotice error={saving.error} />
        <div class="row">
          <button class="primary" aria-busy={saving.isBusy}>
            {messages.save}
          </button>
          {isChanged && (
            <button type="button" onClick={() => (dialog.value = 'discard')}>
              {messages.discard}
            </button>
          )}
          {saved.value?.builtIn === false && (
            <button type="button" onClick={() => (dialog.value = 'delete')}>
              {t().delete}
            </button>
          )}
          <small role="status">{isChanged ? messages.unsaved : saved.value?.builtIn === false && messages.saved}</small>
        </div>
      </Form>
      <div class="stack output">
        <Preview
          {...preview}
          error={sourceError ? undefined : preview.error}
          isOutdated={!data || preview.error !== undefined}
        />
        <SignedLink request={saved.value && !isChanged && data ? { template: name, ...input } : null} />
        <Assets onChange={() => assetRevision.value++} />
      </div>
      {dialog.value && <Dialog isDestructive {...dialogs[dialog.value]} onClose={() => (dialog.value = null)} />}
    </div>
  );
}

type PreviewProps = ReturnType<typeof useResource<TemplatePreview | undefined>> & { isOutdated: boolean };

function Preview({ result, error, isBusy, isOutdated, reload }: PreviewProps) {
  const messages = t().templates;
  return (
    <section class="panel stack preview" aria-busy={isBusy} data-outdated={isOutdated}>
      <div class="row between">
        <h2>{messages.preview}</h2>
        <small>{isBusy ? messages.rendering : isOutdated && result && messages.outdated}</small>
      </div>
      {result && <Base64Image image={result.image} alt={messages.preview} />}
      <ErrorNotice error={error} onRetry={reload} />
      {!isOutdated && result?.imageError && (
        <div class="notice warn">
          <div>
            {t().cards.stateNotes.imageFailed} <ErrorText error={result.imageError} />
          </div>
        </div>
      )}
      {!isOutdated && result?.warnings.map((warning) => <p class="notice warn">{t().describeWarning(warning)}</p>)}
    </section>
  );
}
