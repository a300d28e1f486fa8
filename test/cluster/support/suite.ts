// Starts the site and runs the tests, on the cluster that run.ts has put in this process's environment.
import { join } from 'node:path';
import { projectRoot } from '../../../scripts/programs.js';
import { createNamespace } from './install.ts';
import { kubectl } from './release.ts';
import { startSite } from './site.ts';
import { runWithOutput } from './steps.ts';

async function show(...args: string[]) {
  const output = await kubectl([...args, '--request-timeout=30s']).catch((error) => error.message);
  console.error(`\n$ kubectl ${args.join(' ')}\n${output.split('\n').slice(-60).join('\n')}`);
}

async function showDiagnostics() {
  await show('get', 'pods,persistentvolumeclaims', '--output=wide');
  await show('get', 'events', '--sort-by=.lastTimestamp');
  const pods = await kubectl(['get', 'pods', '--output=name']);
  for (const pod of pods.split('\n').filter(Boolean)) await show('logs', pod, '--tail=40');
}

try {
  await createNamespace();
  await startSite();
  await runWithOutput(process.execPath, [
    '--experimental-vm-modules',
    '--disable-warning=ExperimentalWarning',
    join(projectRoot, 'node_modules/jest/bin/jest.js'),
    `--config=${join(projectRoot, 'test/cluster/jest.config.js')}`,
    ...process.argv.slice(2),
  ]);
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
  await showDiagnostics();
}
