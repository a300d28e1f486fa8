import { signal } from '@preact/signals';
import { useMemo } from 'preact/hooks';
import { Heading } from '../components/layout.tsx';
import { Busy, ErrorNotice } from '../components/notices.tsx';
import { t } from '../i18n/index.ts';
import { requestJson } from '../service/client.ts';
import { buildUrl } from '../service/connection.ts';
import { useResource } from '../service/use-request.ts';
import { type OperationForms, OperationPanel } from './operation-panel.tsx';
import { getExampleInput, listOperations, type OpenApiDocument } from './operations.ts';

const DOCUMENT_PATH = '/v1/openapi.json';

/** A form for each operation of the OpenAPI document. */
export function ApiView() {
  const { result, error, isBusy, reload } = useResource((signal) =>
    requestJson<OpenApiDocument>(DOCUMENT_PATH, { signal }),
  );
  const forms: OperationForms = useMemo(() => {
    // The calls for cards come first, and otherwise the document's order is kept.
    const operations = (result ? listOperations(result) : []).toSorted(
      (a, b) => Number(b.path.startsWith('/v1/cards')) - Number(a.path.startsWith('/v1/cards')),
    );
    return new Map(
      operations.map((operation) => [operation.operationId, { operation, input: signal(getExampleInput(operation)) }]),
    );
  }, [result]);

  const messages = t().api;
  return (
    <>
      <Heading title={messages.title} subtitle={messages.subtitle}>
        <a href={buildUrl(DOCUMENT_PATH)}>{messages.document}</a>
      </Heading>
      {isBusy && <Busy />}
      <ErrorNotice error={error} onRetry={reload} />
      {result && (
        <div class="panel operations">
          {[...forms].map(([id, form]) => (
            <OperationPanel key={id} {...form} forms={forms} />
          ))}
        </div>
      )}
    </>
  );
}
