// Usage: run.js [--test-programs] [--build] [arguments for node]
// Gets Node 24, the packages and, if asked, the tests' programs. Builds if asked, then runs the arguments.
import { spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { ensureProgram, NEST_CLI, projectRoot } from './programs.js';

function findNode() {
  if (parseInt(process.versions.node) >= 24) return process.execPath;
  if (spawnSync('micromamba', ['--version']).error && !existsSync(join(projectRoot, '.tools/node/.installed'))) {
    console.error(
      `linkcard needs Node 24, and this is ${process.version}. Install Node 24 (https://nodejs.org), or micromamba (https://mamba.readthedocs.io), which then fetches it.`,
    );
    process.exit(1);
  }
  return join(ensureProgram('node'), 'node');
}

const node = findNode();
const env = { ...process.env, PATH: dirname(node) + delimiter + process.env.PATH };

/** Prints the command's output only if it fails. @param {string} command @param {string[]} args */
function runStep(command, args) {
  const { status, stdout } = spawnSync(command, args, { cwd: projectRoot, env, stdio: ['ignore', 'pipe', 2] });
  if (status === 0) return;
  console.error(String(stdout));
  process.exit(status ?? 1);
}

function installPackages() {
  const stamp = join(projectRoot, 'node_modules/.installed');
  const lockHash = createHash('sha256')
    .update(readFileSync(join(projectRoot, 'package-lock.json')))
    .digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === lockHash) return;
  runStep('npm', ['ci', '--ignore-scripts', '--include=dev', '--loglevel=error']);
  writeFileSync(stamp, lockHash);
}

/** Uses a child process, which continues during the synchronous steps. */
async function installTestPrograms() {
  const script = "(await import('./test/support/install-programs.ts')).installPrograms()";
  const installer = spawn(node, ['--input-type=module', '--eval', script], {
    cwd: projectRoot,
    env,
    stdio: ['ignore', 2, 2],
  });
  await once(installer, 'exit');
  if (installer.exitCode !== 0) process.exit(installer.exitCode ?? 1);
}

const args = process.argv.slice(2);
/** @param {string} flag */
const shiftFlag = (flag) => args[0] === flag && args.shift();

const testPrograms = shiftFlag('--test-programs') ? installTestPrograms() : undefined;
installPackages();
if (shiftFlag('--build')) runStep(node, [NEST_CLI, 'build']);
await testPrograms;
if (args.length === 0) process.exit(0);

const child = spawn(node, args, { cwd: projectRoot, env, stdio: 'inherit' });
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM'])) process.on(signal, () => child.kill(signal));
child.on('exit', (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
