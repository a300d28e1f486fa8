import { article, extractTestMetadata, longText, og, prose } from '../../test/pages.ts';
import { createFilePreview } from '../index.ts';

const refresh = (content: string) => `<meta http-equiv="Refresh" content="${content}">`;
const password = '<input type=password>';

test.each([
  ['a quoted refresh', refresh("0; URL='/b'")],
  ['a bare refresh with a link', `${refresh('0;/b')}<a href=/b>Click here</a>`],
  ['a lone frame', '<title>Blog</title><iframe src="/b"></iframe>'],
  ['a frameset with a dummy', '<frameset><frame src="/b"><frame src="about:blank"></frameset>'],
])('follows %s', (_, html) => expect(extractTestMetadata(html).forwardUrl).toBe('https://example.com/b'));

test.each([
  ['a slow refresh', refresh('30;url=/b')],
  ['a refresh to itself', refresh('0;url=/a/post')],
  ['a refresh to a script', refresh('0;url=javascript:x')],
  ['a refresh for browsers without scripts', `<noscript>${refresh('0;url=/b')}</noscript>`],
  ['a refresh on a page with content', refresh('0;url=/b') + longText],
  ["another site's frame", '<iframe src="https://example.org/b"></iframe>'],
  ['a frame within content', `${longText}<iframe src="/b"></iframe>`],
  ['one of two frames', '<iframe src="/b"></iframe><iframe src="/c"></iframe>'],
])('does not follow %s', (_, html) => expect(extractTestMetadata(html).forwardUrl).toBeNull());

test.each([
  ['a challenge by its title', '<title>Just a moment...</title>'],
  ['a challenge with its vendor', '<title>Attention Required! | Vendor</title>'],
  ['a challenge by its markup', '<title>example.com</title><form id=challenge-form></form>'],
  ['a challenge by its words', '<title>example.com</title><p>Please enable JS and disable any ad blocker'],
  ['a sign-in interstitial', `<title>Log in | Example</title>${password}`],
  ['a sign-in interstitial by its heading', `<title>Example</title><h1>Sign in to continue</h1>${password}`],
  ['a consent interstitial', '<title>Before you continue to Example</title>'],
])('%s is blocked', (_, html) => expect(extractTestMetadata(html).blocked).toBe(true));

test.each([
  ['a page about challenges', `<title>How a CAPTCHA works</title><p>Verify you are human, it says. ${prose.repeat(8)}`],
  ["a story with a challenge's title", `<title>Just a moment</title>${longText}`],
  ['a dated poem with such a title', `<title>Access denied</title>${article({ datePublished: '2020-05-03' })}`],
  ['a page with a login box', `<title>Forum</title>${password}<p>${prose}`],
  ['a login form that describes what is behind it', `<title>Log in</title>${og('title', 'Big news')}${password}`],
  [
    'a form with a captcha',
    '<title>Contact</title><script src="/recaptcha/api.js"></script><div class=g-recaptcha></div>',
  ],
  ['a guide to signing in', `<title>Sign in with a passkey</title>${longText}`],
  ['an empty shell', '<title>App</title><noscript>Please enable JavaScript</noscript><div id=root></div>'],
])('%s is not blocked', (_, html) => expect(extractTestMetadata(html).blocked).toBe(false));

test.each([
  ['application/pdf', 1500, { type: 'pdf', description: 'PDF document, 1.5 kB', image: null }],
  ['Audio/MPEG; rate=1', undefined, { type: 'audio', description: 'Audio' }],
  ['image/png', 12, { type: 'image', image: { url: 'https://example.com/a%20b' } }],
  [undefined, undefined, { type: 'file' }],
])('a file of type %s gets a matching preview', (contentType, bytes, expected) =>
  expect(createFilePreview('https://example.com/a%20b', contentType, { bytes })).toMatchObject({
    title: 'a b',
    ...expected,
  }),
);

test.each([
  ['a sign-in form in any language', `<title>Zaloguj się</title><form>${password}</form>`, true],
  ['a page with a login box beside it', `<title>Forum</title><aside>${password}</aside><p>${prose}`, false],
])('with a return URL, blocked is decided for %s', (_, html, expected) =>
  expect(extractTestMetadata(html, { url: 'https://example.com/konto?next=/a' }).blocked).toBe(expected),
);

describe('consent', () => {
  const choice = '<form method=post><button>A</button><button>B</button></form>';
  const banner =
    '<div class=cookie-banner>We use cookies.<button id=accept>Yes</button><button id=reject>No</button></div>';
  const german =
    '<h1>Mit Werbung lesen oder Abo abschließen</h1><p>Wir und unsere Partner verwenden Cookies für Werbung.</p>';
  const isBlockedAt = (path: string, html: string) =>
    extractTestMetadata(html, { url: `https://example.com${path}` }).blocked;

  test.each([
    ['a return URL', '/zustimmung?url=%2Fa', german + choice],
    [
      "the site's own tags",
      '/gate?to=https%3A%2F%2Fexample.com%2Fa',
      og('title', 'Zeitung') + og('description', 'D') + german + choice,
    ],
    [
      'no known word',
      '/valinta?paluu=/a',
      `<h1>Valitse</h1><p>Me ja kumppanimme käsittelemme tietojasi mainontaa varten.</p>${choice}`,
    ],
    [
      'links as buttons',
      '/x?next=/a',
      '<p>当サイトはクッキーを使用します。</p><a class=btn href=/y>はい</a><a class=btn href=/n>いいえ</a>',
    ],
    [
      'no form and no known word',
      '/choix?retour=/a',
      '<p>Nous et nos partenaires utilisons des traceurs.</p><button>Oui</button><button>Non</button>',
    ],
    [
      'plain links',
      '/x?url=/a',
      '<p>Χρησιμοποιούμε cookies για διαφημίσεις.</p><a href=/x/accept>Ναι</a> <a href=/x/reject>Όχι</a>',
    ],
    ['unmarked links side by side', '/x?url=/a', `${german}<a href=/c?v=1>Mit Werbung</a> | <a href=/abo>Abo</a>`],
    [
      'unmarked links at a consent path',
      '/zustimmung',
      `${german}<ul><li><a href=/1>Ja</a><li><a href=/0>Nein</a></ul>`,
    ],
    ['one unmarked link that passes on the return URL', '/x?url=/a', `${german}<a href="/c?to=%2Fa">Weiter</a>`],
    [
      'unmarked links in a dialog',
      '/x?url=/a',
      '<div class=consent>Utilizamos cookies. <a href=/1>Aceptar todo</a></div>',
    ],
    [
      "unmarked links at the article's own URL",
      '/a',
      `${german}<a href=?c=1>Alle akzeptieren</a><a href=?c=0>Ablehnen</a>`,
    ],
    ['a dialog as the whole page', '/x?next=/a', banner],
    ['the return URL in a hidden input', '/x', `${german}<input type=hidden name=returnTo value=/a>${choice}`],
    ["the article's own URL", '/a', german + choice],
  ])('an interstitial with %s is blocked', (_, path, html) => expect(isBlockedAt(path, html)).toBe(true));

  const cookieArticle = `<h1>How cookies work</h1><p>A cookie needs consent. ${prose}</p>`;

  test.each([
    ['an article about cookies, with a banner', '/cookies', cookieArticle + banner],
    ['the same with a return parameter', '/cookies?back=/', cookieArticle + banner],
    ['an article about cookies, with a poll', '/cookies', `<article>${cookieArticle}${choice}</article>`],
    ['a recipe with a comment form', '/cookies', `${cookieArticle}<input name=comment>${choice}`],
    ['an app shell with a banner', '/app', `<div id=root></div>${banner}`],
    ['a product page', '/kettle', `<h1>Kettle</h1><p>${prose}<input type=hidden name=return_to value=/cart>${choice}`],
    ['an article about cookies, with links', '/cookies', `${cookieArticle}<a href=/1>Previous</a> <a href=/3>Next</a>`],
    ['a cookie policy with a link back', '/cookies?back=/a', `${cookieArticle}<a href=/a>Back</a>`],
    ['a cookie policy with a menu', '/cookies?back=/a', `<a href=/1>News</a> <a href=/2>Sport</a>${cookieArticle}`],
    [
      'a cookie policy with an unmarked banner',
      '/cookies?back=/a',
      `${cookieArticle}<div class=cookie-bar><a href=#>Accept</a></div>`,
    ],
    [
      'a directory listing',
      '/browse?path=/docs',
      `<h1>docs</h1><p>${prose}</p><a href=/1>a.txt</a> <a href=/2>b.txt</a>`,
    ],
    ['a file browser', '/browse?path=/docs', '<h1>docs</h1><button>Upload</button><button>Share</button>'],
    ['a search page', '/search?path=/docs', `<h1>Search</h1><input name=q>${choice}`],
  ])('%s is not blocked', (_, path, html) => expect(isBlockedAt(path, html)).toBe(false));
});

describe('needsJavaScript', () => {
  const app = '<div id=root></div><script src=/app.js></script>';

  test.each([
    ['an empty shell', `<title>Notes</title><noscript>Enable JavaScript</noscript>${app}`, true],
    ['a shell with navigation', `<title>Notes</title><nav>${prose.repeat(5)}</nav><h1>Loading…</h1>${app}`, true],
    [
      "the site's name as og:title",
      og('title', 'Notes') + og('site_name', 'Notes') + og('image', '/a.jpg') + app,
      true,
    ],
    ["the home page's tags", og('title', 'Write better') + og('url', 'https://example.com/') + app, true],
    ["a shell with the page's own tags", og('title', 'Big news') + og('description', prose) + app, false],
    ['a page with content', `<title>Notes</title>${longText}${app}`, false],
    ['a short static page', `<title>Hello</title><h1>Hello</h1><p>${prose}</p>${app}`, false],
    ['a page without scripts', `<title>Notes</title>${article({})}`, false],
  ])('is decided for %s', (_, html, expected) => expect(extractTestMetadata(html).needsJavaScript).toBe(expected));
});
