import sharp from 'sharp';
import { createEmptyPreview, type RenderOptions, renderOptionsSchema, type Preview } from '#contracts';
import type { RenderRequest } from '#rendering';
import { landscape, logo, svg } from './images.ts';
import { PAGES } from './samples.ts';

type Bytes = Uint8Array | null;

export function request(
  preview: Preview,
  sourceImage: Bytes = null,
  renderOptions: Partial<RenderOptions> = {},
  icon: Bytes = null,
): RenderRequest {
  return { preview, sourceImage, icon, renderOptions: renderOptionsSchema.parse(renderOptions) };
}

const photo = (width: number, height: number) => landscape(width, height).jpeg({ quality: 92 }).toBuffer();
const icon = () => logo(180, '#ffffff', '#713f7d').png().toBuffer();

const BYLINE = { author: 'Mara Lindqvist', publishedAt: '2026-03-02T23:30:00-08:00' };
const VIDEO = {
  type: 'video',
  url: 'https://media.example/v.mp4',
  mimeType: 'video/mp4',
  durationSeconds: 754,
} as const;

function createDocumentPage() {
  const lines = Array.from(
    { length: 24 },
    (_, index) =>
      `<rect x="140" y="${360 + 50 * index}" width="${index % 6 === 5 ? 520 : 920}" height="16" fill="#999"/>`,
  );
  return sharp(
    svg(
      1200,
      1700,
      `<rect width="1200" height="1700" fill="#fff"/><rect x="140" y="160" width="700" height="60"/>${lines.join('')}`,
    ),
  )
    .jpeg()
    .toBuffer();
}

/** One card for each layout, for the gallery and the golden images. */
export const LAYOUT_CARDS: Record<string, () => Promise<RenderRequest>> = {
  banner: async () => request({ ...PAGES.english, ...BYLINE }, await photo(1200, 630), {}, await icon()),
  'banner-dark': async () =>
    request(
      { ...PAGES.long, media: VIDEO, themeColor: '#e11d48' },
      await photo(1600, 900),
      { theme: 'dark' },
      await icon(),
    ),
  portrait: async () =>
    request(
      { ...PAGES.arabic, publishedAt: BYLINE.publishedAt, author: 'ليلى حسن', themeColor: '#0f766e' },
      await photo(800, 1200),
    ),
  logo: async () =>
    request({ ...PAGES.korean, themeColor: '#c2410c' }, await logo(512, '#ffffff', '#c2410c').png().toBuffer()),
  'transparent-logo': async () =>
    request(PAGES.russian, await logo(300, '#111111').png().toBuffer(), { theme: 'dark' }),
  'small-photo': async () => request({ ...PAGES.long, ...BYLINE }, await photo(450, 300), {}, await icon()),
  'tiny-photo': async () => request({ ...PAGES.greek, themeColor: '#0284c7' }, await photo(300, 170)),
  audio: async () =>
    request({ ...PAGES.english, ...BYLINE, media: { ...VIDEO, type: 'audio' }, themeColor: '#16a34a' }),
  document: async () =>
    request(
      {
        ...createEmptyPreview('https://files.example/r'),
        ...BYLINE,
        type: 'pdf',
        title: 'Tide tables of the northern coast',
        description: 'PDF document, 1.2 MB',
      },
      await createDocumentPage(),
    ),
  'host-only': async () => request(createEmptyPreview('https://www.dead.example/page')),
  compact: async () => request(PAGES.long, await photo(1200, 630), { layout: 'compact' }, await icon()),
  'compact-dark': async () => request(PAGES.hebrew, await photo(600, 600), { layout: 'compact', theme: 'dark' }),
  'compact-video': async () =>
    request({ ...PAGES.english, ...BYLINE, media: VIDEO }, await photo(1200, 630), { layout: 'compact' }, await icon()),
  'compact-text': async () =>
    request({ ...PAGES.long, ...BYLINE, themeColor: '#facc15' }, null, { layout: 'compact', theme: 'dark' }),
  'compact-pdf': async () =>
    request({ ...createEmptyPreview('https://files.example/r'), type: 'pdf', title: 'tide-tables.pdf' }, null, {
      layout: 'compact',
    }),
};

/** Returns a function that reads the color at fractions of the width and height. */
export async function createColorReader(image: Uint8Array) {
  const { data, info } = await sharp(image).ensureAlpha().raw().toBuffer({ resolveWithObject: true });
  return (across: number, down: number) => {
    const at = 4 * (Math.floor(down * info.height) * info.width + Math.floor(across * info.width));
    return [...data.subarray(at, at + 4)];
  };
}

export function expectColor(actual: number[], hex: string, tolerance = 14): void {
  const expected = [...Buffer.from(hex.slice(1), 'hex')];
  const isNear = expected.every((channel, index) => Math.abs(channel - actual[index]) <= tolerance);
  expect(isNear ? expected : actual).toEqual(expected);
}
