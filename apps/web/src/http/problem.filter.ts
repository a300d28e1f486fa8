import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { InvalidUrlError } from '#contracts';
import { log } from '#telemetry';
import { DatabaseError } from '../database/database.ts';
import { ProblemException } from './problem.exception.ts';

const DATABASE_LOG_INTERVAL_MS = 5000;
let databaseErrorLoggedAt = -Infinity;

export function toProblem(error: unknown): ProblemException {
  if (error instanceof ProblemException) return error;
  if (error instanceof InvalidUrlError) return new ProblemException('invalid_url', error.message);
  if (error instanceof DatabaseError) return toDatabaseProblem(error);

  const status = error instanceof HttpException ? error.getStatus() : (error as { statusCode?: number }).statusCode;
  if (status === 404) return new ProblemException('not_found', 'No route matches this method and path.');
  if (status === 413) return new ProblemException('body_too_large', 'The body is too large.');
  if (status === 415)
    return new ProblemException('unsupported_media_type', 'Send JSON, as Content-Type: application/json.');
  if (status && status < 500) return new ProblemException('invalid_request', (error as Error).message);
  log.error({ err: error }, 'a request failed');
  return new ProblemException('internal_error', "Internal error. The service's log has the cause.");
}

function toDatabaseProblem(error: DatabaseError): ProblemException {
  if (performance.now() - databaseErrorLoggedAt > DATABASE_LOG_INTERVAL_MS) {
    databaseErrorLoggedAt = performance.now();
    log.error({ reason: error.message }, 'the store is failing requests');
  }
  return error.isDiskFull
    ? new ProblemException(
        'store_full',
        "The store's disk is full, or takes no writes. Stored cards can still be read.",
      )
    : new ProblemException('store_unavailable', 'The store cannot be reached, or cannot write.', 2);
}

export function sendProblem(reply: FastifyReply, problem: ProblemException): void {
  const formatted = reply.request.routeOptions.config?.declaration?.formatError?.(problem);
  if (problem.retryAfterSeconds) reply.header('retry-after', problem.retryAfterSeconds);
  if (problem.code === 'unauthorized') reply.header('www-authenticate', 'Bearer');
  reply.code(formatted?.status ?? problem.status).header('cache-control', 'no-store');
  reply
    .type(formatted ? 'application/json' : 'application/problem+json')
    .send(JSON.stringify(formatted?.body ?? problem));
}

@Catch()
export class ProblemFilter implements ExceptionFilter {
  catch(error: unknown, host: ArgumentsHost): void {
    // A message handler's error must reach the transport, which requeues the message.
    if (host.getType() !== 'http') throw error;
    sendProblem(host.switchToHttp().getResponse(), toProblem(error));
  }
}
