import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { SettingError } from '#config';

const SQLITE_BUSY = 5;

/** Creates and locks the data directory. The operating system releases the lock when the process exits or is killed. */
export function lockDataDirectory(directory: string): { close(): void } {
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const lockFile = new DatabaseSync(join(directory, 'linkcard.lock'));
    lockFile.exec('pragma journal_mode = memory; begin exclusive');
    return lockFile;
  } catch (error) {
    throw toDataDirectoryError(error);
  }
}

export function toDataDirectoryError(error: unknown): SettingError {
  const { errcode, message } = error as Error & { errcode?: number };
  const problem = errcode === SQLITE_BUSY ? 'another linkcard is using this directory' : `cannot be used: ${message}`;
  return new SettingError('LINKCARD_DATA_DIR', problem);
}
