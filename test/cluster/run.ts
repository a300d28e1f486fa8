import { randomBytes } from 'node:crypto';
import { delimiter, join } from 'node:path';
import { parseArgs } from 'node:util';
import { ensureProgram, projectRoot } from '../../scripts/programs.js';
import { bootGuest, buildImages, readBuiltImages, reuseGuest, type Guest, type Images } from './guest/index.ts';
import { extractPreviousRelease, previousSourceDirectory } from './support/previous-release.ts';
import { captureOutput, runWithOutput, runStep } from './support/steps.ts';

const USAGE = `Usage: npm run test:cluster -- [options] [test file patterns]

With no option, boots a one-node cluster in QEMU, tests the chart on it, and shuts it down.

  --core           omit the browser stage and the upgrade from the previous release, which need two more images
  --context NAME   test on this kube context instead, in a new namespace that is deleted afterwards
  --image NAME:TAG with --context: use this pushed image, and imply --core. Not needed on kind and minikube
  --build-only     only build the guest's files and the images
  --no-build       use the last build, including its choice of --core
  --keep           only boot the guest, and keep it up until Ctrl-C
  --reuse          rebuild the image, and test on the guest that --keep holds`;

function readArguments() {
  try {
    const parsed = parseArgs({
      allowPositionals: true,
      options: {
        context: { type: 'string' },
        image: { type: 'string' },
        core: { type: 'boolean', default: false },
        'build-only': { type: 'boolean' },
        'no-build': { type: 'boolean' },
        keep: { type: 'boolean' },
        reuse: { type: 'boolean' },
        help: { type: 'boolean', short: 'h' },
      },
    });
    const { context, image, keep, reuse, 'build-only': buildOnly, 'no-build': noBuild } = parsed.values;
    if (context === '') throw new Error('--context needs a name.');
    if ([context, keep, reuse].filter(Boolean).length > 1) throw new Error('Give one of --context, --keep, --reuse.');
    if (buildOnly && (context || keep || reuse || noBuild)) throw new Error('--build-only combines only with --core.');
    if (noBuild && context) throw new Error('Give one of --context, --no-build.');
    if (image && !context) throw new Error('--image needs --context.');
    if (image && !/:[\w.-]+$/.test(image)) throw new Error('--image needs a tag, as in NAME:TAG.');
    return parsed;
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`);
    process.exit(2);
  }
}

const { values: options, positionals: patterns } = readArguments();
const suite = [process.execPath, join(import.meta.dirname, 'support/suite.ts'), ...patterns];

/** Builds the images with Docker, and loads them into the kind or minikube cluster of `context`. */
async function loadImages(context: string): Promise<Images> {
  const loadImage = async (sourceDirectory: string, ...target: string[]) =>
    `linkcard:${await captureOutput(join(sourceDirectory, 'k8s/load-image.sh'), [context, ...target])}`;
  const runtime = await loadImage(projectRoot);
  if (options.core) return { runtime };
  await runWithOutput(join(projectRoot, 'k8s/install-seccomp.sh'), [context]);
  await extractPreviousRelease();
  return {
    runtime,
    browser: await loadImage(projectRoot, 'browser'),
    previous: await loadImage(previousSourceDirectory),
  };
}

async function testOnContext(context: string) {
  const namespace = `linkcard-test-${randomBytes(3).toString('hex')}`;
  await captureOutput('kubectl', ['config', 'get-contexts', context]);
  console.error(`Testing on the context "${context}", in the new namespace "${namespace}".`);
  const images = options.image ? { runtime: options.image } : await loadImages(context);
  const env = {
    LINKCARD_TEST_CONTEXT: context,
    LINKCARD_TEST_NAMESPACE: namespace,
    LINKCARD_TEST_IMAGES: JSON.stringify(images),
  };
  // Ctrl-C ends the suite. This process stays to clean up.
  process.on('SIGINT', () => {});
  try {
    await runWithOutput(suite[0], suite.slice(1), env);
  } finally {
    await runWithOutput('kubectl', [`--context=${context}`, 'delete', 'namespace', namespace, '--ignore-not-found']);
  }
}

function testOnGuest({ network, kubeconfig, images }: Guest) {
  const ownProcesses = ['unshare', '--pid', '--fork', '--kill-child', '--mount-proc'];
  return runWithOutput('setpriv', ['--pdeathsig=KILL', 'nsenter', `--net=${network}`, ...ownProcesses, ...suite], {
    PATH: ensureProgram('kubernetes') + delimiter + process.env.PATH,
    KUBECONFIG: kubeconfig,
    LINKCARD_TEST_IS_GUEST: 'true',
    LINKCARD_TEST_CONTEXT: 'test',
    LINKCARD_TEST_NAMESPACE: 'linkcard-test',
    LINKCARD_TEST_IMAGES: JSON.stringify(images),
  });
}

async function main() {
  if (options.help) return console.log(USAGE);
  if (options.context) return testOnContext(options.context);
  const images = options['no-build'] ? readBuiltImages() : await runStep('Building', () => buildImages(options.core));
  if (options['build-only']) return;
  if (options.reuse) return testOnGuest(await runStep('Loading the images', () => reuseGuest(images)));
  const guest = await runStep('Booting the guest', () => bootGuest(images));
  try {
    await (options.keep ? guest.keep() : testOnGuest(guest));
  } finally {
    await guest.stop();
  }
}

await main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
