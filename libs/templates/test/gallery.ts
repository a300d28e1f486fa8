// Regenerates docs/gallery/templates.jpg: npm run gallery:templates
import sharp from 'sharp';
import { resolvePackagePath } from '#config';
import { landscape } from '../../rendering/test/images.ts';
import { render } from '../../sdk/src/local.ts';
import { BUILT_IN_TEMPLATES } from '../src/index.ts';

const assets = {
  logo: Buffer.from(
    '<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64"><rect width="64" height="64" rx="14" fill="#0ea5e9"/><path d="M16 44 32 16 48 44z" fill="#fff"/></svg>',
  ),
  photo: await landscape(800, 630).jpeg().toBuffer(),
};
const COLUMNS = [
  {
    title: 'Queues make slow links harmless',
    description: 'How we accept at once, work behind a queue and spend a socket, never a worker, on waiting.',
    site: 'Acme Engineering',
    author: 'Ada Park',
    date: 'January 8, 2027',
    section: 'Guides / Queues',
    version: 'v2.4.0',
    price: '$49',
    location: 'Seoul, Korea',
    image: 'asset:photo',
    avatar: 'asset:photo',
  },
  { title: 'Hello, world' },
  {
    title: `Why somebody else’s dead link should never slow yours 🎉${', and other things that we learned'.repeat(5)}`,
  },
  { title: '죽은 링크가 여러분의 서비스를 느리게 만들지 않도록 하는 방법' },
  { title: 'كيف نمنع الروابط الميتة من إبطاء خدمة linkcard في عام 2027' },
];

const tiles: Buffer[] = [];
for (const template of BUILT_IN_TEMPLATES.keys()) {
  for (const data of COLUMNS) {
    const { image } = await render({ template, data: { logo: 'asset:logo', ...data }, assets });
    tiles.push(await sharp(image.bytes).resize(320).png().toBuffer());
  }
}
const background = '#c9ced8';
await sharp(tiles, { join: { across: COLUMNS.length, shim: 10, background } })
  .extend({ top: 10, bottom: 10, left: 10, right: 10, background })
  .jpeg({ quality: 85, chromaSubsampling: '4:4:4' })
  .toFile(resolvePackagePath('docs/gallery/templates.jpg'));
