#!/usr/bin/env node
import module from 'node:module';

const LONG_RUNNING = ['serve', 'web', 'fetcher', 'renderer', 'batch'];
// V8 and glibc read these only at process start.
const NODE_FLAGS = [
  // With the allocator's setting, these save some 150 MB and cost no speed.
  '--max-semi-space-size=8',
  '--heap-growing-percent=100',
  // Marking thousands of pending fetches is slow, so two threads do it instead of the event loop.
  '--no-incremental-marking-task',
  '--concurrent-marking-max-worker-num=2',
  // On busy cores, a scavenge would wait for helper threads that are not running.
  '--no-parallel-scavenge',
  // For `releaseStartUpMemory`.
  '--expose-gc',
];
// Otherwise image buffers start a full collection for every few cards. In `serve` it would cost 75 MB and gain little.
if (['web', 'renderer'].includes(process.argv[2])) NODE_FLAGS.push('--external-memory-accounted-in-global-limit');
const ALLOCATOR = { MALLOC_ARENA_MAX: '2' };

if (parseInt(process.versions.node) < 24) {
  console.error(`linkcard needs Node 24 or later, and this is ${process.version}.`);
  process.exit(1);
}
if (LONG_RUNNING.includes(process.argv[2]) && !process.execArgv.includes(NODE_FLAGS[0]) && canRestart()) {
  const args = [process.execPath, ...NODE_FLAGS, ...process.execArgv, ...process.argv.slice(1)];
  process.execve(process.execPath, args, { ...ALLOCATOR, ...process.env });
}
const { directory } = module.enableCompileCache();
// Threads and child processes find the cache through this variable.
if (directory) process.env.NODE_COMPILE_CACHE ??= directory;
import('../dist/cli.js');

/** Another V8 version may reject the flags, and execve would close the IPC channel to a process manager. */
function canRestart() {
  return process.versions.node.startsWith('24.') && process.platform !== 'win32' && !process.send;
}
