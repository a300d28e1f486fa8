// `linkcard serve` runs the stages that reach other hosts in this thread.
import { STAGES } from '#contracts';
import { runStageThread } from '#worker';
import { APPS } from './commands/service.ts';

await runStageThread(async (stage) => (await APPS[STAGES[stage].app]()).start);
