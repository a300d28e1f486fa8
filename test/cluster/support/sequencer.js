import { basename } from 'node:path';

/** The first file needs a namespace with no release, and the last one uninstalls it. */
const ORDER = ['upgrade.spec.ts', 'browser.spec.ts', 'scaling.spec.ts', 'release.spec.ts'];
const getIndex = (test) => ORDER.indexOf(basename(test.path));

/** The same order on every run. Jest's own goes by past runs. */
export default class Sequencer {
  sort(tests) {
    return tests.toSorted((a, b) => getIndex(a) - getIndex(b));
  }

  cacheResults() {}
}
