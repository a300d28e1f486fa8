import { readBrowserSettings } from '#browser';
import { type AppContext, type RunningApp, startWorker } from '#worker';
import { BrowserModule } from './browser.module.ts';

export function start(context: AppContext): Promise<RunningApp> {
  return startWorker(BrowserModule.with(readBrowserSettings(context.env)), { ...context, stage: 'browse' });
}
