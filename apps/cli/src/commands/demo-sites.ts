import { once } from 'node:events';
import { SITE_KINDS, startSampleSites } from '#sample-sites';
import { readServiceSettings } from '#worker';
import { createListenError } from '#config';
import { print } from '../terminal.ts';

export async function run(): Promise<void> {
  const { host, port } = readServiceSettings(process.env);
  const stopping = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  const sites = await startSampleSites({ host, port, countIds: false }).catch((error: NodeJS.ErrnoException) => {
    throw createListenError('PORT', host, port, error);
  });
  for (const kind of SITE_KINDS) print(sites.url(kind));
  await stopping;
  await sites.close();
}
