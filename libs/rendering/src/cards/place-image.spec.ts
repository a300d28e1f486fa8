import sharp from 'sharp';
import { createColorReader } from '../../test/cards.ts';
import { useRenderer } from '../../test/renderer.ts';
import { landscape, svg } from '../../test/images.ts';
import { PAGES } from '../../test/samples.ts';

const { render, renderToBytes } = useRenderer();
const spot = (left: number, top: number, side: number) =>
  `<rect x="${left}" y="${top}" width="${side}" height="${side}" fill="#00ff00"/>`;
const stripes = (left: number, top: number, width: number, height: number) =>
  `<path d="M${left} ${top + height / 2}h${width}" stroke="#fff" stroke-width="${height}" stroke-dasharray="7"/>`;

async function photoWith(width: number, height: number, shapes: string) {
  return sharp(await landscape(width, height).png().toBuffer())
    .composite([{ input: svg(width, height, shapes) }])
    .jpeg()
    .toBuffer();
}

/** The size at which the green spots of an image appear on its card. */
async function spotsOn(sourceImage: Buffer, layout: 'large' | 'compact' = 'large') {
  const data = await sharp(await renderToBytes(PAGES.english, sourceImage, { layout }))
    .raw()
    .toBuffer();
  let [left, right, top, bottom] = [Infinity, -1, Infinity, -1];
  for (let at = 0; at < data.length; at += 3) {
    if (data[at] > 90 || data[at + 1] < 190 || data[at + 2] > 90) continue;
    const [x, y] = [(at / 3) % 1200, Math.floor(at / 3600)];
    [left, right, top, bottom] = [Math.min(left, x), Math.max(right, x), Math.min(top, y), Math.max(bottom, y)];
  }
  return { width: right - left + 1, height: bottom - top + 1 };
}

function expectWholeSquare({ width, height }: { width: number; height: number }) {
  expect(width).toBeGreaterThan(15);
  expect(Math.abs(width - height)).toBeLessThanOrEqual(3);
}

test.each([
  ['top', 1200, 900, 500, 30, 'large'],
  ['bottom', 1200, 900, 200, 690, 'large'],
  ['left', 1200, 400, 20, 100, 'compact'],
  ['right', 1200, 400, 990, 100, 'compact'],
] as const)('the crop follows a subject at the %s', async (_, width, height, left, top, layout) => {
  const subject = spot(left, top, 180) + stripes(left + 15, top + 15, 150, 150);
  expectWholeSquare(await spotsOn(await photoWith(width, height, subject), layout));
});

test.each([1300, 2400])('a portrait of 800 by %i keeps its top, however detailed the rest is', async (height) => {
  expectWholeSquare(
    await spotsOn(await photoWith(800, height, spot(300, 50, 200) + stripes(0, height / 2, 800, height / 2))),
  );
});

test('a small logo is not enlarged', async () => {
  const sourceImage = await sharp(svg(200, 200, `<rect width="200" height="200" fill="#fff"/>${spot(50, 50, 100)}`))
    .png()
    .toBuffer();
  expect(await spotsOn(sourceImage)).toEqual({ width: expect.closeTo(100, -0.7), height: expect.closeTo(100, -0.7) });
});

test('a transparent image loses its empty margins, and is enlarged by at most 1.5', async () => {
  const sourceImage = await sharp(svg(600, 600, spot(20, 20, 100)))
    .png()
    .toBuffer();
  expect(await spotsOn(sourceImage)).toEqual({ width: expect.closeTo(143, -1.2), height: expect.closeTo(143, -1.2) });
});

test.each(['#102040', 'url(#wash)'])('a poster on %s is shown whole, not cut through its lettering', async (ground) => {
  const wash =
    '<linearGradient id="wash" x2="1" y2="1"><stop stop-color="#c40"/><stop offset="1" stop-color="#409"/></linearGradient>';
  const lettering = [40, 280, 520].map((top) => stripes(100, top, 800, 70)).join('');
  const corners = spot(300, 15, 20) + spot(880, 595, 20);
  const poster = svg(1200, 630, `${wash}<rect width="1200" height="630" fill="${ground}"/>${lettering}${corners}`);
  expectWholeSquare(await spotsOn(await sharp(poster).jpeg().toBuffer()));
});

test.each([
  [1, 1],
  [48, 48],
  [2000, 8],
  [3000, 249],
  [32, 385],
])('an image of %i by %i gives the text card, and is not a failure', async (width, height) => {
  const { image, pictureFailed } = await render(PAGES.english, await landscape(width, height).png().toBuffer());
  expect([image!.hash, pictureFailed]).toEqual([(await render(PAGES.english)).image!.hash, false]);
});

test.each([
  [32, 384],
  [3000, 250],
  [601, 353],
  [799, 613],
  [801, 615],
  [121, 119],
  [421, 1001],
])('an image of %i by %i fits', async (width, height) => {
  const sourceImage = await landscape(width, height).png().toBuffer();
  for (const layout of ['large', 'compact'] as const) {
    const { image, pictureFailed } = await render(PAGES.long, sourceImage, { layout });
    expect(pictureFailed).toBe(false);
    expect(image!.hash).not.toBe((await render(PAGES.long, null, { layout })).image!.hash);
  }
});

test.each([
  [400, 400],
  [450, 300],
  [500, 281],
  [300, 200],
])('a photo of %i by %i leaves no empty panel', async (width, height) => {
  const readColor = await createColorReader(
    await renderToBytes(PAGES.english, await landscape(width, height).jpeg().toBuffer()),
  );
  // The panel's tint has no channel below 200, and every part of the photo has one.
  for (const y of [0.01, 0.99]) expect(Math.min(...readColor(0.01, y))).toBeLessThan(200);
});
