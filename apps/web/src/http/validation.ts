import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { ProblemException } from './problem.exception.ts';

const emptyQuerySchema = z.strictObject({});

/** Replaces each request's query and body with the output of its route's schemas. Unlike a pipe, it is synchronous. */
export function registerValidation(server: FastifyInstance): void {
  server.addHook('onRoute', (route) => {
    const { query = emptyQuerySchema, body } = route.config?.declaration ?? {};
    if (query === 'ignored' && !body) return;
    // Most reads have no query, so the defaults are parsed once.
    const defaultQuery = query === 'ignored' ? undefined : Object.freeze(query.safeParse({}).data);
    route.preValidation = (request, _reply, done) => {
      if (body) request.body = validate(request.body, body, 'body');
      if (defaultQuery && Object.keys(request.query as object).length === 0) request.query = defaultQuery;
      else if (query !== 'ignored') request.query = validate(request.query, query, 'query');
      done();
    };
  });
}

function validate(input: unknown, schema: z.ZodType, part: 'query' | 'body'): unknown {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const { code, path, message } = parsed.error.issues[0]!;
  const hint = part === 'query' && code === 'unrecognized_keys' ? '. Percent-encode a URL that contains & or #.' : '';
  throw new ProblemException('invalid_request', `${path.join('.') || part}: ${message.slice(0, 200)}${hint}`);
}
