import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../support/kubernetes.ts';
import { cache, guestRoot } from './layout.ts';

const HOST_PACKAGES = ['qemu-system-x86', 'mmdebstrap', 'buildah', 'e2fsprogs', 'iproute2', 'util-linux'];
const GUEST_PACKAGES = [
  'linux-image-cloud-amd64',
  'busybox-static',
  'containerd',
  'runc',
  'containernetworking-plugins',
  'iptables',
  'iproute2',
  'conntrack',
  'kmod',
  'mount',
  'udev',
];

/** The base of the substitute images. */
export const baseRoot = join(cache, 'base');

export async function installHostPackages() {
  if (process.getuid?.() !== 0 || process.arch !== 'x64' || !existsSync('/etc/debian_version')) {
    throw new Error('The QEMU guest needs root on Debian, on amd64. Elsewhere, name a cluster with --context.');
  }
  const states = await run('dpkg-query', ['--show', '--showformat=${db:Status-Status}\n', ...HOST_PACKAGES]).catch(
    () => '',
  );
  if (states === 'installed\n'.repeat(HOST_PACKAGES.length)) return;
  const env = { DEBIAN_FRONTEND: 'noninteractive' };
  // One unreachable source fails the update, although the install may not need it.
  await run('apt-get', ['update']).catch((error) => console.error(error.message));
  await run('apt-get', ['install', '--yes', '--no-install-recommends', ...HOST_PACKAGES], { env });
}

async function bootstrap(directory: string, packages: string[]) {
  const stamp = `${directory}.packages`;
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === packages.join()) return;
  rmSync(directory, { recursive: true, force: true });
  const options = [
    '--variant=apt',
    `--include=${packages.join()}`,
    '--dpkgopt=force-unsafe-io',
    // As in Debian's slim images. Every image holds a copy of the base.
    ...['doc', 'info', 'locale', 'man'].map((name) => `--dpkgopt=path-exclude=/usr/share/${name}/*`),
  ];
  // In its own mount namespace, an interrupted run leaves no /dev or /proc mounted in the directory.
  await run('unshare', ['--mount', 'mmdebstrap', ...options, 'bookworm', directory]);
  writeFileSync(stamp, packages.join());
}

export const bootstrapGuestRoot = () => bootstrap(guestRoot, GUEST_PACKAGES);
export const bootstrapBaseRoot = () => bootstrap(baseRoot, ['passwd']);
