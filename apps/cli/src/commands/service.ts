import { runService, StageThread, type StartApp } from '#worker';
import { print, warn } from '../terminal.ts';

export const APPS = {
  web: () => import('../../../web/src/main.ts'),
  renderer: () => import('../../../renderer/src/main.ts'),
  browser: () => import('../../../browser/src/main.ts'),
  fetcher: () => import('../../../fetcher/src/main.ts'),
  operator: () => import('../../../operator/src/main.ts'),
};

export type ServiceName = keyof typeof APPS | 'serve';

export async function run(name: ServiceName): Promise<never> {
  if ((name === 'serve' || name === 'web') && process.env.LINKCARD_API_KEY && !process.env.LINKCARD_API_KEYS) {
    warn('linkcard: LINKCARD_API_KEY is for clients. The server has no keys until LINKCARD_API_KEYS is set.');
  }
  const apps = name === 'serve' ? await loadServeApps() : [(await APPS[name]()).start];
  return runService({ name, env: process.env, apps });
}

async function loadServeApps(): Promise<StartApp[]> {
  // Thousands of fetches that wait for dead hosts must not share an event loop or a heap with web.
  const networkStages = new StageThread(['browse', 'fetch'], process.env);
  const [web, renderer] = await Promise.all([APPS.web(), APPS.renderer()]);
  const startWeb: StartApp = async (context) => {
    networkStages.connect(context.broker);
    const app = await web.start(context);
    print(`linkcard is running. Open ${app.url}`);
    return app;
  };
  return [startWeb, renderer.start, () => networkStages.start()];
}
