import { article, longText, meta, og, extractTestPreview, underHeadline } from '../../test/pages.ts';

test.each([
  [
    'several in JSON-LD',
    article({ author: [{ name: 'Ann Lee' }, { givenName: 'Bo', familyName: 'Ek' }] }),
    'Ann Lee, Bo Ek',
  ],
  ['repeated tags', meta('citation_author', 'Ann Lee') + meta('citation_author', 'Bo Ek'), 'Ann Lee, Bo Ek'],
  ['the head before the body', `${meta('author', 'Ann Lee')}<body>${article({ author: 'Bo Ek' })}`, 'Ann Lee'],
  ['a labeled Twitter tag', meta('twitter:label1', 'Written by') + meta('twitter:data1', 'Ann Lee'), 'Ann Lee'],
  ['a name without its URL', meta('author', 'Ann Lee (https://example.com/ann)'), 'Ann Lee'],
  ['a name that starts like a byline prefix', meta('author', 'Di Stefano'), 'Di Stefano'],
  ['a name that holds a month', meta('author', 'Theresa May'), 'Theresa May'],
  ['a name that holds a stop word', meta('author', 'Thi Le Nguyen'), 'Thi Le Nguyen'],
  ['a name that holds a number', meta('author', 'Channel 4 News'), 'Channel 4 News'],
  ['an institution', meta('author', 'Centers for Disease Control'), 'Centers for Disease Control'],
  [
    'the person before the site',
    `${og('site_name', 'Herald')}${meta('author', 'Herald')}<p class=byline>Ann Lee`,
    'Ann Lee',
  ],
  ['the person before an account', `${meta('author', 'ann_lee')}<p class=byline>Ann Lee`, 'Ann Lee'],
  ['the site if there is nobody else', og('site_name', 'Herald') + meta('author', 'Herald'), 'Herald'],
  ['names after commas without spaces', meta('author', 'Ann Lee,Bo Ek'), 'Ann Lee, Bo Ek'],
  ['no handle', meta('author', '@ann'), null],
  ['no URL', meta('article:author', 'https://example.com/ann'), null],
  ['no default account', meta('author', 'admin'), null],
])('tags give %s', (_, html, author) => expect(extractTestPreview(html).author).toBe(author));

test.each([
  '<a rel=author href=/ann>Ann Lee</a>',
  '<a href="/author/ann-lee/">Ann Lee</a>',
  '<a href="/@ann">Ann Lee</a>',
  '<p class="author vcard"><a href=/tag/x>Sport</a> <span class=fn>Ann Lee</span></p>',
  '<span class="p-author h-card">Ann Lee</span>',
  '<span property="dc:creator">Ann Lee</span>',
  '<div data-testid=byline><span>By</span><a href=/x>Ann Lee</a></div>',
  '<div class=authorName>By <a href=/people/ann>Ann Lee</a><span>Staff Writer</span></div>',
  '<div class=byline><a href="javascript:share()">Send</a><a href=/topics/x>World News</a><p>By Ann Lee</div>',
  '<div class=byline><p>By</p><p>Ann Lee</p></div>',
  '<p class=byline>By Ann Lee on May 3, 2020',
  '<p class=byline>Ann Lee, Senior Political Correspondent',
  '<p class=byline>Ann Lee | @ann',
  '<p class=post-meta>Posted in News by Ann Lee',
  '<p>By Ann Lee<br>The Herald',
  '<p>3 May 2020 by Ann Lee',
  '<address>Written by Ann Lee</address>',
  '<p>Von Ann Lee am 3. Mai 2020',
  '<p>Publié par Ann Lee le 3 mai 2020',
  '<p>Por Ann Lee',
  '<p class=author>Par Ann Lee Envoyée spéciale à Oslo',
  '<p class=byline><span>✎</span>by Ann Lee',
  '<p>By Ann Lee <a href=#c>No Comments</a>',
  '<p>di Ann Lee',
  '<p>Geschreven door Ann Lee',
  '<p>Text: Ann Lee',
  '<p>Автор: Ann Lee',
  '<footer class=entry-footer><span class=author-name>Ann Lee</span></footer>',
  `${longText}<p>Author: Ann Lee`,
  `<p>By Ann Lee</p>${longText}<span class=author-name>Bo Ek</span>`,
])('the byline is read in form %#', (html) => expect(extractTestPreview(underHeadline(html)).author).toBe('Ann Lee'));

test.each([
  ['<p>By <a rel=author href=/a>Ann Lee</a> and <a rel=author href=/b>Bo Ek</a>', 'Ann Lee, Bo Ek'],
  ['<p>By Ann Lee and Bo Ek', 'Ann Lee and Bo Ek'],
  ['<p>홍길동 기자', '홍길동'],
  ['<p>作者：王小明 来源：日报', '王小明'],
  ['<p>【责任编辑：王小明】', '王小明'],
  ['<p>بقلم: أحمد علي', 'أحمد علي'],
])('%s gives the author %s', (html, author) => expect(extractTestPreview(underHeadline(html)).author).toBe(author));

test.each([
  '<div class=comments><span class=author>Bo Ek</span></div>',
  '<div class=related-posts><a rel=author href=/b>Bo Ek</a></div>',
  '<figure><figcaption>By Bo Ek</figcaption></figure>',
  '<blockquote><cite class=author>Bo Ek</cite></blockquote>',
  '<p class=post-meta>Photo by Bo Ek',
  '<p class=byline>May 3rd 2020',
  '<p>By all accounts it went well',
  '<p>A song made famous by Bo Ek',
  '<p>By Monday, Bo Ek had left.',
  '<p class=author><a href=/x>Follow</a>',
])('no author is extracted from %s', (html) => expect(extractTestPreview(underHeadline(html)).author).toBeNull());

test('teasers above the headline do not exhaust the byline limit', () => {
  const teasers = '<p>Another story of the day <span class=author>Bo Ek</span></p>'.repeat(60);
  expect(extractTestPreview(teasers + underHeadline('<p class=author>Ann Lee')).author).toBe('Ann Lee');
});

test.each([
  'Last Updated: January 7, 2025',
  'Page last reviewed: 7 January 2025',
  'Diperbarui 7 Januari 2025',
  'No Comments',
  'Last modified on 7 January 2025',
  'Originally published January 7, 2025',
  'Posted on Tuesday, January 7, 2025',
  'Zuletzt aktualisiert: 7. Januar 2025',
  'Dernière mise à jour le 7 janvier 2025',
  'Última actualización 7 de enero de 2025',
  'February 25, 2021',
  'Feb. 25',
  'Yesterday',
  'an hour ago',
  'Reading time 5 min',
])('the byline "%s" names no author', (text) =>
  expect(extractTestPreview(underHeadline(`<p class=byline>${text}</p>`)).author).toBeNull(),
);

test.each([
  ['a name before a role', `${meta('author', 'Staff Writer')}<p class=byline>Ann Lee`, 'Ann Lee'],
  ['a name before a handle', `${article({ author: 'alee' })}<p class=byline>Ann Lee`, 'Ann Lee'],
  ['a handle if there is no name', meta('author', 'alee92'), 'alee92'],
  ['a name without its role', '<p class=byline>By Senior Editor Ann Lee', 'Ann Lee'],
  ['a name before a date label', '<p class=byline>By Ann Last, Last Updated: January 7, 2025', 'Ann Last'],
  ['a name without the site', og('site_name', 'Herald') + meta('author', 'Ann Lee, Herald'), 'Ann Lee'],
  ['an array of names', article({ author: { name: ['Ann Lee', 'Bo Ek'] } }), 'Ann Lee, Bo Ek'],
  ['a language-tagged name', article({ author: { name: { '@value': 'Ann Lee', '@language': 'en' } } }), 'Ann Lee'],
  ['inverted names', meta('citation_author', 'Lee, Ann') + meta('citation_author', 'van Ek, Bo'), 'Ann Lee, Bo van Ek'],
])('the author is %s', (_, html, expected) => expect(extractTestPreview(html).author).toBe(expected));

test.each([
  'Herald Staff',
  'Online-Redaktion',
  'Redazione Online',
  'Web Desk',
  'Herald Media GmbH',
  'herald.de',
  'AnnieLee',
])('the declared author %s ranks below a name in the byline, and is used without one', (declared) => {
  const extractAuthor = (html: string) => extractTestPreview(meta('author', declared) + underHeadline(html)).author;
  expect([extractAuthor('<p class=byline>By Ann Lee</p>'), extractAuthor('')]).toEqual(['Ann Lee', declared]);
});

test.each([
  ['ann@example.com (Ann Lee)', 'Ann Lee'],
  ['Ann Lee Reporter', 'Ann Lee'],
  ['Ann Marie Lee Political Correspondent', 'Ann Marie Lee'],
  ['Herald Business News Correspondent', 'Herald Business News Correspondent'],
])('the author tag %j gives %j', (declared, expected) =>
  expect(extractTestPreview(meta('author', declared)).author).toBe(expected),
);
