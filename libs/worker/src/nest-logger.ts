import type { LoggerService } from '@nestjs/common';
import { log } from '#telemetry';

const writeAt =
  (level: 'debug' | 'warn' | 'error') =>
  (message: unknown, ...rest: unknown[]) => {
    const context = rest.at(-1);
    if (message instanceof Error) log[level]({ err: message, context }, message.message);
    else log[level]({ context }, String(message));
  };

/** Nest's `logger` option. Its lists of modules and routes show only at the debug level. */
export const nestLogger: LoggerService = {
  log: writeAt('debug'),
  warn: writeAt('warn'),
  error: writeAt('error'),
  fatal: writeAt('error'),
};
