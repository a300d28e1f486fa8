import type { AppContext } from '#worker';
import { openDatabase } from './database/open-database.ts';
import { WebSettings } from './settings.ts';
import type { RunningServer } from './start-server.ts';

export async function start({ env, broker }: AppContext): Promise<RunningServer> {
  const settings = new WebSettings(env);
  // The modules load while the database's threads start.
  const [database, { startServer }] = await Promise.all([openDatabase(settings), import('./start-server.ts')]);
  return startServer(settings, database, broker);
}
