import { article, ld, longText, meta, og, extractTestPreview, prose } from '../../test/pages.ts';

test.each([
  [
    'Open Graph first',
    `<title>Doc</title>${article({ headline: 'Doc' })}${meta('twitter:title', 'Tw')}${og('title', 'Own')}<h1>Doc</h1>`,
    'Own',
  ],
  ['tags after a long script', `<script>${'x<'.repeat(350_000)}</script>${og('title', 'Late')}`, 'Late'],
  ['tags only in the body', `<title>Doc</title></head><body>${longText}${og('title', 'Body')}`, 'Body'],
  ['the head before the body', `<META NAME="OG:TITLE" CONTENT="Head"><body>${og('title', 'Body')}`, 'Head'],
  ['no SVG title or empty tag', `${og('title', '')}<svg><title>Icon</title></svg><title>Doc</title>`, 'Doc'],
  [
    'no tag in a comment or a script',
    `<!--${og('title', 'No')}--><script>'${og('title', 'No')}'</script><title>Doc</title>`,
    'Doc',
  ],
  ['no unfilled template', `${og('title', '{{ title }}')}<title>Doc</title>`, 'Doc'],
  ['no site after a bar', '<title>Big news | The Herald</title>', 'Big news'],
  ['no site before it', '<title>Example: Big news</title>', 'Big news'],
  ['no Chinese sections', '<title>海外留学生关注点大不同_教育_青年网</title>', '海外留学生关注点大不同'],
  [
    'the part that a heading repeats',
    '<title>Big news today - Herald</title><h1>Herald</h1><h2>Big news today</h2>',
    'Big news today',
  ],
  [
    'no author after the headline',
    `${meta('author', 'Annabelle Lee')}<title>Big news - by Annabelle Lee - Herald</title><h1>Big news</h1>`,
    'Big news',
  ],
  [
    'an author that the headline contains',
    `${meta('author', 'Ann Lee')}<title>Interview - Ann Lee</title><h1>Interview - Ann Lee</h1>`,
    'Interview - Ann Lee',
  ],
  [
    'no section after a spaced colon',
    '<title>Big news today : Sport : Herald</title><h1>Big news today</h1>',
    'Big news today',
  ],
  [
    'a spaced colon of its own',
    '<title>Oslo : le port rouvre</title><h1>Oslo : le port rouvre</h1>',
    'Oslo : le port rouvre',
  ],
  ['a dash of its own', '<title>Paris - Roubaix</title>', 'Paris - Roubaix'],
  [
    'the headline, if the title is the site',
    `${og('site_name', 'Herald')}<title>Herald</title><h1>Big news</h1>`,
    'Big news',
  ],
  ['characters escaped twice', og('title', 'A &amp;amp; B &amp;#39;s'), "A & B 's"],
  ['no markup or controls', og('title', 'A \u202e<b>B</b>\0\x1b'), 'A B'],
  ['a tag that it is about', og('title', 'The &lt;dialog&gt; element'), 'The <dialog> element'],
  ['whole graphemes', og('title', `${'a'.repeat(297)}👩‍👩‍👧`), `${'a'.repeat(297)}…`],
  ['a bounded number of combining marks', `<title>a${'\u0301'.repeat(1e5)}</title>`, `a${'\u0301'.repeat(8)}`],
  [
    'a heading under deep nesting',
    `${ld('['.repeat(20_000) + ']'.repeat(20_000))}${'<div>'.repeat(20_000)}<h1>Deep</h1>`,
    'Deep',
  ],
])('the title uses %s', (_, html, title) => expect(extractTestPreview(html).title).toBe(title));

const summary = `${prose} It also says what the piece is about.`;
const declaredTwice = meta('description', summary) + article({ description: summary });

test.each([
  ['Open Graph first', declaredTwice + og('description', prose), prose],
  ['a short one too', meta('description', summary) + og('description', 'Short.'), 'Short.'],
  ['a summary declared twice over a teaser', declaredTwice + og('description', 'Guess what?'), summary],
  ['the full text of a truncated one', og('description', 'A paragraph that…') + meta('description', prose), prose],
  [
    'the head before JSON-LD in the body',
    `${meta('description', 'Head')}<body>${article({ description: 'Body' })}`,
    'Head',
  ],
  ['no repeat of the title', `${og('title', 'Big news')}${og('description', 'Big news')}<p>${prose}`, prose],
  [
    'no menu, notice or caption',
    `<nav>Menu. ${prose}</nav><p>We use cookies. ${prose}</p><h1>T</h1><figcaption>Photo. ${prose}</figcaption><p>${prose}`,
    prose,
  ],
  [
    'no fact box or footnote mark',
    `<h1>T</h1><table class=infobox><td>Fact. ${prose}</table><p>${prose}<sup>[1]</sup>`,
    prose,
  ],
  ['every word of a paragraph', `<p>${prose} It is by <span class=author>Ann</span>.`, `${prose} It is by Ann.`],
  [
    'the content of a layout wrapper after several widget headings',
    `<h1>Herald</h1><h1>Menu</h1><div class=right-sidebar><h1>Big news</h1><p>${prose}</div>`,
    prose,
  ],
  ['nothing from a page without prose', '<h1>T</h1><a href=/>Home</a>', null],
])('the description uses %s', (_, html, description) => expect(extractTestPreview(html).description).toBe(description));

test.each([
  ['Open Graph', og('site_name', 'Herald') + article({ publisher: { name: 'Other' } }), 'Herald'],
  ['the plain form of an URL', og('site_name', 'Herald.com') + article({ publisher: { name: 'Herald' } }), 'Herald'],
  ['the title part that spells the host', '<title>Big news - The Example</title>', 'The Example'],
  [
    'that part before a company',
    `<title>News - Example</title>${article({ publisher: { name: 'Holdings, Inc.' } })}`,
    'Example',
  ],
  [
    'the name of its feed',
    '<title>Notes | Big news</title><link rel=alternate type=application/rss+xml title="Notes &raquo; Feed">',
    'Notes',
  ],
  [
    'what follows the headline',
    '<title>The big news of today | Example Labs</title><h1>The big news of today</h1>',
    'Example Labs',
  ],
  [
    'the title part that spells a host name',
    `${og('site_name', 'www.dailyherald.com')}<title>News | Daily Herald</title>`,
    'Daily Herald',
  ],
  [
    'the title part that spells a slug',
    `${og('site_name', 'dailyherald')}<title>News | Daily Herald</title>`,
    'Daily Herald',
  ],
  [
    'a capitalized domain before the title',
    `${og('site_name', 'Herald.com')}<title>News | Herald</title>`,
    'Herald.com',
  ],
  ['no section', '<title>The big news of today | Sport</title><h1>The big news of today</h1>', null],
  ['no handle', og('site_name', '@example'), null],
])('the site name uses %s', (_, html, siteName) => expect(extractTestPreview(html).siteName).toBe(siteName));

test.each([
  [`<html lang=zh-hant-tw>${og('locale', 'en_US')}`, 'zh-Hant-TW'],
  [`<html lang="">${og('locale', 'pt_BR')}`, 'pt-BR'],
  ['<meta http-equiv=content-language content="de, en">', 'de'],
  ['<html lang="{{lang}}">', null],
])('the language of %s is %s', (html, language) => expect(extractTestPreview(html).language).toBe(language));

describe('vocabularies', () => {
  const declared = { title: 'Big news', description: 'What happened', author: 'Ann Lee', publishedAt: '2020-05-03' };
  const properties = { headline: 'Big news', description: 'What happened', datePublished: '2020-05-03' };
  const graph = [
    { '@type': 'Organization', name: 'Herald', description: 'A paper' },
    { '@type': ['BlogPosting'], ...properties, author: { '@id': '#ann' } },
    { '@id': '#ann', '@type': 'Person', name: 'Ann Lee' },
  ];

  test.each([
    ['the good JSON-LD block', ld('{bad') + ld('') + ld({ '@graph': graph })],
    [
      'JSON-LD in the body, as a list in CDATA',
      `<body>${longText}${ld(`//<![CDATA[\n${JSON.stringify(graph)}\n//]]>`)}`,
    ],
    [
      'Dublin Core',
      meta('DC.title', 'Big news') +
        meta('dcterms.description', 'What happened') +
        meta('DC.Creator', 'Ann Lee') +
        meta('DCTERMS.issued', '2020-05-03'),
    ],
    [
      'microdata, without that of other items',
      `<div itemscope itemtype="https://schema.org/Article">
        <p itemscope itemtype="https://schema.org/Organization"><meta itemprop=description content="A paper"></p>
        <b itemprop=headline>Big news</b><meta itemprop=description content="What happened">
        <p itemprop=author itemscope itemtype="https://schema.org/Person"><span itemprop=name>Ann Lee</span></p>
        <time itemprop=dateModified datetime=2021-01-01></time><time itemprop=datePublished datetime=2020-05-03></time>`,
    ],
  ])('reads %s', (_, html) => expect(extractTestPreview(html)).toMatchObject(declared));
});

test('a claimed canonical URL is not the URL', () => {
  const html = `<link rel=canonical href="https://example.com/">${og('url', 'https://example.com/')}`;
  expect(extractTestPreview(html, { url: 'https://example.com/one' }).url).toBe('https://example.com/one');
});

test.each([
  '<sup class=reference><a href=#n1>[1]</a></sup>',
  '<sup><a href=#fn1>1</a></sup>',
  '<a href=#fn1><sup>1</sup></a>',
  '<a role=doc-noteref href=#fn1>1</a>',
  '<sup class=noprint>[<i>who?</i>]</sup>',
  '<ruby><rp>(</rp><rt>reading</rt><rp>)</rp></ruby>',
  '<span class=sidenote>A note in the margin.</span>',
  '<span role=tooltip>A tooltip</span>',
  '<span class=u-visually-hidden>(opens in a new tab)</span>',
  '<i class=material-icons>open_in_new</i>',
  '<span aria-hidden=true>★</span>',
  '<span style="visibility: hidden">x</span><span style="DISPLAY:NONE">y</span>',
  '<del>deleted words</del>',
  '<audio src=a.mp3>Audio is unsupported.</audio>',
  '<style>.a{color:red}</style><script>x()</script><!-- note -->',
])('the first paragraph omits %s', (markup) =>
  expect(extractTestPreview(`<p>The first word${markup} of it. ${prose}`).description).toBe(
    `The first word of it. ${prose}`,
  ),
);

const SLOGAN = 'News from the valley';

test.each([
  [
    'the text of a cross-reference',
    `<p>See the <a class="reference internal" href=#g>guide</a>. ${prose}`,
    `See the guide. ${prose}`,
  ],
  ['an exponent', `<p>An area of 5 m<sup>2</sup>. ${prose}`, `An area of 5 m2. ${prose}`],
  ['the text behind a dialog', `<div aria-hidden=true><p>${prose}</div>`, prose],
  ['no footnote number after a sentence', `<p>${prose}<sup>12</sup>`, prose],
  ['no shortcode', og('description', `[vc_row][vc_column width=1]${prose}[/vc_column]`), prose],
  ['no template default', `${meta('description', 'Web site created using create-react-app')}<p>${prose}`, prose],
  [
    'no site slogan on an article',
    `${og('type', 'article')}${og('description', SLOGAN)}${ld({ '@type': 'WebSite', description: SLOGAN })}<p>${prose}`,
    prose,
  ],
  [
    'no outdated-browser warning',
    `<p>U gebruikt Internet Explorer, dat niet meer werkt op deze site. Kies liever Edge, Chrome of Firefox.<p>${prose}`,
    prose,
  ],
])('the description has %s', (_, html, expected) => expect(extractTestPreview(html).description).toBe(expected));

test('a heading omits its permalink and hidden label', () =>
  expect(
    extractTestPreview('<h1><span class=sr-only>Title:</span> Big news<a class=headerlink href=#t>¶</a></h1>').title,
  ).toBe('Big news'));

describe('XHTML', () => {
  const source = { contentType: 'application/xhtml+xml' };

  test.each(['<script src="a.js"/>', '<style />', '<title/>', '<textarea/>', '<iframe src="a"/>', '<template/>'])(
    '%s is an empty element',
    (tag) => expect(extractTestPreview(`<html><head>${tag}<title>Big news</title>`, source).title).toBe('Big news'),
  );

  test('CDATA is text', () =>
    expect(extractTestPreview(`<p><![CDATA[${prose}]]></p>`, source).description).toBe(prose));

  test('in HTML, a self-closing script stays open as in a browser', () =>
    expect(extractTestPreview('<script src="a.js"/><title>Code</title></script><title>Page</title>').title).toBe(
      'Page',
    ));
});

test.each([
  [`${og('url', 'https://example.com/og')}<link rel=canonical href="/c?a=1&amp;b=2">`, 'https://example.com/c?a=1&b=2'],
  [og('url', 'https://example.org/og'), 'https://example.org/og'],
  ['<link rel=canonical href="javascript:x">', null],
  ['<body><link rel=canonical href="/comment">', null],
])('canonicalUrl of %s is %s', (html, expected) => expect(extractTestPreview(html).canonicalUrl).toBe(expected));

test.each([
  [meta('theme-color', '#0A7'), '#00aa77'],
  [meta('theme-color', ' #1a73e8ff '), '#1a73e8'],
  [meta('theme-color', 'RebeccaPurple'), '#663399'],
  [meta('theme-color', 'rgb(1 2 3)'), '#010203'],
  [meta('theme-color', 'hsl(210, 50%, 40%)'), '#336699'],
  [
    `<meta name=theme-color media="(prefers-color-scheme: dark)" content=#000>${meta('theme-color', '#fff')}`,
    '#ffffff',
  ],
  [meta('theme-color', 'transparent'), null],
  [meta('theme-color', 'constructor'), null],
  [meta('theme-color', 'red;background:url(x)'), null],
])('themeColor of %s is %s', (html, expected) => expect(extractTestPreview(html).themeColor).toBe(expected));

test.each([
  ['Big news \ufe0f', 'Big news'],
  ['Big\ufe0f news\ufe0f', 'Big news'],
  ['Big news \u2764\ufe0f\ufe0f', 'Big news \u2764\ufe0f'],
  ['Step 1\ufe0f\u20e3', 'Step 1\ufe0f\u20e3'],
])('a variation selector is kept only in an emoji: %j', (title, expected) =>
  expect(extractTestPreview(og('title', title)).title).toBe(expected),
);

test.each([
  ['a trailing comma', `{"@type":"Article","keywords":["a",],"headline":"Ann's news, }{ // too",}`],
  ['a JavaScript escape', `{"@type":"Article","headline":"Ann\\'s news, }{ // too"}`],
  ['a comment', `{"@type":"Article", // the type\n"headline":"Ann's news, }{ // too"}`],
  ['two top-level objects', `{"@type":"WebSite"} {"@type":"Article","headline":"Ann's news, }{ // too"}`],
])('JSON-LD with %s is read', (_, json) => expect(extractTestPreview(ld(json)).title).toBe("Ann's news, }{ // too"));

test('a title that is a breadcrumb trail gives its last part, if a heading repeats it', () =>
  expect(extractTestPreview('<title>Herald » Archive » Big news</title><h1>Herald</h1><h2>Big news</h2>').title).toBe(
    'Big news',
  ));

test("the publisher's name replaces a site name that is its domain", () =>
  expect(
    extractTestPreview(og('site_name', 'DailyHerald.com') + article({ publisher: 'The Daily Herald' })).siteName,
  ).toBe('The Daily Herald'));

test.each([
  '<span class=is-hidden>x</span>',
  '<span class=srOnly>x</span>',
  '<span class=assistive-text>x</span>',
  '<span class=VisuallyHidden-styles__a1>x</span>',
  '<span style="position:absolute;clip:rect(1px, 1px, 1px, 1px)">x</span>',
  '<sup id="fnref:1">1</sup>',
])('a paragraph omits %s', (markup) =>
  expect(extractTestPreview(`<p>${prose.replace(' that', `${markup} that`)}</p>`).description).toBe(prose),
);
