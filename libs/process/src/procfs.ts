import { readdirSync, readFileSync } from 'node:fs';

/** Linux counts CPU time in hundredths of a second. */
const TICK_MS = 10;

/** Empty if the process has exited, no file descriptor is free, or the system has no procfs. */
function readProcFile(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'latin1');
  } catch {
    return '';
  }
}

/** A process's resident private and shared anonymous memory, or 0 if it cannot be read. */
export function readAnonymousBytes(pid: number | undefined): number {
  const fields = readProcFile(`${pid}/status`).matchAll(/^Rss(?:Anon|Shmem):\s*(\d+)/gm);
  return fields.reduce((sum, [, kibibytes]) => sum + 1024 * Number(kibibytes), 0);
}

/** The fields of `stat` from the third on, which is the state. */
function readStatFields(pid: number | undefined): string[] {
  return readProcFile(`${pid}/stat`)
    .replace(/^.*\) /s, '')
    .split(' ');
}

/** NaN if it cannot be read. */
export function readSessionId(pid: number): number {
  return Number(readStatFields(pid)[3]);
}

/** A process's user and system time, or NaN if it cannot be read. */
export function readCpuMs(pid: number | undefined): number {
  const fields = readStatFields(pid);
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

/** Empty if the process has exited, or the system has no procfs. */
export function listThreadIds(pid: number): number[] {
  try {
    return readdirSync(`/proc/${pid}/task`).map(Number);
  } catch {
    return [];
  }
}
