import { integerSchema, readSetting } from '#config';
import { type AppContext, type RunningApp, startWorker } from '#worker';
import { FetcherModule } from './fetcher.module.ts';

export function start(context: AppContext): Promise<RunningApp> {
  const { env } = context;
  const browserStartMs = 1000 * readSetting(env, 'LINKCARD_BROWSER_START_SECONDS', integerSchema(0, 3600).default(0));
  return startWorker(FetcherModule.with(env, browserStartMs), { ...context, stage: 'fetch' });
}
