import type { RouteOptions } from 'fastify';
import { z } from 'zod';
import { version } from '#config';
import { problemSchema } from '#contracts';
import type { Access, RouteDeclaration } from '../http/route.ts';
import { findBodyExample, findParameterExample } from './examples.ts';
import { describeErrors, describeHeaders } from './responses.ts';

const USER_HEADER = {
  name: 'Linkcard-User',
  in: 'header',
  required: false,
  schema: { type: 'string', description: 'Your end user, for the per-user rate limit.' },
};

/** Overrides of the document's default, which is an optional bearer key. */
const SECURITY: Partial<Record<Access, object[]>> = {
  open: [],
  preview: [{ apiKey: [] }, { headerKey: [] }, { queryKey: [] }, {}],
  admin: [{ adminKey: [] }, {}],
};

function toInputSchema(schema: z.ZodType) {
  const json = z.toJSONSchema(schema, {
    io: 'input',
    // zod omits the default of a field that has a preprocess step.
    override: ({ zodSchema, jsonSchema }) => {
      if (zodSchema instanceof z.ZodDefault) jsonSchema.default ??= zodSchema.def.defaultValue;
    },
  });
  return { ...json, $schema: undefined };
}

function toOutputSchema(schema: z.ZodType) {
  const json = z.toJSONSchema(schema, {
    override: ({ jsonSchema }) => {
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    },
  });
  return { ...json, $schema: undefined };
}

function buildParameters(url: string, { access, query, operation }: RouteDeclaration) {
  const { properties = {}, required = [] } = typeof query === 'object' ? toInputSchema(query) : {};
  return [
    ...[...url.matchAll(/:(\w+)/g)].map(([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
      ...findParameterExample(operation!.id, name!, true),
    })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: 'query',
      required: required.includes(name),
      schema,
      ...findParameterExample(operation!.id, name, required.includes(name)),
    })),
    ...(['preview', 'signed', 'client'].includes(access) ? [USER_HEADER] : []),
  ];
}

function buildRequestBody({ body, hasBinaryBody, operation }: RouteDeclaration) {
  const example = findBodyExample(operation!.id);
  if (hasBinaryBody) return { required: true, content: { '*/*': { example } } };
  return body && { required: true, content: { 'application/json': { schema: toInputSchema(body), example } } };
}

function buildResponses(url: string, declaration: RouteDeclaration) {
  const { id, responses } = declaration.operation!;
  const toContent = (type: z.ZodType | string) =>
    typeof type === 'string' ? { [type]: {} } : { 'application/json': { schema: toOutputSchema(type) } };
  const successes = Object.entries(responses).map(([status, [description, type]]) => ({
    status,
    description,
    content: type && toContent(type),
  }));
  const errors = declaration.formatError
    ? [{ status: 'default', description: "An error, in the protocol's own format." }]
    : [...describeErrors(url, declaration), { status: 'default', description: 'Another error.' }].map((error) => ({
        ...error,
        content: { 'application/problem+json': { schema: { $ref: '#/components/schemas/Problem' } } },
      }));
  return Object.fromEntries(
    [...successes, ...errors].map(({ status, ...response }) => [
      status,
      { ...response, headers: describeHeaders(id, status) },
    ]),
  );
}

export function buildOpenApiDocument(routes: RouteOptions[], publicUrl: string) {
  const paths: Record<string, Record<string, object>> = {};
  for (const { url, method, config: { declaration } = {} } of routes) {
    if (!declaration?.operation || method === 'HEAD') continue;
    const { access, operation } = declaration;
    (paths[url.replace(/:(\w+)/g, '{$1}')] ??= {})[String(method).toLowerCase()] = {
      operationId: operation.id,
      summary: operation.summary,
      security: SECURITY[access],
      parameters: buildParameters(url, declaration),
      requestBody: buildRequestBody(declaration),
      responses: buildResponses(url, declaration),
    };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'linkcard', version, description: 'Turns a URL into preview data and a finished card image.' },
    servers: [{ url: publicUrl || '/' }],
    security: [{ apiKey: [] }, {}],
    paths,
    components: {
      securitySchemes: {
        apiKey: { type: 'http', scheme: 'bearer' },
        adminKey: { type: 'http', scheme: 'bearer', description: 'A key from LINKCARD_ADMIN_KEYS.' },
        headerKey: { type: 'apiKey', in: 'header', name: 'x-api-key' },
        queryKey: { type: 'apiKey', in: 'query', name: 'api_key' },
      },
      schemas: { Problem: toOutputSchema(problemSchema) },
    },
  };
}
