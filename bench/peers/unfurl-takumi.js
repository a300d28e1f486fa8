import { Renderer } from '@takumi-rs/core';
import { unfurl } from 'unfurl.js';
import { download, fonts, layOut, serve, SIZE } from './common.js';

const renderer = new Renderer();
for (const font of fonts) await renderer.registerFont(font);

const parts = {
  box: (style, children) => ({
    type: 'container',
    style: { display: 'flex', ...style },
    children: children.filter(Boolean),
  }),
  image: (src, style) => ({ type: 'image', src, style }),
  text: (text, style) => ({ type: 'text', text, style: { display: 'block', textOverflow: 'ellipsis', ...style } }),
};

await serve((app) =>
  app.get('/v1/render', async ({ query }, reply) => {
    const { open_graph: tags, favicon: icon } = await unfurl(query.url, { oembed: false });
    const picture = tags.images?.[0].url;
    const images = await Promise.all(
      [picture, icon].filter(Boolean).map(async (src) => ({ src, data: await download(src) })),
    );
    const card = layOut(parts, { ...tags, siteName: tags.site_name, picture, icon });
    return reply.type('image/jpeg').send(await renderer.render(card, { ...SIZE, format: 'jpeg', quality: 82, images }));
  }),
);
