// Microlink's own stack, as metascraper's README sets it up.
import createBrowserless from 'browserless';
import getHtml from 'html-get';
import { executablePath, EXTRA_ARGS } from './chromium.js';
import { serve } from './common.js';
import { scrape } from './scrape.js';

const args = [...createBrowserless.driver.defaultArgs, ...EXTRA_ARGS];
const browserless = createBrowserless({ executablePath, args, pipe: true });

await serve((app) =>
  app.post('/v1/cards', async ({ body }) => {
    const context = await browserless.createContext();
    try {
      return { preview: await scrape(await getHtml(body.url, { getBrowserless: () => context, prerender: true })) };
    } finally {
      await context.destroyContext();
    }
  }),
);
