import { Readable } from 'node:stream';
import * as fc from 'fast-check';
import { UsageError } from '../errors.ts';
import { readList } from './list.ts';

const A = 'https://a.example/map/@1,2;3';
const B = 'b.example/한글';

function read(content: string | Buffer, hints = {}) {
  const bytes = Buffer.from(content);
  // Chunks that split multibyte characters and line breaks.
  const pieces = Array.from({ length: Math.ceil(bytes.length / 7) }, (_, at) => bytes.subarray(at * 7, at * 7 + 7));
  return Array.fromAsync(readList(Readable.from(pieces), hints));
}

const table = { fileName: 'links.csv' };

test.each<[string, string | Buffer, object?]>([
  ['a plain list', `${A}\n${B}\n`],
  ['a byte-order mark and CRLF', `\uFEFF${A}\r\n${B}`],
  ['CR alone', `${A}\r${B}\r`],
  ['UTF-16', Buffer.from(`\uFEFF${A}\r\n${B}\r\n`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\uFEFF${A}\r\n${B}\r\n`, 'utf16le').swap16()],
  ['EUC-KR, when told', Buffer.from(`${A}\nb.example/\xc7\xd1\xb1\xdb`, 'latin1'), { encoding: 'euc-kr' }],
  ['blank rows, comments and padding', `# see a.example, later\n\n  ${A}\u00a0\n\t\n#${A}\n\u200b${B}  # old\n`],
  ['quotes and angle brackets', `"${A}"\n<${B}>\n`],
  ['a title and a header', `My links\n\nURL\n${A}\n${B}\n`, table],
  ['a column of a table', `Title,Link\n"One, two","${A}"\n,\n"Three\nlines",${B}\n`],
  ['semicolons and title rows', `sep=;\nExport, today;;\n\nid;Page URL;note\n1;"${A}";x\n2;${B};\n`],
  ['a note with a URL above the header', `Source,c.example\nid,url,note\n1,"${A}",x\n2,${B},y\n`],
  ['tabs and no header', `${A}\tOne\n${B}\tTwo\n`],
  ['a header of any name', `이름,원문\n하나,"${A}"\n둘,${B}\n`],
  ['no header, in a .csv', `"${A}",One\n${B},Two\n`, table],
  ['no header, with the URL second', `One,"${A}"\nTwo,${B}\n`],
  ['one column with a header of any name', `Blog post\r\n"${A}"\r\n${B}\r\n`, table],
  ['rows padded with empty cells', `"${A}",,\r\n${B},,\r\n,,\r\n`],
  ['a repeated header', `id,url\n1,"${A}"\nid,url\n2,${B}\n`],
  ['a column named url, beside other links', `image,URL\nhttp://c.example,"${A}"\nhttp://c.example,${B}\n`],
  ['a column by title', `url,Target\nhttp://c.example,"${A}"\nhttp://c.example,${B}\n`, { column: 'target' }],
  ['a column by number', `http://c.example,"${A}"\nhttp://c.example,${B}\n`, { column: '2' }],
])('reads %s', async (_, content, hints = {}) => {
  expect((await read(content, hints)).map(({ text, problem }) => problem ?? text)).toEqual([A, B]);
});

test('bad rows carry their line and cause, and the rows after them are read', async () => {
  const list = Buffer.from(`hello\n"${A}\n\nftp://a.example\na.example/\xe9\n${A} ${A}\n${A} Title\n${A}\n`, 'latin1');
  expect((await read(list)).map(({ line, problem }) => [line, problem])).toEqual([
    [1, expect.stringContaining('not an http')],
    [2, expect.stringContaining('not an http')],
    [4, expect.stringContaining('not an http')],
    [5, expect.stringContaining('--encoding')],
    [6, expect.stringContaining('more than one')],
    [7, expect.stringContaining('space')],
    [8, undefined],
  ]);
});

test("a table's lines count those inside its cells", async () => {
  const rows = await read(`note,url\r\n"a\r\nb",${B}\r\nnone,\r\nx,${A}\r\n`);
  expect(rows.map(({ line, problem }) => [line, problem])).toEqual([
    [2, undefined],
    [4, 'The row has no URL.'],
    [5, expect.stringContaining('more cells than the header')],
  ]);
});

test.each([
  ['from,to\nhttp://a.example,http://b.example\n', {}, 'Columns 1 "from", 2 "to" could each be'],
  ['id,url\n1,a.example\n', { column: 'link' }, 'no column "link". Its columns are 1 "id", 2 "url"'],
  ['id,name\n1,one\n', {}, 'no column of URLs'],
  ['id,url\n1,a.example\n"2,b.example\n3,c.example\n', {}, 'a quote is never closed'],
  ['PK\x03\x04workbook', {}, 'Save it as CSV'],
])('rejects %j', async (content, hints, message) => {
  await expect(read(content, hints)).rejects.toThrow(message);
});

test('a plain list of any URLs is read unchanged', async () => {
  const urls = fc.array(fc.webUrl({ withQueryParameters: true }), { minLength: 1 });
  const readsBack = async (all: string[]) => {
    expect((await read(all.join('\n'))).map(({ text }) => text)).toEqual(all);
  };
  await fc.assert(fc.asyncProperty(urls, readsBack), { seed: 1, numRuns: 200 });
});

test('any text gives rows or a UsageError', async () => {
  const pieces = fc.constantFrom('url', A, B, ',', ';', '\t', '"', '\n', '\r\n', ' ', '#', 'x');
  const survives = (all: string[]) =>
    read(all.join('')).then(
      (rows) => rows.every(({ line }, at) => line > (rows[at - 1]?.line ?? 0)),
      (error) => error instanceof UsageError,
    );
  await fc.assert(fc.asyncProperty(fc.array(pieces, { maxLength: 30 }), survives), { seed: 1, numRuns: 500 });
});

const [ONE, TWO] = ['https://a.example/1?x=1&y=2', 'https://b.example/한글_(2)'];
const escaped = ONE.replace('&', '&amp;');

test.each([
  [
    'Markdown links, without images, code, front matter and relative links',
    `---\nimage: https://c.example\n---\n[a](${ONE} "title") ![](https://c.example) [up](../a.md)\n\`https://c.example\` [b][ref]\n\n[ref]: ${TWO}\n`,
    [4, 5],
  ],
  ...[
    '+++\nimage = "https://c.example"\n+++',
    '---toml\nimage = "https://c.example"\n---',
    '---yaml\r\nimage: https://c.example\r\n...',
  ].map((block) => [`Markdown after ${JSON.stringify(block)}`, `${block}\n[a](${ONE})\n[b](${TWO})`, [4, 5]] as const),
  ['bare URLs in a Markdown list', `# Links\n\n- See ${ONE}.\n- <${TWO}>, or mail me@c.example\n`, [3, 4]],
  ['a Markdown table and an HTML anchor', `| a |\n| - |\n| [a](${ONE}) |\n\n<div><a href="${TWO}">b</a></div>`, [3, 5]],
  [
    'a bookmarks export',
    `<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<DL><p>\n<DT><A HREF="${escaped}" ICON_URI="https://c.example">a</A>\n<DT><A HREF="javascript:go()">x</A><DT><A HREF="${TWO}">b</A>`,
    [3, 4],
  ],
  [
    "Chrome's and Firefox's JSON",
    JSON.stringify({ roots: { children: [{ url: ONE, name: TWO }, { uri: TWO }] } }),
    [1, 1],
  ],
  ['JSON Lines', `{"url":"${ONE}"}\r\n\r\n{"url":"${TWO}"}`, [1, 3]],
  [
    'a sitemap, without its images and translations',
    `<?xml version="1.0"?>\n<urlset>\n<url><image:image><image:loc>https://c.example</image:loc></image:image><loc> ${escaped} </loc></url>\n<url><xhtml:link rel="alternate" href="https://c.example"/><loc><![CDATA[${TWO}]]></loc></url></urlset>`,
    [3, 4],
  ],
  [
    'the items of an RSS feed',
    `<rss><channel><link>https://c.example</link><image><url>https://c.example/a.png</url></image>\n<item><guid>https://c.example</guid><link>${escaped}</link></item>\n<item><description><![CDATA[<a href="https://c.example">]]></description><guid>${TWO}</guid></item></channel></rss>`,
    [2, 3],
  ],
  [
    'the entries of an Atom feed',
    `<feed xml:base="https://a.example/"><link rel="self" href="feed"/>\n<entry><link rel="edit" href="e"/><link href="1?x=1&amp;y=2"/></entry>\n<entry><source><link href="https://c.example"/></source><link rel="alternate" href="${TWO}"/></entry></feed>`,
    [2, 3],
  ],
])('reads %s', async (_, content, lines) => {
  expect(await read(content)).toEqual([ONE, TWO].map((text, index) => ({ text, line: lines[index] })));
});

test('a malformed JSON line is a bad row', async () => {
  expect(await read(`{"url":\n{"url":"${TWO}"}`)).toEqual([
    { line: 1, text: '{"url":', problem: 'The line is not valid JSON.' },
    { line: 2, text: TWO },
  ]);
});

test('a sitemap index is rejected by name', async () => {
  await expect(read(`<sitemapindex><sitemap><loc>${TWO}</loc></sitemap></sitemapindex>`)).rejects.toThrow(
    'sitemap index',
  );
});
