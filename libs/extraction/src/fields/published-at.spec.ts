import { article, ld, longText, meta, og, extractTestPreview, prose, underHeadline } from '../../test/pages.ts';

test.each([
  ['2020-05-03T01:02:03.456+0900', '2020-05-03T01:02:03+09:00'],
  ['2020-05-03 01:02', '2020-05-03T01:02:00'],
  ['Sun, 03 May 2020 13:02:03 GMT', '2020-05-03T13:02:03Z'],
  ['May 3, 2020 at 1:02 pm EDT', '2020-05-03T13:02:00-04:00'],
  ['1588467723', '2020-05-03T01:02:03Z'],
  ['20200503', '2020-05-03'],
  ['2020-02-30', null],
  ['0001-01-01T00:00:00Z', null],
  ['1970-01-01T00:00:00Z', null],
  ['yesterday', null],
])('the declared %s is %s', (text, date) =>
  expect(extractTestPreview(meta('article:published_time', text)).publishedAt).toBe(date),
);

test.each([
  ['en', 'May 3rd, 2020'],
  ['en', '3rd of May 2020'],
  ['en', '03-May-20'],
  ['en-US', '05/03/2020'],
  ['en-GB', '03/05/2020'],
  ['de', '03.05.20'],
  ['en', 'Sonntag, 3. Mai 2020'],
  ['fr', 'le 3 mai 2020'],
  ['es', '3 de mayo de 2020'],
  ['it', '3 maggio 2020'],
  ['pl', '3 maja 2020'],
  ['cs', '3. května 2020'],
  ['fi', '3. toukokuuta 2020'],
  ['hu', '2020. május 3.'],
  ['tr', '3 Mayıs 2020'],
  ['ru', '3 мая 2020 г.'],
  ['uk', '3 травня 2020'],
  ['el', '3 Μαΐου 2020'],
  ['ar', '3 مايو 2020'],
  ['vi', 'ngày 3 tháng 5 năm 2020'],
  ['ja', '2020年5月3日'],
  ['ko', '2020. 5. 3.'],
  ['ko', '20.05.03'],
])('in %s, %s is read', (language, text) =>
  expect(extractTestPreview(underHeadline(`<p>${text}</p>`, language)).publishedAt).toBe('2020-05-03'),
);

test.each([
  ['a tag by its name', meta('last-modified-date', '2021-01-01') + meta('parsely-pub-date', '2020-05-03')],
  ['the head before the body', `${meta('pubdate', '2020-05-03')}<body>${article({ datePublished: '2021-01-01' })}`],
  [
    'a time element',
    underHeadline('<time class=updated datetime=2021-01-01></time><time datetime=2020-05-03>Sunday</time>'),
  ],
  ['pubdate', underHeadline('<time class=updated pubdate datetime=2020-05-03>Sunday</time>')],
  ['hAtom', underHeadline('<abbr class="published updated" title=2020-05-03>Sunday</abbr>')],
  ['RDFa', underHeadline('<span property="dc:date dc:created" content=2020-05-03>Sunday</span>')],
  ['a line with both dates', underHeadline('<p>Published 3 May 2020, updated 1 June 2021')],
  ['the footer of the post', underHeadline(`${longText}<footer><time>3 May 2020</time></footer>`)],
  ['the only hAtom date of a byline', underHeadline('<p class=byline>Ann Lee <time class=updated>3 May 2020</time>')],
  ['a dateline', underHeadline(`<p>OSLO, May 3, 2020 /Wire/ -- ${prose} ${prose}`)],
  ['a dateline without a city', underHeadline(`<p>3 May 2020 – ${prose} ${prose}`)],
  ['a permalink in the footer', underHeadline(`${longText}<footer><a href=/p><time>3 May 2020</time></a></footer>`)],
  [
    'a post with a taxonomy class',
    `<div class="post status-publish hentry series-newsletter"><h2>Big news</h2><time>3 May 2020</time></div>`,
  ],
  ["a video's release tag", og('type', 'video.other') + meta('video:release_date', '2020-05-03')],
  ["an article's release tag", og('type', 'article') + meta('release_date', '2020-05-03')],
  ['a press release', underHeadline('<p class=press-release-date>For immediate release: 3 May 2020')],
  [
    'a line under a headline about a release',
    '<title>Version 2 released</title><h1>Version 2 released</h1><p>3 May 2020',
  ],
  ['a line that ends in a release date', underHeadline('<p>3 May 2020 | Release date: 1 June 2021')],
  ['the canonical URL', '<link rel=canonical href="/2020/05/03/news">'],
])('the date comes from %s', (_, html) => expect(extractTestPreview(html).publishedAt).toBe('2020-05-03'));

test.each([
  '/2020/05/03/news',
  '/2020/may/03/news',
  '/2020-05/03/c_1.htm',
  '/20200503/news',
  '/news-2020-05-03.html',
  '/news-20200503',
  '/news-20200503-story.html',
])('the date comes from the path %s', (path) =>
  expect(extractTestPreview('', { url: `https://example.com${path}` }).publishedAt).toBe('2020-05-03'),
);

test.each([
  ['modified tags', meta('article:modified_time', '2021-01-01') + article({ dateModified: '2021-01-01' })],
  ['a modified element', underHeadline('<time class=updated>2021-01-01</time>')],
  ['a modified label', underHeadline('<p>Last updated: <time>1 January 2021</time>')],
  ['the current date in the header', `<p class=date>1 January 2021</p>${longText}${underHeadline('')}`],
  [
    'the current date on a page with no headline',
    `<p class=date>1 January 2021</p>${'<li><a href=/>Section</a>'.repeat(99)}${longText}`,
  ],
  ['a list of other stories', underHeadline('<div class=top-stories__date><time>1 January 2021</time></div>')],
  [
    'a linked teaser',
    underHeadline(`${longText}<a href=/other><div>Other news</div><div class=post-date>1 January 2021</div></a>`),
  ],
  ['a labeled hAtom date', underHeadline('<p class=byline>Updated <time class=updated>1 January 2021</time>')],
  ['a hidden hAtom date', underHeadline('<p class=byline><time class=updated hidden>1 January 2021</time>')],
  [
    'an hAtom date that a tag declares as modified',
    meta('article:modified_time', '2021-01-01') +
      underHeadline('<p class=byline><time class=updated>1 January 2021</time>'),
  ],
  ['a sentence before a dash', underHeadline(`<p>The ferry stopped on 1 January 2021 – ${prose} ${prose}`)],
  ['a comment', underHeadline('<div id=comments><time>1 January 2021</time></div>')],
  ['a sentence', underHeadline('<p>The bridge was opened to all traffic on 1 January 1931.')],
  ['a word that starts like a month', underHeadline('<p>Top 10 Marketing 2021')],
])('no date comes from %s', (_, html) => expect(extractTestPreview(html).publishedAt).toBeNull());

describe('an ambiguous numeric date', () => {
  const getDate = (text: string, language: string, extraHtml = '', url = 'https://example.com/post') =>
    extractTestPreview(underHeadline(`<p class=date>${text}</p>${extraHtml}`, language), { url }).publishedAt;

  test.each(['03/05/2020', '3/5/20', '03-05-2020', '03.05.2020', '3/5/2020 10:30'])(
    '%s is null without a region',
    (text) => {
      for (const language of ['', 'en', 'en-CA', 'es-US']) expect(getDate(text, language)).toBeNull();
      expect(extractTestPreview(meta('date', text)).publishedAt).toBeNull();
    },
  );

  test.each([
    ['a day above 12', getDate('25/05/2020', 'en'), '2020-05-25'],
    ['a day above 12 in second position', getDate('05.25.2020', ''), '2020-05-25'],
    ['an equal day and month', getDate('05/05/2020', 'en'), '2020-05-05'],
    ['the language', getDate('03/05/2020', 'fr'), '2020-05-03'],
    ['og:locale', getDate('03/05/2020', 'en', meta('og:locale', 'en_GB')), '2020-05-03'],
    ['the country domain', getDate('03/05/2020', 'en', '', 'https://example.co.uk/post'), '2020-05-03'],
    ['the month in the URL', getDate('03/05/2020', 'en', '', 'https://example.com/2020/03/post'), '2020-03-05'],
    ['the same day in words', getDate('03/05/2020', 'en', '<p>3 May 2020</p>'), '2020-05-03'],
    ['another numeric date', getDate('03/05/2020', 'en', '<p>Updated 04/25/2021</p>'), '2020-03-05'],
    ['the page before the region', getDate('03/05/2020', 'en-US', '<p>Updated 25/06/2021</p>'), '2020-05-03'],
  ])('is resolved by %s', (_, actual, expected) => expect(actual).toBe(expected));

  test('is not replaced by an unrelated date', () =>
    expect(getDate('03/05/2020', 'en', '<p>9 June 2021</p>')).toBeNull());
});

test.each([
  '<span class=bday>1995-05-03</span>',
  '<time itemprop=birthDate datetime=1995-05-03>3 May 1995</time>',
  '<time itemprop=startDate datetime=2020-05-03>3 May 2020</time>',
  '<table><tr><th>Born</th><td>3 May 1995</td></tr><tr><th>Died</th><td><time>4 June 2020</time></td></tr></table>',
  '<dl><dt>Syntynyt</dt><dd>3 May 1995</dd></dl>',
  '<p>Geboren am 3. Mai 1995',
  '<div><b>Date of birth:</b> <span class=date>3 May 1995</span></div>',
  '<p>Release date: 3 May 2020',
  '<p>Released on <time>May 3, 2020</time>',
  '<div class=product-meta><span>Release Date</span><span class=date>3 May 2020</span></div>',
  '<div>Release date</div><div>3 May 2020</div>',
  '<h3>Release date</h3><p>3 May 2020',
  '<p>Erscheinungsdatum: 3. Mai 2020',
  '<p>発売日：2020年5月3日',
  '<span class=release-date>3 May 2020</span>',
  '<div itemscope itemtype=https://schema.org/Movie><time itemprop=datePublished>3 May 2020</time></div>',
  ld({ '@type': 'Movie', datePublished: '2020-05-03' }),
  ld({ '@type': ['Book', 'Product'], dateCreated: '2020-05-03' }),
  og('type', 'video.movie') + meta('video:release_date', '2020-05-03'),
  og('type', 'article') + meta('book:release_date', '2020-05-03'),
  meta('release_date', '2020-05-03'),
  '<p>3 May 1912 – 4 June 1954',
  `<p>Ann Lee (<time datetime=1995-05-03>3 May 1995</time>) is a sailor. ${prose}</p>`,
])("the subject's date in %s is not the page's", (html) => {
  expect(extractTestPreview(underHeadline(html)).publishedAt).toBeNull();
  expect(extractTestPreview(underHeadline(`${html}<p>Published 1 June 2021`)).publishedAt).toBe('2021-06-01');
});

const modifiedTag = meta('article:modified_time', '2021-01-01');

test.each([
  [
    'an overwritten tag',
    modifiedTag + meta('article:published_time', '2021-01-01') + article({ datePublished: '2020-05-03' }),
  ],
  ['a generic date tag', modifiedTag + meta('date', '2021-01-01') + underHeadline('<time>3 May 2020</time>')],
  [
    'a label in its own element',
    underHeadline('<div>Updated</div><time>1 January 2021</time><div>Published</div><time>3 May 2020</time>'),
  ],
  ['a definition list', underHeadline('<dl><dt>Last edited<dd>1 January 2021<dt>Date<dd>3 May 2020</dl>')],
])('the publication date wins over the modification date in %s', (_, html) =>
  expect(extractTestPreview(html).publishedAt).toBe('2020-05-03'),
);

test.each([
  ['Sun, 03/05/2020 - 17:57', '2020-05-03T17:57:00'],
  ['Thu, 03/05/2020 - 17:57', '2020-03-05T17:57:00'],
  ['Tue, 07/11/2023 - 17:57', null],
])('the weekday in %s gives %s', (text, expected) =>
  expect(extractTestPreview(meta('article:published_time', text)).publishedAt).toBe(expected),
);

test.each(['<abbr title="2020-05-03T01:02:03Z">', '<relative-time datetime="2020-05-03T01:02:03Z">'])(
  'a relative date in a byline is read from %s',
  (tag) =>
    expect(extractTestPreview(underHeadline(`<p class=byline>Ann Lee ${tag}2 hours ago</p>`)).publishedAt).toBe(
      '2020-05-03T01:02:03Z',
    ),
);
