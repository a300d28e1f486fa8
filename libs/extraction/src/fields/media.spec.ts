import { article, extractTestPreview, ld, meta, og, url } from '../../test/pages.ts';
import { createFilePreview, mergeOembed } from '../index.ts';

const video = { type: 'video', url: 'https://example.com/v.mp4', mimeType: 'video/mp4', durationSeconds: null };
const player = { ...video, url: 'https://example.com/play', mimeType: 'text/html' };
const playerTags = og('video', '/play') + og('video:type', 'text/html');
const videoObject = ld({ '@type': 'VideoObject', contentUrl: '/v.mp4', duration: 'PT1H2M3S' });

test.each([
  ['og:video', og('video', '/v.mp4') + og('video:duration', '93'), { ...video, durationSeconds: 93 }],
  ['the secure URL', og('video', 'http://example.com/v.mp4') + og('video:secure_url', video.url), video],
  ['a player', playerTags, player],
  ['a file before a player', playerTags + og('video', '/v.mp4') + og('video:type', 'video/mp4; codecs=avc1'), video],
  [
    'og:audio',
    og('audio', '/a') + og('audio:type', 'audio/mpeg') + meta('music:duration', '3:05'),
    { type: 'audio', url: 'https://example.com/a', mimeType: 'audio/mpeg', durationSeconds: 185 },
  ],
  ['twitter:player:stream', meta('twitter:player:stream', '/v.mp4'), video],
  ['a JSON-LD video', videoObject, { ...video, durationSeconds: 3723 }],
  ['a JSON-LD video with two types', ld({ '@type': ['VideoObject', 'LearningResource'], contentUrl: '/v.mp4' }), video],
  [
    "a podcast episode's file",
    ld({ '@type': 'PodcastEpisode', timeRequired: 'PT2M', associatedMedia: { contentUrl: '/a.aac' } }),
    { type: 'audio', url: 'https://example.com/a.aac', mimeType: 'audio/aac', durationSeconds: 120 },
  ],
  ['no image', og('video', '/a.jpg') + og('video:type', 'image/jpeg'), null],
  ['no invalid duration', og('video', '/v.mp4') + og('video:duration', '-5'), video],
  ['no video that illustrates an article', article({ headline: 'T' }) + videoObject, null],
  ['no Flash or script', og('video', '/v.swf') + og('audio', 'javascript:x'), null],
])('media is %s', (_, html, expected) => expect(extractTestPreview(html).media).toEqual(expected));

test('a direct link and an oEmbed video fill media', () => {
  expect(createFilePreview(video.url, 'video/mp4').media).toEqual(video);
  expect(createFilePreview(video.url, 'application/pdf').media).toBeNull();
  const response = { type: 'video', duration: 61, html: '<iframe src="/play"></iframe>' };
  expect(mergeOembed(null, url, response)?.preview.media).toEqual({ ...player, durationSeconds: 61 });
});

test.each([
  ['/a.mp4', 'application/octet-stream', 'video', 'video/mp4'],
  ['/a.MP3?download=1', undefined, 'audio', 'audio/mpeg'],
  ['/a.ogv', 'application/ogg', 'video', 'video/ogg'],
  ['/radio.m3u', 'audio/x-mpegurl', 'audio', 'audio/x-mpegurl'],
  ['/live.m3u8', 'audio/x-mpegurl', 'video', 'application/vnd.apple.mpegurl'],
  ['/a.mp4', 'application/json', 'file', undefined],
  ['/a.zip', 'application/octet-stream', 'file', undefined],
])('a link to %s sent as %s has type %s', (path, contentType, expectedType, expectedMimeType) => {
  const { type, media } = createFilePreview(`https://example.com${path}`, contentType);
  expect([type, media?.mimeType]).toEqual([expectedType, expectedMimeType]);
});
