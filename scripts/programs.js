// Plain JavaScript, because it also runs on the old Node that it replaces.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const projectRoot = fileURLToPath(new URL('..', import.meta.url));
export const NEST_CLI = join(projectRoot, 'node_modules/@nestjs/cli/bin/nest.js');

/** The conda-forge packages of each directory under `.tools`. */
const PACKAGES = {
  node: ['nodejs=24'],
  rabbitmq: ['rabbitmq-server=4.2'],
  postgresql: ['postgresql=18'],
  kubernetes: ['etcd', 'kubernetes-server=1.34', 'kubernetes-client=1.34', 'kubernetes-helm=4'],
  jaeger: ['jaeger=1.31'],
  coredns: ['coredns'],
  prometheus: ['prometheus'],
  seaweedfs: ['seaweedfs'],
};

/**
 * Installs a program from conda-forge unless it is there already.
 * @param {keyof typeof PACKAGES} name
 * @param {{ prefix?: string, runsFrom?: string }} [options] the install prefix, and the prefix at run time
 * @returns {string} the directory of its executables
 */
export function ensureProgram(name, { prefix = join(projectRoot, '.tools', name), runsFrom } = {}) {
  const stamp = join(prefix, '.installed');
  const packageSpec = PACKAGES[name].join(' ');
  if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== packageSpec) {
    console.error(`Installing ${packageSpec} from conda-forge into ${prefix}`);
    const args = ['create', '--quiet', '--yes', '--prefix', prefix, '--channel', 'conda-forge', ...PACKAGES[name]];
    if (runsFrom) args.push('--relocate-prefix', runsFrom);
    const { error, status } = spawnSync('micromamba', args, { stdio: ['ignore', 2, 2] });
    if (error)
      throw new Error(`Install micromamba (https://mamba.readthedocs.io), so that it can fetch ${packageSpec}.`);
    if (status !== 0) throw new Error(`micromamba could not install ${packageSpec}.`);
    writeFileSync(stamp, packageSpec);
  }
  return join(prefix, 'bin');
}
