import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from '../../../scripts/programs.js';
import { run } from '../../support/kubernetes.ts';
import { cache } from '../guest/layout.ts';

/** The release that upgrade.spec.ts upgrades from. */
export const PREVIOUS_COMMIT = '4e1c837';

export const previousSourceDirectory = join(cache, 'previous');

export async function extractPreviousRelease() {
  const archive = `${previousSourceDirectory}.tar`;
  rmSync(previousSourceDirectory, { recursive: true, force: true });
  mkdirSync(previousSourceDirectory, { recursive: true });
  await run('git', ['-C', projectRoot, 'archive', `--output=${archive}`, PREVIOUS_COMMIT]).catch((cause) => {
    const message = `git cannot archive commit ${PREVIOUS_COMMIT}. Run "git fetch --unshallow", or pass --core.`;
    throw new Error(`${message}\n${cause.message}`);
  });
  await run('tar', ['--extract', `--file=${archive}`, `--directory=${previousSourceDirectory}`]);
}
