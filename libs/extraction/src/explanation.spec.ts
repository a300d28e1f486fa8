import { article, extractTestMetadata, meta, og, underHeadline, url } from '../test/pages.ts';
import { mergeOembed } from './index.ts';

const explain = (html: string) => extractTestMetadata(html, { explain: true });

test('there is no explanation by default', () =>
  expect(extractTestMetadata(og('title', 'T'))).not.toHaveProperty('explanation'));

test('each field names the tag that supplied it, and not an earlier unusable one', () => {
  const tags = og('title', '{{title}}') + meta('twitter:title', 'T') + meta('description', 'D') + og('video', '/a.mp4');
  const html = `${tags}${meta('parsely-pub-date', '2020-05-03')}${article({ author: 'Ann Lee' })}<link rel=icon href=/i.png>`;
  expect(explain(html).explanation?.rules).toEqual({
    title: 'twitter:title',
    description: 'meta description',
    publishedAt: 'meta parsely-pub-date',
    author: 'JSON-LD author',
    type: 'JSON-LD @type',
    media: 'og:video',
    icon: 'link rel=icon',
  });
});

test('fields from the content name their element', () =>
  expect(explain(underHeadline('<p class=byline>By Ann Lee</p>')).explanation?.rules).toEqual({
    title: '<title>',
    description: '<p>',
    author: '<body>',
    language: '<html lang>',
    icon: '/favicon.ico',
  }));

test('images name their tag, and dropped ones their rejection', () => {
  const tags = og('image', 'ftp://a/b') + og('image', '/a.mp4') + og('image', '/dot.gif') + og('image:width', '1');
  const html = `${tags}${meta('twitter:image', '/a.jpg')}<article><img src=/photo.jpg width=1200 height=630>`;
  expect(explain(html).explanation?.images).toEqual([
    { url: 'https://example.com/a.jpg', rule: 'twitter:image' },
    { url: 'https://example.com/photo.jpg', rule: '<img>' },
    { url: 'ftp://a/b', rule: 'og:image', rejection: 'invalid_url' },
    { url: 'https://example.com/a.mp4', rule: 'og:image', rejection: 'media_file' },
    { url: 'https://example.com/dot.gif', rule: 'og:image', rejection: 'declared_too_small' },
  ]);
});

test('oEmbed is named for what it supplies', () => {
  const response = { title: 'Other', author_name: 'Ann Lee', thumbnail_url: '/t.jpg' };
  expect(mergeOembed(explain(og('title', 'T')), url, response)?.explanation).toEqual({
    rules: { title: 'og:title', author: 'oEmbed', icon: '/favicon.ico' },
    images: [{ url: 'https://example.com/t.jpg', rule: 'oEmbed' }],
  });
  expect(mergeOembed(null, url, response, true)?.explanation?.rules.title).toBe('oEmbed');
});
