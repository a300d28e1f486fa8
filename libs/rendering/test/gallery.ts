// Regenerates docs/gallery: npm run gallery
import { mkdirSync, writeFileSync } from 'node:fs';
import sharp from 'sharp';
import { createRenderer, type RenderRequest, readRenderSettings } from '#rendering';
import { resolvePackagePath } from '#config';
import { LAYOUT_CARDS, request } from './cards.ts';
import { PAGES } from './samples.ts';

const renderer = createRenderer(readRenderSettings({}));
const render = async (card: RenderRequest) => (await renderer.render(card)).image!.bytes;
const getGalleryPath = (name: string) => resolvePackagePath('docs', 'gallery', name);

/** Three columns of 400 pixels, the size in a chat. */
async function sheet(name: string, cards: RenderRequest[]): Promise<void> {
  const tiles = await Promise.all(
    cards.map(async (card) =>
      sharp(await render(card))
        .resize(400)
        .png()
        .toBuffer(),
    ),
  );
  const background = '#c9ced8';
  await sharp(tiles, { join: { across: 3, shim: 12, background, valign: 'centre' } })
    .extend({ top: 12, bottom: 12, left: 12, right: 12, background })
    .jpeg({ quality: 85, chromaSubsampling: '4:4:4' })
    .toFile(getGalleryPath(name));
}

mkdirSync(getGalleryPath(''), { recursive: true });
writeFileSync(getGalleryPath('card.jpg'), await render(await LAYOUT_CARDS.banner()));
await sheet('layouts.jpg', await Promise.all(Object.values(LAYOUT_CARDS).map((make) => make())));
const scripts = Object.values(PAGES).filter((page) => page !== PAGES.long && page !== PAGES.mixed);
await sheet(
  'scripts.jpg',
  scripts.map((page, index) => request(page, null, { theme: index % 2 ? 'dark' : 'light' })),
);
await renderer.close();
