import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useTempDirectories } from '../../../../test/support/command.ts';
import { readTemplateRows } from './template-rows.ts';

const createTempDirectory = useTempDirectories();

function readRows(content: string | Buffer, fileName = 'rows') {
  const path = join(createTempDirectory(), fileName);
  writeFileSync(path, content);
  return readTemplateRows(path, undefined);
}

const expected = [
  { slug: 'a', title: 'One, two' },
  { slug: 'b', title: '둘' },
];

test.each([
  ['CSV', 'slug,title\na,"One, two"\nb,둘\n'],
  ['semicolons, a BOM, CRLF and blank rows', '\uFEFFSlug;Title\r\n\r\na;One, two\r\n;\r\nb;둘\r\n'],
  ['UTF-16 with tabs', Buffer.from('\uFEFFslug\ttitle\na\tOne, two\nb\t둘', 'utf16le')],
  ['a title above the header', 'My posts,\n\nslug,title\na,"One, two"\nb,둘\n'],
  ['JSON Lines', expected.map((row) => JSON.stringify(row)).join('\n\n')],
  ['a JSON array', JSON.stringify(expected, null, 2)],
])('reads %s', async (_, content) => {
  expect(await readRows(content)).toMatchObject(expected.map((data) => ({ key: data.slug, data, problem: undefined })));
});

test('a table of one column keeps the commas in its cells', async () => {
  expect(await readRows('title\nOne, two\nThree\n')).toMatchObject([
    { key: '1', data: { title: 'One, two' } },
    { key: '2', data: { title: 'Three' } },
  ]);
});

test('a row with extra cells is reported with its line, and an empty cell is null', async () => {
  expect(await readRows('slug,title\na,\nb,One, two\nc,x\n')).toMatchObject([
    { data: { title: null }, problem: undefined },
    { location: 'line 3', problem: expect.stringContaining('more cells than the header') },
    { key: 'c' },
  ]);
});

test('a JSON file that starts with a comment is not read as a table', async () => {
  expect(await readRows('// posts\n{"title":"A"}', 'rows.jsonl')).toMatchObject([
    { location: 'line 1', problem: 'The line is not valid JSON.' },
    { location: 'line 2', data: { title: 'A' }, problem: undefined },
  ]);
});

test('a malformed JSON line is a bad row, and the following rows keep their numbers', async () => {
  expect(await readRows('{"title":"A"}\n\n{"title" "B"}\n{"title":"C"}')).toMatchObject([
    { key: '1', problem: undefined },
    { location: 'line 3', problem: 'The line is not valid JSON at column 10.' },
    { key: '3', problem: undefined },
  ]);
});

test.each([
  ['an array', '[\n{"title":"A"},\n{"title":"B"}\n'],
  ['an object', '{\n"author":\n{"name":"A"}\n'],
  ['a single line', '{"title":'],
])('a truncated JSON document is rejected as a whole: %s', async (_, content) => {
  await expect(readRows(content)).rejects.toThrow('The input is not valid JSON: ');
});

test('a quote that is never closed is reported with the line of its row', async () => {
  await expect(readRows('slug,title\na,One\nb,"Two\nc,Three\nd,Four\n')).rejects.toThrow(
    'The table cannot be read from line 3 on: a quote is never closed.',
  );
});

test('a row in another encoding is reported', async () => {
  expect(await readRows(Buffer.from('title\nCafé\n', 'latin1'))).toMatchObject([
    { problem: expect.stringContaining('--encoding') },
  ]);
});

describe('front matter', () => {
  async function readPost(content: string | Buffer, encoding?: string) {
    const directory = createTempDirectory();
    mkdirSync(join(directory, 'bundle.md'));
    writeFileSync(join(directory, 'bundle.md', 'Post.MD'), content);
    const [row] = await readTemplateRows(directory, encoding);
    return row;
  }
  const yaml = '---\ntitle: Café\ndate: 2024-03-05\n---\nText\n---\n';

  test.each([
    ['YAML', yaml],
    ['TOML', '+++\ntitle = "Café"\ndate = 2024-03-05\n+++\nText'],
    ['TOML between hyphens', '---toml\ntitle = "Café"\ndate = 2024-03-05\n---'],
    ['a BOM, CRLF and a leading blank line', `\uFEFF\n${yaml}`.replaceAll('\n', '\r\n')],
    ['UTF-16BE', Buffer.from(`\uFEFF${yaml}`, 'utf16le').swap16()],
    ['capitalized fields and a closing ellipsis', '---\nTitle: Café\nDATE: 2024-03-05\n...\nText'],
  ])('reads %s', async (_, content) => {
    const data = { title: 'Café', date: '2024-03-05' };
    expect(await readPost(content)).toMatchObject({ key: 'bundle.md/Post', data, problem: undefined });
  });

  test('--encoding applies', async () => {
    expect((await readPost(Buffer.from(yaml, 'latin1'), 'latin1')).data.title).toBe('Café');
  });

  test('a number keeps its digits, and a timestamp its offset', async () => {
    expect((await readPost('---\nversion: 1.10\ncount: 2\n---')).data).toEqual({ version: '1.10', count: 2 });
    const { data } = await readPost('+++\ndate = 2024-03-05T23:30:00-08:00\n+++');
    expect(data.date).toBe('2024-03-05T23:30:00.000-08:00');
  });

  test.each([
    ['https://example.com/a', 'https://example.com/a'],
    ['/about/', undefined],
  ])('with the url %s, the page is %s', async (url, expectedUrl) => {
    expect((await readPost(`---\nurl: ${url}\n---`)).url).toBe(expectedUrl);
  });

  test.each([
    ['---\ndate: 1\ntitle: a: b\n---', 'at line 3'],
    ['+++\ndate = 1\ntitle = a\n+++', 'at line 3'],
    ['---\ntitle: *Important*\n---', 'Unresolved alias'],
    ['# Title', 'no YAML or TOML front matter'],
  ])('%j is a bad row', async (content, problem) => {
    expect((await readPost(content)).problem).toContain(problem);
  });

  test('one Markdown file is one row', async () => {
    expect(await readRows(yaml, 'post.md')).toMatchObject([{ key: 'post', data: { title: 'Café' } }]);
  });
});
