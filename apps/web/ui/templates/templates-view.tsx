import { useMemo } from 'preact/hooks';
import type { Template, TemplateList } from '#contracts';
import { SelectField } from '../components/controls.tsx';
import { Heading } from '../components/layout.tsx';
import { Busy, ErrorNotice, KeyNotice } from '../components/notices.tsx';
import { createDraft, patch } from '../drafts.ts';
import { t } from '../i18n/index.ts';
import { requestJson } from '../service/client.ts';
import type { Session } from '../service/session.ts';
import { useResource } from '../service/use-request.ts';
import { type Edits, Editor } from './editor.tsx';

/** The selection that stands for a template without a name yet. */
const NEW_TEMPLATE = '';

export function TemplatesView({ access }: Session) {
  const messages = t().templates;
  if (access === 'client') return <TemplateManager />;
  return (
    <>
      <Heading title={messages.title} subtitle={messages.subtitle} />
      <KeyNotice text={t().key.needed} />
    </>
  );
}

function TemplateManager() {
  // Each template keeps its own edits, so that selecting another loses nothing.
  const draft = useMemo(() => createDraft('templates', { selected: NEW_TEMPLATE, edits: [] as [string, Edits][] }), []);
  const { selected } = draft.value;
  const getEdits = (name: string) => new Map(draft.value.edits).get(name) ?? {};
  const setEdits = (name: string, edits: Edits) =>
    patch(draft, { edits: [...new Map(draft.peek().edits).set(name, edits)] });

  const list = useResource((signal) => requestJson<TemplateList>('/v1/templates', { signal }));
  const stored = useResource(
    async (signal) => (selected ? requestJson<Template>(`/v1/templates/${selected}`, { signal }) : null),
    [selected],
  );
  const onStored = (name: string, edits: Edits) => {
    setEdits(selected, {});
    setEdits(name, edits);
    patch(draft, { selected: name });
    list.reload();
    if (name === selected) stored.reload();
  };

  const messages = t().templates;
  const items = list.result?.items ?? [];
  const labels = items.map(({ name, builtIn }) => [name, builtIn ? messages.builtIn(name) : name] as const);
  const options = Object.fromEntries([[NEW_TEMPLATE, messages.new], ...labels]) as Record<string, string>;
  // Another caller may have deleted the template that was being edited.
  const isNew = selected === NEW_TEMPLATE || stored.error?.code === 'not_found';
  const template = isNew ? null : stored.result?.name === selected ? stored.result : undefined;
  return (
    <>
      <Heading title={messages.title} subtitle={messages.subtitle}>
        <SelectField
          label={messages.select}
          options={{ ...options, [selected]: options[selected] ?? selected }}
          value={selected}
          onChange={(name) => patch(draft, { selected: name })}
        />
      </Heading>
      <ErrorNotice error={list.error} onRetry={list.reload} />
      {!isNew && !list.error && <ErrorNotice error={stored.error} onRetry={stored.reload} />}
      {template === undefined ? (
        stored.isBusy && <Busy />
      ) : (
        <Editor
          key={selected}
          template={template}
          usedNames={items.map(({ name }) => name)}
          edits={getEdits(selected)}
          onEdit={(edits) => setEdits(selected, edits)}
          onSaved={onStored}
          onDeleted={() => onStored(NEW_TEMPLATE, getEdits(NEW_TEMPLATE))}
        />
      )}
    </>
  );
}
