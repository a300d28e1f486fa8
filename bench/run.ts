import { spawnSync } from 'node:child_process';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { resolvePackagePath } from '#config';
import { Bench, MODE_NAMES } from './bench.ts';
import { readCommandLine } from './command-line.ts';
import { Results } from './results.ts';

const { scenarios, modes, save, options } = readCommandLine();
const commit = spawnSync('git', ['rev-parse', '--short', 'HEAD'], { encoding: 'utf8' }).stdout?.trim() || 'unknown';
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}`;
const results = new Results(resolvePackagePath('docs'), { commit, machine, scale: options.scale });
const failed: string[] = [];

// A rejection from a scenario that already failed must not end the run.
process.on('unhandledRejection', (error) => console.error(`  unhandled rejection: ${String(error)}`));

{
  await using bench = await new Bench(options, results).start();
  for (const [name, scenario] of scenarios) {
    for (const mode of modes.filter((mode) => scenario.only?.includes(mode) ?? true)) {
      const title = `${name} (${MODE_NAMES[mode]})`;
      console.log(`\n${title}, at ${Math.round(performance.now() / 1000)} s`);
      bench.scenario = name;
      try {
        await scenario.run(bench, mode);
        results.setFailure(title, undefined);
      } catch (error) {
        console.error(error);
        failed.push(title);
        results.setFailure(title, String(error).split('\n')[0]);
      }
      if (save) await results.save();
    }
  }
}

console.log(`\nTook ${Math.round(performance.now() / 1000)} s. Targets missed: ${results.missed}.`);
if (failed.length > 0) console.log(`Failed scenarios: ${failed.join(', ')}.`);
process.exit(failed.length > 0 || results.missed > 0 ? 1 : 0);
