import { RouteConfig } from '@nestjs/platform-fastify';
import type { z } from 'zod';
import type { ProblemException } from './problem.exception.ts';

/** Who may call a route. A route that declares no access is denied. */
export type Access =
  /** Anyone, under any `Host` header. */
  | 'probe'
  /** Anyone. */
  | 'open'
  /** As `client`, and also a preview key. The key may be in the URL. */
  | 'preview'
  /** As `client`, and also a signed link. */
  | 'signed'
  /** An API key, or a visitor of a public service. */
  | 'client'
  /** An API key. */
  | 'owner'
  /** An API key or an admin key. */
  | 'key'
  /** An admin key. */
  | 'admin';

/** By status: a description, then a JSON schema or a media type. */
export type Responses = Record<number, [string, (z.ZodType | string)?]>;

export interface RouteDeclaration {
  access: Access;
  /** Validates `@Query()`. Without a schema, any parameter is an error. `ignored` skips validation. */
  query?: z.ZodType | 'ignored';
  /** Validates `@Body()`. */
  body?: z.ZodType;
  /** `@Body()` is the raw bytes, whatever the Content-Type. */
  hasBinaryBody?: boolean;
  /** Every request waits for a worker, so none counts in the request duration that web is scaled by. */
  isLongPoll?: boolean;
  /** Replaces the default limit of 64 KiB. */
  maxBodyBytes?: number;
  /** Replaces problem JSON, for a route that implements another service's protocol. */
  formatError?: (problem: ProblemException) => { status?: number; body: object };
  /** Lists the route in the OpenAPI document. */
  operation?: { id: string; summary: string; responses: Responses };
}

declare module 'fastify' {
  interface FastifyContextConfig {
    declaration?: RouteDeclaration;
  }
}

/** Declares a route's access and schemas, for the auth guard, request validation and OpenAPI. */
export const Route = (declaration: RouteDeclaration) => RouteConfig({ declaration });
