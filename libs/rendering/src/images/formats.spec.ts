import { Jimp } from 'jimp';
import sharp from 'sharp';
import { createColorReader, expectColor } from '../../test/cards.ts';
import { useRenderer } from '../../test/renderer.ts';
import { landscape, logo, quadrants, svg } from '../../test/images.ts';
import { PAGES } from '../../test/samples.ts';

const { render, renderToBytes } = useRenderer();
const source = () => quadrants(240, 160);
const flat = async () => sharp(await source().png().toBuffer());
const viaJimp = async (type: 'image/bmp' | 'image/x-icon') =>
  (await Jimp.fromBuffer(await source().png().toBuffer())).getBuffer(type);

async function animated(format: 'gif' | 'webp') {
  const frames = [await source().png().toBuffer(), await (await flat()).flop().png().toBuffer()];
  return sharp(frames, { join: { animated: true } })
    .toFormat(format)
    .toBuffer();
}

async function withStrayBytes() {
  const jpeg = await source().jpeg().toBuffer();
  const at = jpeg.indexOf(Buffer.from([0xff, 0xda]));
  return Buffer.concat([jpeg.subarray(0, at), Buffer.alloc(3), jpeg.subarray(at)]);
}

const FILES: Record<string, () => Promise<Buffer>> = {
  JPEG: () => source().jpeg().toBuffer(),
  'progressive JPEG': () => source().jpeg({ progressive: true }).toBuffer(),
  'JPEG with stray bytes between its segments': withStrayBytes,
  'CMYK JPEG': async () => (await flat()).withIccProfile('cmyk').toColourspace('cmyk').jpeg().toBuffer(),
  'Display P3 JPEG': () => source().withIccProfile('p3').jpeg().toBuffer(),
  'EXIF-rotated JPEG': async () => (await flat()).rotate(270).withMetadata({ orientation: 6 }).jpeg().toBuffer(),
  'EXIF-mirrored JPEG': async () => (await flat()).flop().withMetadata({ orientation: 2 }).jpeg().toBuffer(),
  '16-bit PNG': () => source().toColourspace('rgb16').png().toBuffer(),
  'palette PNG': () => source().png({ palette: true }).toBuffer(),
  WebP: () => source().webp().toBuffer(),
  'animated WebP': () => animated('webp'),
  'animated GIF': () => animated('gif'),
  AVIF: () => source().avif({ effort: 0 }).toBuffer(),
  BMP: () => viaJimp('image/bmp'),
  ICO: () => viaJimp('image/x-icon'),
};

test.each(Object.entries(FILES))(
  'a %s is auto-oriented, keeps its colors and loses its metadata',
  async (name, make) => {
    const { image, icon } = await render(PAGES.english, await make(), { layout: 'picture' }, await make());
    expect(image).toMatchObject({ width: 240, height: 160 });
    expect(icon).toMatchObject({ format: 'png', width: 64, height: 43 });
    // The CMYK gamut is smaller than that of sRGB.
    const tolerance = name.startsWith('CMYK') ? 60 : 10;
    for (const { bytes } of [image!, icon!]) {
      const at = await createColorReader(bytes);
      expectColor(at(0.25, 0.25), '#d03030', tolerance);
      expectColor(at(0.75, 0.25), '#30a040', tolerance);
      expectColor(at(0.25, 0.75), '#3050c0', tolerance);
      const { exif, icc, xmp } = await sharp(bytes).metadata();
      expect(exif ?? icc ?? xmp).toBeUndefined();
    }
  },
);

test('a grayscale image fills its banner', async () => {
  const gray = await sharp(await quadrants(1200, 630).png().toBuffer())
    .toColourspace('b-w')
    .jpeg()
    .toBuffer();
  const [red, green, blue] = (await createColorReader(await renderToBytes(PAGES.english, gray)))(0.1, 0.02);
  expect([green, blue]).toEqual([red, red]);
  expect(red).toBeLessThan(160);
});

test('a small SVG with a byte order mark is rendered at full size', async () => {
  const file = Buffer.concat([Buffer.from('\ufeff\r\n'), svg(24, 12, '<rect width="24" height="12" fill="#d03030"/>')]);
  const { image } = await render(PAGES.english, file, { layout: 'picture', width: 640 });
  expect(image).toMatchObject({ width: 640, height: 320 });
  expectColor((await createColorReader(image!.bytes))(0.5, 0.5), '#d03030');
});

test('the picture layout shrinks to the requested width, and has no image without a source image', async () => {
  const { image } = await render(PAGES.english, await landscape(1000, 500).jpeg().toBuffer(), {
    layout: 'picture',
    width: 320,
  });
  expect(image).toMatchObject({ width: 320, height: 160 });
  expect(await render(PAGES.english, null, { layout: 'picture' })).toEqual({
    image: null,
    icon: null,
    pictureFailed: false,
  });
});

test('a transparent image keeps its alpha as PNG, and stays visible as JPEG', async () => {
  const white = await logo(200, '#ffffff').png().toBuffer();
  const png = await createColorReader(await renderToBytes(PAGES.english, white, { layout: 'picture', format: 'png' }));
  expect(png(0.02, 0.02)[3]).toBe(0);
  const jpeg = await createColorReader(await renderToBytes(PAGES.english, white, { layout: 'picture' }));
  expectColor(jpeg(0.02, 0.02), '#1c2029');
  expectColor(jpeg(0.4, 0.6), '#ffffff');
});
