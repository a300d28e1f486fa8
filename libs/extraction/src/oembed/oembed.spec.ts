import { extractTestMetadata, og, url } from '../../test/pages.ts';
import { mergeOembed, findProviderOembedUrl } from '../index.ts';

const response = {
  title: 'A &amp;amp; B',
  author_name: 'Ann',
  thumbnail_url: '/thumb.jpg',
  width: 640,
  html: '<iframe src="/play" height=360 onload="x()"></iframe>',
};

test('Open Graph wins, and oEmbed fills missing fields with a player URL and no HTML', () => {
  const { preview } = mergeOembed(extractTestMetadata(og('title', 'Own') + og('image', '/own.jpg')), url, response)!;
  expect(preview).toMatchObject({ title: 'Own', author: 'Ann', image: { url: 'https://example.com/own.jpg' } });
  expect(preview.embed).toEqual({ url: 'https://example.com/play', width: 640, height: 360 });
});

test.each([
  ['an empty shell', extractTestMetadata('<title>App</title><div id=root></div>')],
  ['a blocked page', extractTestMetadata('<title>Just a moment...</title>')],
  ['a page that could not be read', null],
])('the oEmbed response replaces %s', (_, metadata) =>
  expect(mergeOembed(metadata, url, response)).toMatchObject({
    blocked: false,
    preview: { title: 'A & B', image: { url: 'https://example.com/thumb.jpg' } },
  }),
);

test.each([[{}], [[]], ['text'], [{ title: 7, html: '<iframe src="javascript:x"></iframe>' }]])(
  '%j is not a usable response',
  (invalid) => expect(mergeOembed(null, url, invalid)).toBeNull(),
);

test('isSparse is true until a title and an image are declared', () => {
  expect(extractTestMetadata(og('title', 'Own')).isSparse).toBe(true);
  expect(extractTestMetadata(og('title', 'Own') + og('image', '/own.jpg')).isSparse).toBe(false);
});

test('finds the endpoint by discovery, or on the provider list by host', async () => {
  const link = '<link rel=alternate type="application/json+oembed" href="/oembed?a=1&amp;b=2">';
  expect(extractTestMetadata(link).oembedUrl).toBe('https://example.com/oembed?a=1&b=2');
  expect(await findProviderOembedUrl('https://youtu.be/abc')).toMatch(/^https:\/\/www.youtube.com\/oembed\?url=/);
  expect(await findProviderOembedUrl('https://example.com/.youtube.com/watch')).toBeNull();
});
