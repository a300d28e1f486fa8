// npm runs this to pack the project, to install it from git, and after `npm install` in a checkout.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { NEST_CLI } from './programs.js';

// npm has mostly installed the build tools already. If not, or on an old Node, run.js gets what is missing.
const isSetUp = parseInt(process.versions.node) >= 24 && existsSync('node_modules/@nestjs/cli');
const steps = isSetUp
  ? [[NEST_CLI, 'build'], ['scripts/build-types.ts']]
  : [['scripts/run.js', '--build', 'scripts/build-types.ts']];

// The outer npm's flags are not meant for the inner one, and `npm pack --json` owns standard output.
const outerFlags = /^npm_config_(global|prefix|location|dry_run|json)$/i;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !outerFlags.test(name)));
for (const args of steps) {
  const { status } = spawnSync(process.execPath, args, { env, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}
