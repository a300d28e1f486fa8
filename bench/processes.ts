import { readdirSync, readFileSync } from 'node:fs';

/** Linux counts CPU time in hundredths of a second. */
const TICK_MS = 10;

/** Returns an empty string if the process has exited. */
function readProc(pid: number | string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return '';
  }
}

/** The fields of `stat` from the third on, which is the state. */
const readStat = (pid: number | string) =>
  readProc(pid, 'stat')
    .replace(/^.*\) /s, '')
    .split(' ')
    .map(Number);

/** Returns `roots` and all their descendants. */
export function getProcessTree(roots: number[]): number[] {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  const children = Map.groupBy(pids.map(Number), (pid) => readStat(pid)[1]);
  const tree = new Set(roots);
  for (const pid of tree) for (const child of children.get(pid) ?? []) tree.add(child);
  return [...tree];
}

/** User and system time of all threads and of exited children. */
export function getCpuMs(roots: number[]): number {
  const ticks = getProcessTree(roots).flatMap((pid) => readStat(pid).slice(11, 15));
  return ticks.reduce((total, count) => total + count, 0) * TICK_MS;
}

/** Resident memory, in MB of a million bytes. */
export function getResidentMb(pids: number[]): number {
  const getResidentKib = (pid: number) => Number(/VmRSS:\s*(\d+)/.exec(readProc(pid, 'status'))?.[1] ?? 0);
  return (pids.reduce((total, pid) => total + getResidentKib(pid), 0) * 1024) / 1e6;
}
