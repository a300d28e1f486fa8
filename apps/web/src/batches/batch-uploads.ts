import { Transform } from 'node:stream';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { MAX_BATCH_URLS } from '#contracts';
import { onResponseClosed } from '../http/on-response-closed.ts';
import { ProblemException } from '../http/problem.exception.ts';

const MAX_BODY_BYTES = 8 * 1024 * 1024;
/** The total for all batches that are being uploaded or stored. */
const BUDGET_BYTES = 4 * MAX_BODY_BYTES;
/** 8 MiB can hold millions of JSON values, and parsing and validating them would block the event loop for seconds. */
const MAX_VALUES = { shallow: 2 * MAX_BATCH_URLS, nested: 200_000 };
/** The depth of the list's elements. Deeper values belong to an item or to `data`. */
const LIST_DEPTH = 2;
const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE, END_BRACKET, END_BRACE] = Buffer.from('"\\,[{]}');

interface Budget {
  heldBytes: number;
}

/** Raises the body limit of /v1/batches, and bounds the memory and parse time of its bodies. */
export function limitBatchUploads(server: FastifyInstance): void {
  // Separate budgets, so that visitors of a public service cannot starve key holders.
  const budgets = { anonymous: { heldBytes: 0 }, clients: { heldBytes: 0 } };
  server.addHook('onRoute', (route) => {
    if (route.url !== '/v1/batches') return;
    route.bodyLimit = MAX_BODY_BYTES;
    route.preParsing = (request, reply, body, done) =>
      done(
        null,
        body.pipe(createMeteredStream(request.requestContext.isAnonymous ? budgets.anonymous : budgets.clients, reply)),
      );
  });
}

/** Charges `budget` for received bytes only, so a stalled upload reserves nothing more. */
function createMeteredStream(budget: Budget, reply: FastifyReply): Transform {
  const countValues = createValueCounter();
  let bytes = 0;
  let problem: ProblemException | undefined;
  const stream = new Transform({
    transform(chunk: Buffer, _, done) {
      // Discard the rest of the body, so that the caller receives the error response.
      if ((problem ??= findProblem(countValues(chunk)))) return done();
      if (budget.heldBytes + chunk.length > BUDGET_BYTES) {
        return done(new ProblemException('overloaded', 'Too many batches are arriving at once.', 2));
      }
      bytes += chunk.length;
      budget.heldBytes += chunk.length;
      done(null, chunk);
    },
    flush(done) {
      done(problem);
    },
  });
  onResponseClosed(reply, () => {
    // Drain a rejected body, so that its connection can be reused.
    reply.request.raw.unpipe(stream).resume();
    budget.heldBytes -= bytes;
  });
  // Fastify stops listening for errors once it has rejected the body.
  return stream.on('error', () => {});
}

function findProblem({ shallow, nested }: typeof MAX_VALUES): ProblemException | undefined {
  if (shallow > MAX_VALUES.shallow)
    return new ProblemException('invalid_request', `urls, items: a batch takes ${MAX_BATCH_URLS} at most`);
  if (nested <= MAX_VALUES.nested) return undefined;
  return new ProblemException(
    'body_too_large',
    `A batch's items may contain ${MAX_VALUES.nested} JSON values in total.`,
  );
}

/** Counts JSON values across chunks, by the delimiters that precede them outside strings. Returns the totals. */
function createValueCounter(): (chunk: Buffer) => typeof MAX_VALUES {
  const counts = { shallow: 0, nested: 0 };
  let depth = 0;
  let inString = false;
  let escaped = false;
  return (chunk) => {
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index];
      if (escaped) escaped = false;
      else if (byte === QUOTE) inString = !inString;
      else if (inString) escaped = byte === BACKSLASH;
      else if (byte === END_BRACKET || byte === END_BRACE) depth--;
      else if (byte === COMMA || byte === BRACKET || byte === BRACE) {
        if (byte !== COMMA) depth++;
        counts[depth > LIST_DEPTH ? 'nested' : 'shallow']++;
      }
    }
    return counts;
  };
}
