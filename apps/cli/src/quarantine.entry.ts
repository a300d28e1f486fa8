// A worker forks this, with its stage as the argument, to run the jobs that may kill it.
import { type Stage, STAGES } from '#contracts';
import { runSandbox } from '#worker';
import { APPS } from './commands/service.ts';

const { app } = STAGES[process.argv[2] as Stage];
await runSandbox(app, (await APPS[app]()).start);
