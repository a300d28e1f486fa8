import { getSystemErrorMessage } from 'node:util';
import { CommanderError } from 'commander';
import { warn } from './terminal.ts';

export const EXIT_FAILED = 1;
const EXIT_USAGE = 2;

/** An argument or the input is invalid. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** The command failed for an expected reason, which the message states. */
export class CommandError extends Error {
  override readonly name = 'CommandError';
}

// Matched by name, so that this module need not import the libraries that define them.
const USAGE_ERRORS = ['UsageError', 'SettingError', 'InvalidUrlError', 'OptionError'];
const CODED_ERRORS = ['CardError', 'ApiError'];
const PROGRAMMING_ERRORS = [TypeError, RangeError, ReferenceError, SyntaxError];

/** Prints one line, or a stack trace for a programming error, and returns the exit code. */
export function reportError(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_USAGE;
  const failure: NodeJS.ErrnoException = error instanceof Error ? error : new Error(String(error));
  if (PROGRAMMING_ERRORS.some((kind) => failure instanceof kind)) console.error(failure);
  else warn(`linkcard: ${formatError(failure)}`);
  return USAGE_ERRORS.includes(failure.name) ? EXIT_USAGE : EXIT_FAILED;
}

function formatError({ name, message, code, errno, path }: NodeJS.ErrnoException): string {
  if (CODED_ERRORS.includes(name)) return `${code}: ${message}`;
  return path && errno ? `${path}: ${getSystemErrorMessage(errno)}` : message || (code ?? name);
}
