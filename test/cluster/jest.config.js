import base from '../../jest.config.js';

const { browser } = JSON.parse(process.env.LINKCARD_TEST_IMAGES ?? '{}');

export default {
  rootDir: '../..',
  roots: ['<rootDir>/test/cluster'],
  // A run with --core does not build the images that the other files need.
  testMatch: [browser ? '**/*.spec.ts' : '**/{scaling,release}.spec.ts'],
  extensionsToTreatAsEsm: base.extensionsToTreatAsEsm,
  transform: base.transform,
  testTimeout: 20 * 60_000,
  // The files share one release.
  maxWorkers: 1,
  testSequencer: '<rootDir>/test/cluster/support/sequencer.js',
  verbose: true,
};
