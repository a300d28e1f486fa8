import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyInstance, FastifyReply } from 'fastify';
import type { WebSettings } from '../settings.ts';
import { limitConnections } from './connection-limit.ts';
import { toProblem, sendProblem } from './problem.filter.ts';
import { ProblemException } from './problem.exception.ts';
import { registerValidation } from './validation.ts';

const MAX_BODY_BYTES = 64 * 1024;

export function createAdapter({ auth, maxConnections }: WebSettings): FastifyAdapter {
  const adapter = new FastifyAdapter({
    bodyLimit: MAX_BODY_BYTES,
    http: {
      // Fits the longest URL, percent-encoded inside a query.
      maxHeaderSize: 64 * 1024,
      headersTimeout: 10_000,
      connectionsCheckingInterval: 2000,
    },
    // An API key can be a path parameter.
    routerOptions: { maxParamLength: 1024 },
    requestTimeout: 30_000,
    trustProxy: auth.trustedProxies.length > 0 && auth.trustedProxies,
    // While draining, a request on an open connection is still served.
    return503OnClosing: false,
    forceCloseConnections: 'idle',
    skipMiddie: true,
    frameworkErrors: (error: Error, _: unknown, reply: FastifyReply) => sendProblem(reply, toProblem(error)),
  });
  const server = adapter.getInstance<FastifyInstance>();
  server.removeContentTypeParser('text/plain');
  limitConnections(server, maxConnections);
  registerBodyOptions(server);
  registerValidation(server);
  return adapter;
}

/** Applies each route's `maxBodyBytes` and `hasBinaryBody`. Fastify's parsers are global, and chosen by Content-Type. */
function registerBodyOptions(server: FastifyInstance): void {
  const binaryType = 'application/octet-stream';
  server.addContentTypeParser(binaryType, { parseAs: 'buffer' }, (request, body, done) => {
    if (request.routeOptions.config.declaration?.hasBinaryBody) return done(null, body);
    done(new ProblemException('unsupported_media_type', 'Send the body as application/json.'));
  });
  server.addHook('onRoute', (route) => {
    const { maxBodyBytes, hasBinaryBody } = route.config?.declaration ?? {};
    if (maxBodyBytes) route.bodyLimit = maxBodyBytes;
    if (!hasBinaryBody) return;
    route.preParsing = (request, _reply, body, done) => {
      request.raw.headers['content-type'] = binaryType;
      done(null, body);
    };
  });
}
