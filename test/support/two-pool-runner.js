// Jest's runner with two pools of `maxWorkers` each. In one pool, the files that wait leave cores idle at times, and
// at other times so many files compute at once that their timeouts expire.
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import TestRunner from 'jest-runner';
import { projectRoot } from '../../scripts/programs.js';

/** These spend most of their time waiting for timeouts, leases and servers. They start in this order. */
const WAITING_FILES = [
  'test/operator.spec.ts',
  'test/upgrade/upgrade.spec.ts',
  'test/backup.spec.ts',
  'test/faults/servers.spec.ts',
  'test/faults/services.spec.ts',
  'test/faults/poison.spec.ts',
  'test/faults/managed-servers.spec.ts',
  'apps/web/src/jobs/jobs.spec.ts',
  'libs/browser/src/safety.spec.ts',
  'test/telemetry.spec.ts',
  'apps/web/src/images/bucket.spec.ts',
  'test/host-outage.spec.ts',
  'libs/browser/src/browser.spec.ts',
  'test/service.spec.ts',
  'libs/worker/src/quarantine/quarantine.spec.ts',
  'apps/web/src/database/database.spec.ts',
  'apps/web/src/webhooks/webhooks.spec.ts',
  'libs/messaging/src/amqp/amqp-broker.spec.ts',
];

/** Without a cache, Jest orders by file size, and would start these short files with long runs last. */
const FIRST_COMPUTING_FILES = ['test/package.spec.ts', 'test/nest-cli.spec.ts'];

/** Returns the tests of `paths` in that order, and the other tests. */
function partitionTests(tests, paths) {
  const missingPath = paths.find((path) => !existsSync(join(projectRoot, path)));
  if (missingPath) throw new Error(`${import.meta.filename} lists ${missingPath}, which does not exist.`);
  const getPath = (test) => relative(projectRoot, test.path);
  return [
    paths.flatMap((path) => tests.filter((test) => getPath(test) === path)),
    tests.filter((test) => !paths.includes(getPath(test))),
  ];
}

export default class TwoPoolRunner extends TestRunner {
  async runTests(tests, watcher, options) {
    if (options.serial) return super.runTests(tests, watcher, options);
    const [waiting, computing] = partitionTests(tests, WAITING_FILES);
    const pools = [waiting, partitionTests(computing, FIRST_COMPUTING_FILES).flat()].filter((pool) => pool.length > 0);
    await Promise.all(pools.map((pool) => super.runTests(pool, watcher, options)));
  }
}
