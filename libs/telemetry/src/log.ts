import { trace } from '@opentelemetry/api';
import { destination, pino, stdTimeFunctions } from 'pino';
import { redactUrlsIn, redactUrlsInText } from './redact-url.ts';

/** Copies only known fields: libraries attach whole requests, with their headers, to errors. */
function describeError(error: unknown, depth = 0): object {
  if (!(error instanceof Error)) return { message: redactUrlsInText(String(error)) };
  return {
    type: error.name,
    code: 'code' in error ? error.code : undefined,
    message: redactUrlsInText(error.message),
    stack: error.stack && redactUrlsInText(error.stack),
    cause: error.cause && depth < 3 ? describeError(error.cause, depth + 1) : undefined,
  };
}

const standardError = destination({ fd: 2, sync: true });
const pendingLines: string[] = [];
const flushLines = () => pendingLines.length > 0 && standardError.write(pendingLines.splice(0).join(''));
process.on('exit', flushLines);

/** A commit of many failed cards logs a line for each, and they share one system call. */
function writeLine(line: string): void {
  if (pendingLines.push(line) === 1) queueMicrotask(flushLines);
}

/** JSON lines on standard error. Pass an error as `{ err }`. */
export const log = pino(
  {
    base: null,
    timestamp: stdTimeFunctions.isoTime,
    formatters: {
      level: (level) => ({ level }),
      // `metricsUrl` is the service's own address.
      log: ({ metricsUrl, ...fields }) => ({ ...redactUrlsIn(fields), metricsUrl }),
    },
    serializers: { err: describeError, msg: (message) => redactUrlsInText(String(message)) },
    mixin() {
      const ids = trace.getActiveSpan()?.spanContext();
      return ids ? { trace_id: ids.traceId, span_id: ids.spanId } : {};
    },
  },
  { write: writeLine },
);
