import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { log } from '#telemetry';
import { ProblemException } from './problem.exception.ts';

/** Connections past the limit that may wait for their 503. Further ones are closed without a response. */
const MAX_EXCESS_CONNECTIONS = 512;
const EXCESS_TIMEOUT_MS = 2000;
const LOG_INTERVAL_MS = 5000;

/** Rejects requests on connections past `maxConnections`. Probes are still served, so that no pod is restarted. */
export function limitConnections(fastify: FastifyInstance, maxConnections: number): void {
  const excessSockets = new WeakSet<Socket>();
  let admittedCount = 0;
  let excessCount = 0;
  let loggedAt = -Infinity;
  const release = () => admittedCount--;

  fastify.server.on('connection', (socket: Socket) => {
    if (admittedCount < maxConnections) {
      admittedCount++;
      socket.once('close', release);
      return;
    }
    if (excessCount >= MAX_EXCESS_CONNECTIONS) return void socket.destroy();
    excessCount++;
    excessSockets.add(socket);
    const timer = setTimeout(() => socket.destroy(), EXCESS_TIMEOUT_MS);
    socket.once('close', () => {
      excessCount--;
      clearTimeout(timer);
    });
    if (performance.now() - loggedAt < LOG_INTERVAL_MS) return;
    loggedAt = performance.now();
    log.warn({ maxConnections }, 'refusing connections past LINKCARD_MAX_CONNECTIONS');
  });

  fastify.addHook('onRequest', (request, reply, done) => {
    if (!excessSockets.has(request.raw.socket)) return done();
    reply.header('connection', 'close');
    if (request.routeOptions.config.declaration?.access === 'probe') return done();
    done(new ProblemException('overloaded', `The server has reached its limit of ${maxConnections} connections.`, 1));
  });
}
