import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'rolldown';
import { parse } from 'yaml';
import { projectRoot } from '../../../scripts/programs.js';
import { run } from '../../support/kubernetes.ts';
import { extractPreviousRelease, PREVIOUS_COMMIT, previousSourceDirectory } from '../support/previous-release.ts';
import { installProgram } from '../support/steps.ts';
import { baseRoot } from './debian.ts';
import { archives, cache, guestRoot, PAUSE_IMAGE } from './layout.ts';

const substitutesDirectory = join(projectRoot, 'test/cluster/substitutes');
const dockerfile = join(projectRoot, 'k8s/Dockerfile');
const read = (path: string) => readFileSync(path, 'utf8');

export const getArchivePath = (name: string) => join(archives, `${name}.tar`);

/** The namespaces end buildah's mounts and children with it. */
function buildah(...args: string[]) {
  const driver = read('/proc/filesystems').includes('overlay') ? 'overlay' : 'vfs';
  const storage = [`--root=${cache}/storage`, `--runroot=${cache}/run`, `--storage-driver=${driver}`];
  return run('unshare', ['--pid', '--fork', '--kill-child', '--mount-proc', 'buildah', ...storage, ...args]);
}

// Buildah's default of 1,024 open files is too few for npm ci.
const maxOpenFiles = /^Max open files +(\d+)/m.exec(read('/proc/self/limits'))![1];

const buildImage = (...args: string[]) =>
  buildah(
    'build',
    `--ulimit=nofile=${maxOpenFiles}:${maxOpenFiles}`,
    '--isolation=chroot',
    '--format=docker',
    '--pull-never',
    ...args,
  );

async function exportImage(image: string, archive: string, name: string) {
  mkdirSync(archives, { recursive: true });
  rmSync(archive, { force: true });
  await buildah('push', image, `docker-archive:${archive}:${name}`);
}

const programs = join(cache, 'programs');

/** Copies of their own: conda writes a program's path into it, and a pod's /tmp would hide a checkout under /tmp. */
export async function installImagePrograms() {
  for (const name of ['node', 'rabbitmq', 'postgresql', 'jaeger']) {
    await installProgram(name, { prefix: join(programs, name), runsFrom: `/opt/${name}` });
  }
}

/** Runs `buildStep` unless it last succeeded with the same `inputs`. */
async function runIfChanged(name: string, inputs: unknown[], buildStep: () => Promise<unknown>) {
  const hash = createHash('sha256').update(JSON.stringify(inputs)).digest('hex');
  const stamp = join(cache, `${name}.hash`);
  if (existsSync(stamp) && read(stamp) === hash) return;
  await buildStep();
  writeFileSync(stamp, hash);
}

const substitutesDockerfile = join(substitutesDirectory, 'Dockerfile');

/** Builds the substitute for Node's image, under the name that k8s/Dockerfile references. */
export function buildNodeImage() {
  const name = /^ARG NODE_IMAGE=(.+)$/m.exec(read(dockerfile))![1];
  return runIfChanged('node', [name, read(substitutesDockerfile)], async () => {
    writeFileSync(join(cache, 'base.Dockerfile'), 'FROM scratch\nCOPY . /\n');
    await buildImage(`--file=${cache}/base.Dockerfile`, '--tag=localhost/debian', baseRoot);
    const tags = [`--tag=${name}`, '--tag=localhost/node'];
    await buildImage(`--file=${substitutesDockerfile}`, '--target=node', ...tags, programs);
  });
}

/** Builds and exports the other substitute images, under the names that the chart references. */
export async function buildSubstituteImages() {
  const values = parse(read(join(projectRoot, 'charts/linkcard/values.yaml')));
  const names = {
    pause: PAUSE_IMAGE,
    rabbitmq: values.rabbitmq.image,
    postgresql: values.postgresql.image,
    jaeger: values.jaeger.image,
  };
  const bundle = join(cache, 'bundles/jaeger.mjs');
  await build({ input: join(substitutesDirectory, 'jaeger.ts'), platform: 'node', output: { file: bundle } });
  const inputs = [bundle, substitutesDockerfile, join(substitutesDirectory, 'postgresql.sh')].map(read);
  const options = [
    `--file=${substitutesDockerfile}`,
    `--build-context=guest=${guestRoot}`,
    `--build-context=substitutes=${substitutesDirectory}`,
    `--build-context=bundles=${dirname(bundle)}`,
  ];
  await runIfChanged('substitutes', [names, inputs], async () => {
    for (const [target, name] of Object.entries(names)) {
      await buildImage(...options, `--target=${target}`, `--tag=${name}`, programs);
      await exportImage(name, getArchivePath(target), name);
    }
  });
}

/** Lets npm in the build use this machine's registry, certificates and cache. Nothing of them stays in the image. */
async function getNpmVolumes() {
  const setting = async (name: string) => (await run('npm', ['config', 'get', name])).trim();
  const [registry, npmCache] = await Promise.all([setting('registry'), setting('cache')]);
  const certificates = process.env.NODE_EXTRA_CA_CERTS;
  const lines = [`registry=${registry}`, 'prefer-offline=true', 'audit=false', 'update-notifier=false'];
  if (certificates) lines.push('cafile=/root/ca.pem');
  writeFileSync(join(cache, 'npmrc'), lines.join('\n'));
  mkdirSync(npmCache, { recursive: true });
  return [
    `--volume=${cache}/npmrc:/root/.npmrc:ro`,
    `--volume=${npmCache}:/root/.npm`,
    ...(certificates ? [`--volume=${certificates}:/root/ca.pem:ro`] : []),
  ];
}

const readImageId = (archiveName: string) => read(join(cache, `${archiveName}.id`)).replace('sha256:', '');
const getImageName = (id: string) => `linkcard:sha-${id.slice(0, 12)}`;

interface ProductBuild {
  target?: 'browser';
  sourceDirectory?: string;
  /** Stores each step's layer for later builds, which is slower for a single build. */
  cacheLayers?: boolean;
}

/** Builds a target of k8s/Dockerfile, exports it as `archiveName`, and returns the image's name. */
export async function buildProduct(archiveName: string, options: ProductBuild) {
  const { target, sourceDirectory = projectRoot, cacheLayers = false } = options;
  await buildImage(
    `--file=${sourceDirectory}/k8s/Dockerfile`,
    ...(target ? [`--target=${target}`] : []),
    `--layers=${cacheLayers}`,
    `--iidfile=${cache}/${archiveName}.id`,
    ...(await getNpmVolumes()),
    sourceDirectory,
  );
  const id = readImageId(archiveName);
  await exportImage(id, getArchivePath(archiveName), `docker.io/library/${getImageName(id)}`);
  return getImageName(id);
}

export async function buildPreviousRelease() {
  await extractPreviousRelease();
  await runIfChanged('previous', [PREVIOUS_COMMIT], () =>
    buildProduct('previous', { sourceDirectory: previousSourceDirectory }),
  );
  return getImageName(readImageId('previous'));
}
