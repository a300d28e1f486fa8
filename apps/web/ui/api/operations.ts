import { LONG_TIMEOUT_MS, requestJson, toQuery } from '../service/client.ts';
import { KEY_VARIABLE } from '../service/curl.ts';

export interface Parameter {
  name: string;
  in: 'path' | 'query' | 'header';
  required: boolean;
  schema: { description?: string; default?: string | number | boolean; enum?: (string | number)[] };
  example?: string | number;
  'x-source'?: { operationId: string; pointer: string };
}

type Content = Record<string, { example?: object | string }>;

export interface Operation {
  method: string;
  path: string;
  operationId: string;
  summary: string;
  parameters: Parameter[];
  requestBody?: { content: Content };
  responses: Record<string, { description: string; content?: Content; headers?: Record<string, unknown> }>;
}

export interface OpenApiDocument {
  paths: Record<string, Record<string, Omit<Operation, 'method' | 'path'>>>;
}

/** What a form holds. */
export interface Input {
  values: Record<string, string>;
  body: string | undefined;
}

export function listOperations({ paths }: OpenApiDocument): Operation[] {
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      method: method.toUpperCase(),
      path,
      parameters: operation.parameters.filter((parameter) => parameter.in !== 'header'),
    })),
  );
}

export const hasJsonBody = ({ requestBody }: Operation) => requestBody?.content['application/json'] !== undefined;

export function getExampleInput({ parameters, requestBody }: Operation): Input {
  const body = Object.values(requestBody?.content ?? {})[0]?.example;
  return {
    values: Object.fromEntries(parameters.map(({ name, example }) => [name, String(example ?? '')])),
    body: typeof body === 'object' ? JSON.stringify(body, null, 2) : body,
  };
}

export function buildPath({ path, parameters }: Operation, { values }: Input): string {
  const encode = (value: string) => (value === KEY_VARIABLE ? value : encodeURIComponent(value));
  const query = parameters
    .filter((parameter) => parameter.in === 'query')
    .map(({ name }) => [name, values[name]] as const);
  return path.replace(/\{(\w+)\}/g, (_, name: string) => encode(values[name]!)) + toQuery(Object.fromEntries(query));
}

export function buildBody(operation: Operation, { body }: Input): string | Blob | undefined {
  return body === undefined || hasJsonBody(operation) ? body : new Blob([body]);
}

/** Sends `input` to `source`, and returns the identifier at `pointer` in the response: of a URL, its last segment. */
export async function createResource(source: Operation, input: Input, pointer: string, signal: AbortSignal) {
  const options = { method: source.method, body: buildBody(source, input), signal, timeoutMs: LONG_TIMEOUT_MS };
  const response = await requestJson<unknown>(buildPath(source, input), options);
  const value = pointer
    .split('/')
    .slice(1)
    .reduce((parent, name) => (parent as Record<string, unknown> | null)?.[name], response);
  return typeof value === 'string' ? value.split('/').at(-1) : undefined;
}
