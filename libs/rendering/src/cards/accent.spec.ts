import * as fc from 'fast-check';
import sharp from 'sharp';
import { THEMES } from '#contracts';
import { createColorReader, expectColor } from '../../test/cards.ts';
import { logo } from '../../test/images.ts';
import { useRenderer } from '../../test/renderer.ts';
import { PAGES } from '../../test/samples.ts';
import { formatHexColor, getContrastRatio } from '../color.ts';
import { createPalette } from './palette.ts';

const { renderToBytes } = useRenderer();
const configured = useRenderer({ LINKCARD_ACCENT_COLOR: '#f80' });
const greenIcon = await logo(64, '#166534', '#ffffff').png().toBuffer();
const blackIcon = await logo(64, '#000000').png().toBuffer();
const readAccent = async (card: Promise<Uint8Array>) => (await createColorReader(await card))(0.5, 0.995);

test.each([
  ['the theme color', '#9f1239', greenIcon, {}, '#9f1239'],
  ["the icon's color without a theme color", null, greenIcon, {}, '#166534'],
  ["the icon's color for a white theme color", '#ffffff', greenIcon, {}, '#166534'],
  ['slate for a monochrome icon', null, blackIcon, {}, '#334155'],
  ['blue without either', null, null, {}, '#2563eb'],
  ["the request's color before the site's", '#9f1239', greenIcon, { accentColor: '#fc0' }, '#ffcc00'],
])('the accent is %s', async (_, themeColor, icon, options, expected) =>
  expectColor(await readAccent(renderToBytes({ ...PAGES.english, themeColor }, null, options, icon)), expected),
);

test('accentColor=auto overrides LINKCARD_ACCENT_COLOR', async () => {
  const preview = { ...PAGES.english, themeColor: '#9f1239' };
  expectColor(await readAccent(configured.renderToBytes(preview)), '#ff8800');
  expectColor(await readAccent(configured.renderToBytes(preview, null, { accentColor: 'auto' })), '#9f1239');
});

test('any color gives text, and an automatic accent, a contrast of 4.5:1', () => {
  const color = fc.tuple(fc.nat(255), fc.nat(255), fc.nat(255)).map(formatHexColor);
  const property = fc.property(fc.constantFrom(...THEMES), color, fc.boolean(), (theme, hex, isExact) => {
    const { accent, accentText, onAccent, surface, background } = createPalette(theme, hex, isExact);
    for (const ground of [surface, background]) {
      expect(getContrastRatio(isExact ? accentText : accent, ground)).toBeGreaterThanOrEqual(4.5);
    }
    expect(getContrastRatio(onAccent, accent)).toBeGreaterThanOrEqual(4.5);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each(THEMES.flatMap((theme) => ['#ffffff', '#000000'].map((fill) => ({ theme, fill }))))(
  'an icon of $fill on transparency is visible on a $theme card',
  async ({ theme, fill }) => {
    const renderWithShape = async (shape: string) => {
      const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64"><path d="${shape}" fill="${fill}"/></svg>`;
      const icon = await sharp(Buffer.from(svg)).png().toBuffer();
      return sharp(await renderToBytes(PAGES.english, null, { theme }, icon))
        .grayscale()
        .raw()
        .toBuffer();
    };
    const [left, right] = [await renderWithShape('M0 0h30v64H0z'), await renderWithShape('M34 0h30v64H34z')];
    expect(left.filter((value, index) => Math.abs(value - right[index]) > 128).length).toBeGreaterThan(300);
  },
);
