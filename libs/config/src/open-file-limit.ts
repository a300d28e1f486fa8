import { existsSync, readFileSync } from 'node:fs';

const LIMITS_FILE = '/proc/self/limits';
/** The default limit on open files on macOS, which has no /proc. */
const ASSUMED_FILE_LIMIT = 10_240;

export function readOpenFileLimit(): number {
  const limits = existsSync(LIMITS_FILE) ? readFileSync(LIMITS_FILE, 'latin1') : '';
  return Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? ASSUMED_FILE_LIMIT);
}
