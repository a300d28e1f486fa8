// Imports no package, so that scripts/run.js can run it during `npm ci`.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { ensureProgram } from '../../scripts/programs.js';
import { findChromium } from './find-chromium.ts';

const CONDA_PROGRAMS = ['rabbitmq', 'postgresql', 'kubernetes', 'jaeger', 'seaweedfs', 'prometheus'] as const;

const DEBIAN_PROGRAMS = [
  {
    packages: ['chromium', 'chromium-headless-shell'],
    isInstalled: () => findChromium() !== '',
    instruction: 'Install Chromium, or set CHROMIUM_PATH.',
  },
  {
    packages: ['pgbouncer'],
    isInstalled: () => !spawnSync('pgbouncer', ['--version'], { env: { PATH: `${process.env.PATH}:/usr/sbin` } }).error,
    instruction: 'Install PgBouncer.',
  },
];

/** Without root, it throws the instruction for each missing program. */
async function installDebianPrograms() {
  const missing = DEBIAN_PROGRAMS.filter(({ isInstalled }) => !isInstalled());
  if (missing.length === 0) return;
  if (process.getuid?.() !== 0) throw new Error(missing.map(({ instruction }) => instruction).join(' '));
  const packages = missing.flatMap(({ packages }) => packages).join(' ');
  const aptGet = 'apt-get -qq -o DPkg::Lock::Timeout=300';
  // One shell runs both commands, because ensureProgram blocks this process meanwhile.
  const shell = spawn('sh', ['-c', `${aptGet} update && ${aptGet} install --yes --no-install-recommends ${packages}`], {
    env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' },
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const [code, signal] = await once(shell, 'exit');
  if (code !== 0) throw new Error(`apt-get could not install ${packages}: it ended with ${signal ?? code}.`);
}

async function installCondaPrograms() {
  for (const name of CONDA_PROGRAMS) ensureProgram(name);
}

/** Installs the missing programs of `npm test`, from Debian and conda-forge concurrently. */
export async function installPrograms() {
  await Promise.all([installDebianPrograms(), installCondaPrograms()]);
}
