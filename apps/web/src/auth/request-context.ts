import { createParamDecorator } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { ProblemException } from '../http/problem.exception.ts';

export interface RequestContext {
  /** The name of the caller's key, or `anonymous`. */
  client: string;
  /** A visitor of a public service. All visitors share the client `anonymous`. */
  isAnonymous: boolean;
  isAdmin: boolean;
  traceparent: string | undefined;
  /** For rate-limit headers, the caller's address, and ending a wait when the caller disconnects. */
  reply: FastifyReply;
}

declare module 'fastify' {
  interface FastifyRequest {
    /** Set by the auth guard, unless the route's access is `probe` or `open`. */
    requestContext: RequestContext;
  }
}

/** Injects the `RequestContext`. */
export const Context = createParamDecorator((_, host) => host.getArgByIndex<FastifyRequest>(0).requestContext);

export function assertNotAnonymous({ isAnonymous }: RequestContext): void {
  if (isAnonymous) throw new ProblemException('forbidden', 'On a public service this request needs an API key.');
}
