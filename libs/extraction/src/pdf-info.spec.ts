import { createFilePreview, mergePdfInfo } from './index.ts';

const filePreview = createFilePreview('https://example.com/a.pdf', 'application/pdf');

test.each([
  ['PowerPoint-Präsentation', 'Windows-Benutzer'],
  ['Presentación de PowerPoint', 'Usuario de Microsoft Office'],
  ['슬라이드 1', 'user1'],
  ['(Untitled document)', '(anonymous)'],
  ['Layout 1', 'Администратор'],
  ['보고서.hwp', 'Microsoft Office User'],
])('the defaults %s and %s are ignored', (title, author) =>
  expect(mergePdfInfo(filePreview, { title, author })).toMatchObject({ title: 'a.pdf', author: null }),
);

test.each(['Mastering PowerPoint', 'Document layout analysis', 'Café — menu', '1984', '潮汐表', 'Tides\0'])(
  'the title %j is kept',
  (title) => expect(mergePdfInfo(filePreview, { title, author: '' }).title).toBe(title.replace('\0', '')),
);

test('UTF-8 without a BOM is decoded, or ignored if a byte was lost', () => {
  expect(mergePdfInfo(filePreview, { title: 'CafÃ© â•ﬁ menu', author: 'JosÃ©' })).toMatchObject({
    title: 'Café – menu',
    author: 'José',
  });
  expect(mergePdfInfo(filePreview, { title: 'StraÃ\0e', author: '' }).title).toBe('a.pdf');
});
