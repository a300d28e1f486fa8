import { readFileSync, readlinkSync } from 'node:fs';

/** Only here does `/proc/self/cgroup` show absolute paths. The inode number is a kernel constant. */
const INITIAL_CGROUP_NAMESPACE = 'cgroup:[4026531835]';

const readSystemFile = (path: string) =>
  path.startsWith('/proc/self/ns/') ? readlinkSync(path) : readFileSync(path, 'latin1');

/**
 * Under either policy, a background process's threads do not preempt each other at every message, which saves CPU. With
 * `idle`, Linux also wakes other threads on its cores. It would starve on a saturated machine, unless its autogroup has
 * a CPU share of its own.
 */
export function selectSchedulingPolicy(readFile = readSystemFile): 'idle' | 'batch' {
  try {
    return isAutogroupActive(readFile) ? 'idle' : 'batch';
  } catch {
    return 'batch';
  }
}

/** A shell command that sets the shell's own policy. Where chrt is missing, as on macOS, the default policy stays. */
export function createPolicyCommand(policy: 'idle' | 'batch'): string {
  return `chrt --${policy} -p 0 $$ 2>/dev/null`;
}

/** Autogroups apply only to processes in the root CPU cgroup. */
function isAutogroupActive(readFile: typeof readSystemFile): boolean {
  if (readFile('/proc/sys/kernel/sched_autogroup_enabled').trim() !== '1') return false;
  if (readFile('/proc/self/ns/cgroup') !== INITIAL_CGROUP_NAMESPACE) return false;
  const version1Path = /[:,]cpu(?:,[^:]*)?:(.*)/.exec(readFile('/proc/self/cgroup'))?.[1];
  return version1Path ? version1Path === '/' : !/\bcpu\b/.test(readFile('/sys/fs/cgroup/cgroup.subtree_control'));
}
