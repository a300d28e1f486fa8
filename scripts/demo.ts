// Starts linkcard beside the sample sites, on a temporary store.
import { type SiteKind, startSampleSites } from '#sample-sites';
import { startLinkcard } from '../test/support/linkcard.ts';

const SAMPLE_SITES: [SiteKind, string][] = [
  ['dead', 'never responds, and delays no other card'],
  ['slow', 'responds after 3 s'],
  ['fast', 'responds at once'],
  ['korean', 'Hangul and an emoji'],
  ['no-picture', 'a page without an image'],
];

const sites = await startSampleSites({ countIds: false });
const linkcard = await startLinkcard('serve', {
  PORT: process.env.PORT ?? '8080',
  LINKCARD_ALLOW_NETWORKS: '127.0.0.1/32',
}).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => void linkcard.kill());

const urls = SAMPLE_SITES.map(([kind]) => sites.url(kind));
console.log(`The sample sites:

${SAMPLE_SITES.map(([, description], index) => `  ${urls[index]!.padEnd(36)}${description}`).join('\n')}

Open the page with all of them filled in:

  ${linkcard.url}/#urls=${encodeURIComponent(urls.join('\n'))}

Ctrl-C ends the demo.`);

const exitStatus = await linkcard.exited;
await sites.close();
if (exitStatus !== 'SIGKILL') console.error(linkcard.output().slice(-4000));
process.exit(exitStatus === 'SIGKILL' ? 0 : 1);
