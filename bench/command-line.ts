import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { MODES, type Options } from './bench.ts';
import { readSavedPages } from './pages/saved-pages.ts';
import { SCENARIOS } from './scenarios/index.ts';

const SAMPLES = 300;

const formatUsage = () => `Usage: npm run bench -- [scenario…] [options]

${[...SCENARIOS].map(([name, { description: about }]) => `  ${name.padEnd(18)}${about}`).join('\n')}

  --mode MODE       ${MODES.join(' or ')}; both by default
  --scale N         multiplies durations and counts; 1 by default
  --samples N       healthy cards in each isolation case; ${SAMPLES} times the scale by default
  --env NAME=VALUE  a setting for the product; may be repeated
  --cpu-prof DIR    writes a CPU profile of each of the product's processes
  --baseline DIR    a built checkout of release 0.1.0, for the baseline scenarios
  --pages PATH      a directory or glob of saved pages, to serve instead of the generated ones
  --no-save         leaves docs/ as it is, as --env and --cpu-prof do`;

function parsePositiveNumber(name: string, text: string): number {
  if (!(Number(text) > 0 && Number(text) < Infinity)) throw new Error(`--${name} must be a number above 0.`);
  return Number(text);
}

function parseSetting(text: string): [string, string] {
  const [, name, value] = /^(\w+)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new Error('--env takes NAME=VALUE.');
  return [name, value!];
}

function parseArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      mode: { type: 'string' },
      scale: { type: 'string', default: '1' },
      samples: { type: 'string' },
      env: { type: 'string', multiple: true, default: [] },
      'cpu-prof': { type: 'string' },
      baseline: { type: 'string' },
      pages: { type: 'string' },
      'no-save': { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) {
    console.log(formatUsage());
    process.exit(0);
  }
  if (process.platform !== 'linux') throw new Error('The benchmark needs Linux, for /proc and all of 127.0.0.0/8.');
  const unknown = positionals.find((name) => !SCENARIOS.has(name));
  if (unknown !== undefined) throw new Error(`There is no scenario named ${unknown}.`);
  const modes = MODES.filter((mode) => (values.mode ?? mode) === mode);
  if (modes.length === 0) throw new Error(`--mode must be ${MODES.join(' or ')}.`);

  const scale = parsePositiveNumber('scale', values.scale);
  const options: Options = {
    scale,
    samples: Math.ceil(values.samples === undefined ? SAMPLES * scale : parsePositiveNumber('samples', values.samples)),
    profileDir: values['cpu-prof'] && resolve(values['cpu-prof']),
    baselineDir: values.baseline && resolve(values.baseline),
    savedPages: values.pages === undefined ? undefined : readSavedPages(values.pages),
    env: Object.fromEntries(values.env.map(parseSetting)),
  };
  const isRunnable = (name: string) => Boolean(options.baselineDir) || !SCENARIOS.get(name)!.needsBaseline;
  if (!positionals.every(isRunnable)) throw new Error('A baseline scenario needs --baseline DIR.');
  const scenarios = [...SCENARIOS].filter(([name]) =>
    positionals.length === 0 ? isRunnable(name) : positionals.includes(name),
  );
  return { scenarios, modes, options, save: !values['no-save'] && !options.profileDir && values.env.length === 0 };
}

export function readCommandLine() {
  try {
    return parseArguments();
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${formatUsage()}`);
    process.exit(2);
  }
}
