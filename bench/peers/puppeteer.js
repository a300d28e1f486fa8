// The usual recipe: full Chromium, a new context for each page, and a wait for network idle.
import puppeteer from 'puppeteer-core';
import { executablePath, EXTRA_ARGS, VIEWPORT } from './chromium.js';
import { serve } from './common.js';
import { scrape } from './scrape.js';

const browser = await puppeteer.launch({ executablePath, args: EXTRA_ARGS, defaultViewport: VIEWPORT, pipe: true });

async function withPage(url, read) {
  const context = await browser.createBrowserContext();
  try {
    const page = await context.newPage();
    await page.goto(url, { waitUntil: 'networkidle0' });
    return await read(page);
  } finally {
    await context.close();
  }
}

await serve((app) => {
  app.post('/v1/cards', ({ body: { url } }) =>
    withPage(url, async (page) => ({ preview: await scrape({ html: await page.content(), url }) })),
  );
  app.get('/v1/render', async ({ query }, reply) =>
    reply.type('image/jpeg').send(await withPage(query.url, (page) => page.screenshot({ type: 'jpeg', quality: 78 }))),
  );
});
