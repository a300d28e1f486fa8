import { type Signal, useSignal } from '@preact/signals';
import { useEffect } from 'preact/hooks';
import { Field, FileButton, Form, SelectField, TextField } from '../components/controls.tsx';
import { CopyButton } from '../components/copy-button.tsx';
import { Busy, ErrorNotice } from '../components/notices.tsx';
import { patch } from '../drafts.ts';
import { t } from '../i18n/index.ts';
import { currentView } from '../route.ts';
import { LONG_TIMEOUT_MS, sendRequest } from '../service/client.ts';
import { buildCurlCommand, KEY_VARIABLE } from '../service/curl.ts';
import { keys } from '../service/keys.ts';
import { useRequest } from '../service/use-request.ts';
import {
  buildBody,
  buildPath,
  createResource,
  hasJsonBody,
  type Input,
  type Operation,
  type Parameter,
} from './operations.ts';
import { readResponse, type ResponseData, ResponseView } from './response-view.tsx';

interface OperationForm {
  operation: Operation;
  input: Signal<Input>;
}
/** By operation id. */
export type OperationForms = Map<string, OperationForm>;
type PanelProps = OperationForm & { forms: OperationForms };

/** The form is mounted only while it is open, so closing it ends its request. `input` outlives it. */
export function OperationPanel(props: PanelProps) {
  const { method, path, operationId, summary } = props.operation;
  const isOpen = useSignal(false);
  return (
    <details onToggle={(event) => (isOpen.value = event.currentTarget.open)}>
      <summary>
        <b class={`method ${method.toLowerCase()}`}>{method}</b> <code>{path}</code>{' '}
        <span class="quiet">{t().api.describeOperation(operationId, summary)}</span>
      </summary>
      {isOpen.value && <RequestForm {...props} />}
    </details>
  );
}

const getResponseTypes = ({ responses }: Operation) => Object.keys(responses[200]?.content ?? {}).join();

function RequestForm({ operation, input, forms }: PanelProps) {
  const { method, parameters, requestBody } = operation;
  const file = useSignal<File | undefined>(undefined);
  const response = useSignal<ResponseData | null>(null);
  const { isBusy, error, start, cancel } = useRequest();
  const isStream = getResponseTypes(operation) === 'text/event-stream';
  const isHidden = currentView.value !== 'api';
  useEffect(() => void (isStream && isHidden && cancel()), [isHidden]);

  const setValue = (name: string, value: string) => patch(input, { values: { ...input.value.values, [name]: value } });
  const findSource = ({ name, example, 'x-source': source }: Parameter) =>
    source && input.value.values[name] === example ? { ...source, ...forms.get(source.operationId)! } : undefined;

  const send = async (signal: AbortSignal) => {
    response.value = null;
    for (const parameter of parameters) {
      const source = findSource(parameter);
      const value = source && (await createResource(source.operation, source.input.value, source.pointer, signal));
      if (value) setValue(parameter.name, value);
    }
    const path = buildPath(operation, input.value).replace(
      KEY_VARIABLE,
      encodeURIComponent(keys.value.client ?? 'none'),
    );
    const body = file.value ?? buildBody(operation, input.value);
    const options = { method, body, signal, timeoutMs: isStream ? null : LONG_TIMEOUT_MS };
    await readResponse(await sendRequest(path, options), signal, (data) => (response.value = data));
  };

  const messages = t().api;
  const renderParameter = (parameter: Parameter) => {
    const { name, schema, required } = parameter;
    const source = findSource(parameter)?.operation;
    const hint = source
      ? messages.fromOperation(`${source.method} ${source.path}`)
      : messages.describeParameter(name, schema.description);
    const props = {
      key: name,
      label: name,
      hint,
      value: input.value.values[name]!,
      onChange: (value: string) => setValue(name, value),
    };
    if (!schema.enum) return <TextField {...props} required={required} placeholder={String(schema.default ?? '')} />;
    return (
      <SelectField
        {...props}
        options={Object.fromEntries(['', ...schema.enum].map((value) => [value, String(value)]))}
      />
    );
  };
  const { main = [], optional } = Object.groupBy(parameters, ({ required, example }) =>
    required || example ? 'main' : 'optional',
  );
  const { body } = input.value;
  const command = buildCurlCommand({
    method,
    path: buildPath(operation, input.value),
    ...(hasJsonBody(operation) ? { body } : file.value ? { body: file.value } : { rawBody: body }),
    outputFile: getResponseTypes(operation).includes('*') ? 'response.out' : undefined,
  });

  return (
    <div class="columns even">
      <Form class="stack" onSubmit={() => start(send)}>
        {main.map(renderParameter)}
        {requestBody && !file.value && (
          <Field label={messages.body}>
            {(attributes) => (
              <textarea
                {...attributes}
                rows={6}
                spellcheck={false}
                value={body}
                onInput={(event) => patch(input, { body: event.currentTarget.value })}
              />
            )}
          </Field>
        )}
        {requestBody && !hasJsonBody(operation) && (
          <div class="row">
            <FileButton label={messages.chooseFile} onSelect={(selected) => (file.value = selected)} />
            <small>{file.value?.name}</small>
          </div>
        )}
        {optional && (
          <details>
            <summary>{messages.optionalParameters}</summary>
            <div class="stack">{optional.map(renderParameter)}</div>
          </details>
        )}
        <pre class="wrapped" tabIndex={0}>
          {command}
        </pre>
        <div class="row">
          <button class="primary">{messages.send}</button>
          <CopyButton text={t().copyAs('curl')} getContent={() => command} />
          {isBusy && (
            <button type="button" onClick={cancel}>
              {messages.stop}
            </button>
          )}
        </div>
      </Form>
      <div class="stack">
        {isBusy && <Busy>{response.value ? messages.streaming : messages.sending}</Busy>}
        <ErrorNotice error={error} />
        {response.value && <ResponseView {...response.value} />}
        <PossibleResponses {...operation} />
      </div>
    </div>
  );
}

function PossibleResponses({ operationId, responses }: Operation) {
  const messages = t().api;
  return (
    <div class="stack tight">
      <h2>{messages.responses}</h2>
      <dl class="pairs">
        {Object.entries(responses).map(([status, { description, headers = {} }]) => (
          <>
            <dt>{status === 'default' ? messages.otherStatus : status}</dt>
            <dd>
              {messages.describeResponse(operationId, status, description).replaceAll('`', '')}{' '}
              {Object.keys(headers).map((name) => (
                <code>{name}</code>
              ))}
            </dd>
          </>
        ))}
      </dl>
    </div>
  );
}
