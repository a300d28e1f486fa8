import type { FastifyInstance, FastifyReply } from 'fastify';
import { metrics } from '#telemetry';

declare module 'fastify' {
  interface FastifyRequest {
    /** Zero if the request's duration is not recorded. */
    handlerStartedAt: number;
  }
}

/** Leaves a request out of the duration histogram, because it waits for the workers and not for web. */
export function markLongPoll({ request }: FastifyReply): void {
  request.handlerStartedAt = 0;
}

/** Times the handler only, so that a slow client's upload or download does not count. */
export function registerRequestMetrics(server: FastifyInstance): void {
  server.decorateRequest('handlerStartedAt', 0);
  server.addHook('preHandler', (request, _, done) => {
    if (!request.routeOptions.config.declaration?.isLongPoll) request.handlerStartedAt = performance.now();
    done();
  });
  server.addHook('onSend', ({ handlerStartedAt, routeOptions }, reply, payload, done) => {
    if (routeOptions.config.declaration?.access !== 'probe') {
      metrics.requests.add(1, { status: reply.statusCode });
      if (handlerStartedAt) metrics.requestDuration.record((performance.now() - handlerStartedAt) / 1000, {});
    }
    done(null, payload);
  });
}
