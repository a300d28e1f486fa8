import { readRenderSettings } from '#rendering';
import { readTemplateSettings } from '#templates';
import { type AppContext, type RunningApp, startWorker } from '#worker';
import { RendererModule } from './renderer.module.ts';

export function start(context: AppContext): Promise<RunningApp> {
  return startWorker(RendererModule.with(readRenderSettings(context.env), readTemplateSettings(context.env)), {
    ...context,
    stage: 'render',
  });
}
