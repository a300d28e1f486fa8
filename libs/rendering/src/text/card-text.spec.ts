import { createEmptyPreview, type Preview } from '#contracts';
import { createCardText } from './card-text.ts';

const ETHIOPIC = /\p{sc=Ethiopic}/gu;
const copy = (page: Partial<Preview>) =>
  createCardText(
    { ...createEmptyPreview('https://www.site.example/'), ...page },
    (text) => new Set(text.match(ETHIOPIC)),
  );

test('a very long text is cut between graphemes', () => {
  for (let shift = 0; shift < 11; shift++) {
    expect(copy({ title: 'a'.repeat(shift) + '👨‍👩‍👧‍👦'.repeat(100) }).title).toMatch(/^a*(?:👨‍👩‍👧‍👦)+…$/u);
  }
});

test('a text in a script with no font is left out, and a stray word of it is dropped', () => {
  expect(copy({ title: 'ሰላም ለዓለም', description: 'Hello is ሰላም in Amharic' })).toMatchObject({
    title: null,
    description: 'Hello is in Amharic',
  });
});

test('repeated text is omitted', () => {
  expect(copy({ title: 'Home', description: 'Home', siteName: 'WWW.Site.Example' })).toMatchObject({
    description: null,
    siteName: null,
    host: 'site.example',
  });
});

test('a long host keeps its end', () => {
  expect(copy({ url: `https://bank.example.${'x'.repeat(60)}.other.example/` }).host).toMatch(/^…x+\.other\.example$/);
});

test.each([
  ['iPhone 15 يصل إلى الأسواق', true],
  ['The word שלום means peace', false],
])('%s runs right to left: %s', (title, expected) => expect(copy({ title }).rightToLeft).toBe(expected));

test.each([
  ['ja-JP', '骨', 'jp'],
  ['zh-Hant', '骨', 'tc'],
  ['zh-HK', '骨', 'tc'],
  ['zh-Hans-HK', '骨', 'sc'],
  ['ko', '骨', 'kr'],
  [null, '骨の話', 'jp'],
  ['zh', '我們的骨', 'tc'],
  ['en', '骨', 'sc'],
])('language %s and the title %s take the %s forms', (language, title, form) => {
  expect(copy({ language, title }).hanForm).toBe(form);
});

test.each([
  ['ตลาดน้ำยามเช้า', 'ตลาด|น้ำ|ยาม|เช้า'],
  ['海辺の喫茶店をめぐる', '海辺の|喫茶店をめぐる'],
])('%s may break only between words', (title, marked) => {
  expect(copy({ title }).title!.replaceAll('\u200b', '|')).toBe(marked);
});

test('no line can start with a dash or a closing mark, or end with an opening one', () => {
  expect(copy({ title: 'Infox : « non » - 5 -3' }).title).toBe('Infox_: «_non_»_- 5 -3'.replaceAll('_', '\u00a0'));
});

test.each([
  ['Москва\u0301', 'Москва\u0301'],
  ['s\u0336a\u0336le\u0336', 's\u0336a\u0336le\u0336'],
  ['東\u0336\u0301京\u20dd', '東京'],
  ['Vie\u0323\u0302t, \u1eb9\u0301, 1\ufe0f\u20e3', 'Vi\u1ec7t, \u1eb9\u0301, 1\ufe0f\u20e3'],
])('%s keeps only the marks that can sit on their letters', (title, drawn) => {
  expect(copy({ title }).title).toBe(drawn);
});

test.each([
  ['ｶﾞﾝﾀﾞﾑ ｱｲｽ', 'ガンダム ｱｲｽ'],
  ['(\uff9f∀\uff9f) あ\u3099', '(゜∀゜) あ゛'],
  ['Acme®\ufe0f ✔\ufe0f ➕ ❤\ufe0f', 'Acme® ✓ + ❤\ufe0f'],
  ['شكرا \u064bجدا\u064b', 'شكرا جدا\u064b'],
])('%s is drawn as %s', (title, expected) => expect(copy({ title }).title!.replaceAll('\u200b', '')).toBe(expected));
