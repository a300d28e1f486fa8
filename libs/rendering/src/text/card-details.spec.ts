import { PAGES } from '../../test/samples.ts';
import { removeCutWord } from './card-details.ts';
import { createCardText } from './card-text.ts';

const getText = (fields: object) => createCardText({ ...PAGES.english, ...fields }, () => new Set());

test.each([
  ['NINE DAYS ON THE HIGH RIDGE.', null],
  ['Nine days on the high…', null],
  ['Nine days on the high ridge | Field Notes', null],
  ['Read: Nine days on the high ridge', null],
  ['Nine days on the high ridge. We walked from hut to hut.', 'We walked from hut to hut.'],
  ['Nine days on the high ridge taught us to pack less.', 'Nine days on the high ridge taught us to pack less.'],
])('the description "%s" is drawn as %j', (description, expected) =>
  expect(getText({ description }).description).toBe(expected),
);

test.each([
  [{ publishedAt: '2026-03-02T23:30:00-08:00' }, 'Mar 2, 2026'],
  [{ publishedAt: '2026-03-02', language: 'de' }, '2. März 2026'],
  [{ publishedAt: '2026-03-02', language: null, title: '山间笔记' }, '2026-03-02'],
  [{ publishedAt: null }, null],
])('the date of %j is %s', (fields, expected) => expect(getText(fields).date).toBe(expected));

test.each([
  ['Harbour News - Latest News & Headlines', 'Harbour News'],
  ['Tides | By Joe', 'Tides'],
  ['Stadt-Anzeiger', 'Stadt-Anzeiger'],
])('the site name %s is drawn as %s', (siteName, expected) => expect(getText({ siteName }).siteName).toBe(expected));

test('an author who is the site is not drawn twice', () => {
  expect(getText({ author: 'field notes' }).author).toBeNull();
  expect(getText({ author: 'Fieldnotes', siteName: null }).author).toBeNull();
  expect(getText({ author: 'Mara Lindqvist' }).author).toBe('Mara Lindqvist');
});

test.each([
  [7, '0:07'],
  [754, '12:34'],
  [3723, '1:02:03'],
  [null, null],
])('a duration of %s seconds is %s', (durationSeconds, expected) =>
  expect(getText({ media: { type: 'video', durationSeconds } }).media).toEqual({ duration: expected }),
);

test.each([
  [`${'word '.repeat(20)}student, journali...`, `${'word '.repeat(20)}student…`],
  [`${'word '.repeat(20)}a list (...)`, `${'word '.repeat(20)}a list…`],
  [`${'word '.repeat(20)}ends. It has tried to`, `${'word '.repeat(20)}ends. It has tried to…`],
  [`${'word '.repeat(20)}without a period`, `${'word '.repeat(20)}without a period`],
  ['Wait for it...', 'Wait for it...'],
])('a word that the site may have cut is dropped from a long description only: %#', (description, expected) => {
  expect(removeCutWord(description)).toBe(expected);
});
