import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { ensureProgram } from '../../../scripts/programs.js';
import { run } from '../../support/kubernetes.ts';
import { runStep } from '../support/steps.ts';
import { bootstrapBaseRoot, bootstrapGuestRoot, installHostPackages } from './debian.ts';
import {
  buildNodeImage,
  buildPreviousRelease,
  buildProduct,
  buildSubstituteImages,
  getArchivePath,
  installImagePrograms,
} from './images.ts';
import { cache, guestRoot, IMPORT_PORT, NODE_ADDRESS } from './layout.ts';

/** The names of the product's images. A run with --core has only the first. */
export interface Images {
  runtime: string;
  browser?: string;
  previous?: string;
}

export interface Guest {
  kubeconfig: string;
  /** The path of the network namespace, outside which the cluster cannot be reached. */
  network: string;
  images: Images;
}

const guestStateFile = join(tmpdir(), 'linkcard-guest.json');
const builtImagesFile = join(cache, 'images.json');

async function buildProductImages(coreOnly: boolean): Promise<Images> {
  const runtime = await runStep('Building the runtime image', () =>
    buildProduct('runtime', { cacheLayers: !coreOnly }),
  );
  if (coreOnly) return { runtime };
  const [browser, previous] = await Promise.all([
    runStep('Building the browser image', () => buildProduct('browser', { target: 'browser', cacheLayers: true })),
    runStep("Building the previous release's image", buildPreviousRelease),
  ]);
  return { runtime, browser, previous };
}

/** Most steps use one core, so independent ones run concurrently. */
export async function buildImages(coreOnly: boolean) {
  mkdirSync(cache, { recursive: true });
  rmSync(builtImagesFile, { force: true });
  const hostPackages = runStep("Installing Debian's packages", installHostPackages);
  const programs = runStep("Installing the images' programs", installImagePrograms);
  const baseRoot = hostPackages.then(() => runStep('Bootstrapping the base image', bootstrapBaseRoot));
  const nodeImage = Promise.all([baseRoot, programs]).then(() => runStep("Building Node's image", buildNodeImage));
  const guestFiles = baseRoot.then(() => runStep('Bootstrapping the guest', bootstrapGuestRoot));
  const [images] = await Promise.all([
    nodeImage.then(() => buildProductImages(coreOnly)),
    Promise.all([nodeImage, guestFiles]).then(() => runStep('Building the substitute images', buildSubstituteImages)),
  ]);
  writeFileSync(builtImagesFile, JSON.stringify(images));
  return images;
}

/** Returns the result of the last `buildImages`. */
export function readBuiltImages(): Images {
  if (!existsSync(builtImagesFile)) throw new Error(`${cache} holds no complete build. Run with --build-only first.`);
  return JSON.parse(readFileSync(builtImagesFile, 'utf8'));
}

/** Boots a guest that holds the built images. It ends with this process at the latest. */
export async function bootGuest(images: Images) {
  // Nothing can be downloaded from inside the namespaces.
  ensureProgram('kubernetes');
  ensureProgram('coredns');
  const temporary = join(cache, 'tmp');
  rmSync(temporary, { recursive: true, force: true });
  mkdirSync(temporary);

  const namespaces = ['--net', '--pid', '--fork', '--kill-child', '--mount-proc'];
  const command = [process.execPath, join(import.meta.dirname, 'machine.ts'), ...Object.keys(images)];
  const machine = spawn('unshare', [...namespaces, ...command], {
    stdio: ['pipe', 'pipe', 'inherit'],
    env: { ...process.env, TMPDIR: temporary },
  });
  const exited = once(machine, 'exit');
  const { value: kubeconfig } = await createInterface(machine.stdout)[Symbol.asyncIterator]().next();
  if (!kubeconfig) throw new Error('The guest did not start.');

  const guest: Guest = { kubeconfig, network: `/proc/${machine.pid}/ns/net`, images };
  return {
    ...guest,
    /** Offers the guest to `reuseGuest`, until it is stopped. */
    async keep() {
      writeFileSync(guestStateFile, JSON.stringify(guest));
      console.error(`The guest is up until Ctrl-C. Test on it with --reuse, or look inside with:
  nsenter --net=${guest.network} ${ensureProgram('kubernetes')}/kubectl --kubeconfig=${kubeconfig} get pods -A`);
      await Promise.race([exited, once(process, 'SIGINT'), once(process, 'SIGTERM')]);
      rmSync(guestStateFile);
    },
    async stop() {
      machine.stdin.destroy();
      await exited;
    },
  };
}

/** Loads the product's newest images into the guest that another run keeps. */
export async function reuseGuest(images: Images): Promise<Guest> {
  const guest: Guest | undefined = existsSync(guestStateFile)
    ? JSON.parse(readFileSync(guestStateFile, 'utf8'))
    : undefined;
  if (!guest || !existsSync(guest.network)) throw new Error('No guest is up. Start one with --keep.');
  const send = `"$0" nc ${NODE_ADDRESS} ${IMPORT_PORT} < "$1"`;
  const busybox = join(guestRoot, 'bin/busybox');
  for (const [name, image] of Object.entries(images)) {
    if (guest.images[name as keyof Images] === image) continue;
    await run('nsenter', [`--net=${guest.network}`, 'sh', '-c', send, busybox, getArchivePath(name)]);
  }
  return { ...guest, images };
}
