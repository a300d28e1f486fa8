import { renderAsync } from '@resvg/resvg-js';
import got from 'got';
import satori from 'satori';
import { download, fonts, layOut, serve, SIZE } from './common.js';
import { scrape } from './scrape.js';

async function fetchPreview(address) {
  const { body: html, url } = await got(address);
  return scrape({ html, url });
}

const parts = {
  box: (style, children) => ({ type: 'div', props: { style: { display: 'flex', ...style }, children } }),
  image: (src, style) => ({ type: 'img', props: { src, style } }),
  text: (children, style) => ({ type: 'div', props: { style: { display: 'block', ...style }, children } }),
};
const dataUrl = (type, bytes) => bytes && `data:image/${type};base64,${bytes.toString('base64')}`;

await serve((app) => {
  app.post('/v1/cards', async ({ body }) => ({ preview: await fetchPreview(body.url) }));

  app.get('/v1/render', async ({ query }, reply) => {
    const preview = await fetchPreview(query.url);
    const logo = preview.logo ?? new URL('/favicon.ico', query.url);
    const [picture, icon] = await Promise.all([download(preview.image), download(logo)]);
    const content = { ...preview, siteName: preview.publisher };
    const card = layOut(parts, { ...content, picture: dataUrl('jpeg', picture), icon: dataUrl('png', icon) });
    // The text is already paths, so resvg need not scan the system's fonts.
    const image = await renderAsync(await satori(card, { ...SIZE, fonts }), { font: { loadSystemFonts: false } });
    return reply.type('image/png').send(image.asPng());
  });
});
