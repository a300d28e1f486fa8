import { selectSchedulingPolicy } from './scheduling-policy.ts';

const DEFAULT_FILES = {
  '/proc/sys/kernel/sched_autogroup_enabled': '1\n',
  '/proc/self/ns/cgroup': 'cgroup:[4026531835]',
  '/proc/self/cgroup': '0::/system.slice/linkcard.service\n',
  '/sys/fs/cgroup/cgroup.subtree_control': 'cpuset memory pids\n',
};

test.each([
  ['idle', {}],
  ['idle', { '/proc/self/cgroup': '3:cpuset:/job\n2:cpu,cpuacct:/\n0::/\n' }],
  ['batch', { '/proc/self/cgroup': '3:cpuset:/\n2:cpu,cpuacct:/docker/1\n0::/\n' }],
  ['batch', { '/sys/fs/cgroup/cgroup.subtree_control': 'cpuset cpu memory\n' }],
  ['batch', { '/proc/self/ns/cgroup': 'cgroup:[4026532600]' }],
  ['batch', { '/proc/sys/kernel/sched_autogroup_enabled': '0\n' }],
])('selects %s with %j', (expected, overrides) => {
  const files: Record<string, string> = { ...DEFAULT_FILES, ...overrides };
  expect(selectSchedulingPolicy((path) => files[path])).toBe(expected);
});

test('selects batch without procfs', () => {
  const readMissingFile = () => {
    throw new Error('ENOENT');
  };
  expect(selectSchedulingPolicy(readMissingFile)).toBe('batch');
});
