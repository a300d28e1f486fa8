import { gunzipSync } from 'node:zlib';
import { extractPage } from '#extraction';
import { generatePages } from './generate-pages.ts';
import { disarmLinks, PageTemplate } from './page-template.ts';

const ORIGIN = 'http://127.0.0.1:1';

test.each([
  '<img src="https://cdn.example.com/a.jpg">',
  '<img src=//cdn.example.com:8443/a.jpg>',
  '<img src="HTTP://192.0.2.1/a.jpg">',
  '<img src="https:&#x2F;&#x2F;cdn.example.com/a.jpg">',
  String.raw`{"image":"https:\/\/cdn.example.com/a.jpg"}`,
  String.raw`{"image":"https:\u002F\u002Fcdn.example.com/a.jpg"}`,
])('the link in %s is rewritten or removed', (html) => {
  expect(disarmLinks(html, ORIGIN)).toMatch(/["=]http:\/\/127\.0\.0\.1:1\/outside\/a\.jpg/);
});

test("a response is valid gzip, and names the given image instead of the page's own", () => {
  const page = `<title>Title</title><link rel="shortcut icon" href="/own.ico"><meta property="og:image" content="/own.jpg">
    <meta name="twitter:image" content="/own.jpg"><meta name="description" content="Déjà vu">`;
  const { chunks, contentType } = new PageTemplate(Buffer.from(page), ORIGIN).render(`${ORIGIN}/photo/1?a=1&b=2`);
  const html = gunzipSync(Buffer.concat(chunks));
  expect(html.toString()).not.toContain('/own.');
  expect(extractPage(html, { url: ORIGIN, contentType }).preview).toMatchObject({
    title: 'Title',
    description: 'Déjà vu',
    image: { url: `${ORIGIN}/photo/1?a=1&b=2` },
  });
});

test('every generated page has a title and an author', () => {
  for (const page of generatePages()) {
    expect(extractPage(page, { url: ORIGIN }).preview).toMatchObject({
      title: expect.any(String),
      author: 'Mara Lindqvist',
    });
  }
});
