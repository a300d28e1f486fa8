import { expectGolden } from '../../test/golden.ts';
import { SCRIPT_TITLES } from '../../test/script-samples.ts';
import { fromRaster } from '../raster.ts';
import { markLineBreaks, normalizeGlyphs } from './card-text.ts';
import { findMissingGlyphs, selectFonts } from './font-selection.ts';
import { isRightToLeft } from './scripts.ts';
import { TextRenderer } from './text-renderer.ts';

const textRenderer = new TextRenderer(undefined);

test.each(Object.entries(SCRIPT_TITLES))(
  '%s text keeps every character and matches its golden image',
  async (name, title) => {
    expect([normalizeGlyphs(title), ...findMissingGlyphs(title, 'sc')]).toEqual([title.normalize()]);
    const text = markLineBreaks(normalizeGlyphs(title));
    const style = { width: 400, padding: 8, fontSize: 24, fontWeight: 700, lineHeight: 1.7, backgroundColor: '#fff' };
    const root = { type: 'text', text, dir: isRightToLeft(text) ? 'rtl' : 'ltr', style } as const;
    const raster = await textRenderer.render({ root, width: 400, text, hanForm: 'sc', icon: null });
    await expectGolden(`script-${name}`, await fromRaster(raster).png().toBuffer());
  },
);

test.each([
  ['Plain text · café', ['inter']],
  ['Москва', ['inter']],
  ['Москва\u0301', ['extended-latin', 'inter']],
  ['ខ្មែរ and తెలుగు', ['inter', 'khmer', 'telugu']],
  ['《山》、水。', ['inter', 'sc']],
])('%s loads only %j', (text, expectedFamilies) => {
  expect(selectFonts(text, 'sc').familyNames).toEqual(expectedFamilies);
});

test.each([
  ['ទន្លេមេគង្គក្នុងរាជធានី។', 'ទន្លេមេគង្គ|ក្នុង|រាជធានី។'],
  ['ການຍ່າງຕອນເຊົ້າ', 'ການ|ຍ່າງ|ຕອນເຊົ້າ'],
  ['မြို့တွင်။', 'မြို့|တွင်။'],
])('%s can break only between words', (text, expected) => {
  expect(markLineBreaks(text).replaceAll('\u200b', '|')).toBe(expected);
});

test.each(['adlam', 'nko', 'syriac', 'thaana', 'urdu'] as const)('%s runs right to left', (name) => {
  expect(isRightToLeft(SCRIPT_TITLES[name])).toBe(true);
});

test('letterlike mathematical symbols have a font', () => {
  expect([...findMissingGlyphs('ℝℂℕℤℚ ℎℒℋℯ ℵ', 'sc')]).toEqual([]);
});
