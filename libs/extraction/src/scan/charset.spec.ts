import { og, extractTestPreview, url } from '../../test/pages.ts';
import { createExtractor } from '../index.ts';

const latin1 = (text: string) => Buffer.from(text, 'latin1');

// The Shift_JIS and Big5 samples hold a character whose second byte is a backslash.
describe.each([
  ['euc-kr', 'ks_c_5601-1987', 'c7d1b1db', '한글'],
  ['shift_jis', 'x-sjis', '955c8ea6', '表示'],
  ['gbk', 'GB2312', 'd6d0cec4', '中文'],
  ['big5', 'Big5-HKSCS', 'a6a8a55c', '成功'],
  ['windows-1251', 'CP1251', 'cff0e8e2e5f2', 'Привет'],
])('%s', (label, alias, hex, text) => {
  const raw = Buffer.from(hex, 'hex').toString('latin1');
  const tags = `<title>${raw}</title>${og('description', `${raw}!`)}<script type="application/ld+json">{"@type":"Article","author":"${raw}"}</script>`;
  const expected = { title: text, description: `${text}!`, author: text };

  test.each([
    ['the header', tags, `text/html; charset=${label}`],
    ['a quoted alias in the header', tags, `text/html;Charset="${alias}"`],
    ['the header against a meta', `<meta charset=utf-8>${tags}`, `text/html; charset=${label}`],
    ['a meta', `<meta charset="${label}">${tags}`, 'text/html'],
    ['a meta against a Latin-1 header', `<meta charset=${label}>${tags}`, 'text/html; charset=ISO-8859-1'],
    ['a meta against a UTF-8 header', `<meta charset=${label}>${tags}`, 'text/html; charset=utf-8'],
    ['the header against another legacy meta', `<meta charset=koi8-r>${tags}`, `text/html; charset=${label}`],
    ['http-equiv', `<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=${alias}">${tags}`, undefined],
    ['a late meta', `${tags}${' '.repeat(2000)}<meta charset=${label}>`, undefined],
    ['a meta, when the header names nothing known', `<meta charset=${label}>${tags}`, 'text/html; charset=none'],
  ])('by %s', (_, html, contentType) =>
    expect(extractTestPreview(latin1(html), { contentType })).toMatchObject(expected),
  );

  test('a byte at a time', () => {
    const extractor = createExtractor({ url });
    for (const byte of latin1(`<meta charset=${label}>${tags}`)) extractor.write(Uint8Array.of(byte));
    expect(extractor.end().preview).toMatchObject(expected);
  });
});

test.each([
  ['a UTF-16 BOM', Buffer.from('\ufeff<title>한글</title>', 'utf16le'), undefined, '한글'],
  ['a UTF-8 BOM against the header', '\ufeff<title>한글</title>', 'text/html; charset=gbk', '한글'],
  ['UTF-8 under a stale meta', '<meta charset=gbk><title>한글</title>', undefined, '한글'],
  ['UTF-8 under a default header', '<title>Café</title>', 'text/html; charset=ISO-8859-1', 'Café'],
  [
    'declared UTF-8 under a legacy header',
    '<meta charset=utf-8><title>Привет</title>',
    'text/html; charset=cp1251',
    'Привет',
  ],
  ['UTF-8 under an unknown header', '<meta charset=gbk><title>한글</title>', 'text/html; charset=none', '한글'],
  ['GBK that is also valid UTF-8', latin1('<title>\xc2\xa1</title>'), 'text/html; charset=gbk', '隆'],
  ['undeclared Western text', latin1('<title>\x93Caf\xe9\x94</title>'), undefined, '“Café”'],
])('decodes %s', (_, page, contentType, title) => expect(extractTestPreview(page, { contentType }).title).toBe(title));

test.each([
  ['an XML declaration', '<?xml version="1.0" encoding="windows-1251"?>', 'cff0e8e2e5f2', 'Привет'],
  ['lang=ru', '<html lang=ru>', 'cff0e8e2e5f2', 'Привет'],
  ['lang=lt', '<html lang=lt>', 'c0fe756f6c6173', 'Ąžuolas'],
  ['lang=ko', '<html lang=ko>', 'c7d1b1db', '한글'],
  ['lang=ja and Shift_JIS bytes', '<html lang=ja>', '82a082a2', 'あい'],
  ['lang=ja and EUC-JP bytes', '<html lang=ja>', 'a4a2a4a4', 'あい'],
  ['UTF-8 bytes despite lang=ja', '<html lang=ja>', 'e38182', 'あ'],
])('without a charset, %s selects the encoding', (_, start, hex, expected) => {
  const page = Buffer.concat([latin1(`${start}<title>`), Buffer.from(hex, 'hex'), latin1('</title>')]);
  expect(extractTestPreview(page, { contentType: 'text/html' }).title).toBe(expected);
});

test.each([
  ['MS949', 'c7d1b1db', '한글'],
  ['euc_kr', 'c7d1b1db', '한글'],
  ['cp932', '955c8ea6', '表示'],
  ['cp936', 'd6d0cec4', '中文'],
  ['win-1251', 'cff0e8e2e5f2', 'Привет'],
])('the nonstandard label %s applies in the header and in a meta', (label, hex, expected) => {
  const title = `<title>${Buffer.from(hex, 'hex').toString('latin1')}</title>`;
  expect(extractTestPreview(latin1(title), { contentType: `text/html; charset=${label}` }).title).toBe(expected);
  expect(extractTestPreview(latin1(`<meta charset=${label}>${title}`)).title).toBe(expected);
});

test.each([
  ['ISO-8859-1', 'utf-8'],
  ['utf-8', 'ISO-8859-1'],
])('with %s in the header and %s in a meta, a page may mix both encodings', (header, label) => {
  const page = Buffer.concat([
    Buffer.from(`<meta charset=${label}><title>Café</title>`),
    latin1(og('description', 'Crème')),
  ]);
  expect(extractTestPreview(page, { contentType: `text/html; charset=${header}` })).toMatchObject({
    title: 'Café',
    description: 'Crème',
  });
});
