import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import sharp from 'sharp';
import { resolvePackagePath } from '#config';
import { createLinkcard } from '../../sdk/src/local.ts';
import { ENDLESS_LOOP_HTML, SLOW_BLUR_HTML } from '../test/slow-templates.ts';
import { BUILT_IN_TEMPLATES, readTemplateSettings, selectAssetNames, TemplateRenderer } from './index.ts';
import { TemplateProcess } from './template-process.ts';

const env = { LINKCARD_ALLOW_NETWORKS: '127.0.0.0/8', LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '25' };
const linkcard = createLinkcard(env);
const redPng = await sharp({ create: { width: 64, height: 64, channels: 3, background: 'red' } })
  .png()
  .toBuffer();
const site = createServer(({ url }, response) => {
  if (url === '/red.png') return void response.end(redPng);
  if (url !== '/page') return void response.writeHead(404).end();
  response.setHeader('content-type', 'text/html').end('<title>blue</title><meta property=og:image content=red.png>');
});
await once(site.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
afterAll(() => Promise.all([linkcard.close(), site.close()]));

const render = (html: string, data = {}, options = {}) =>
  linkcard.render({ template: { html, width: 400, height: 100 }, data, format: 'png', ...options });
const renderPixels = async (...args: Parameters<typeof render>) =>
  sharp((await render(...args)).image.bytes)
    .ensureAlpha()
    .raw()
    .toBuffer();
const getFirstPixel = async (...args: Parameters<typeof render>) => (await renderPixels(...args)).toString('hex', 0, 4);
const isSameImage = async (a: Promise<Buffer>, b: Promise<Buffer>) => (await a).equals(await b);
const [RED, BLUE, TRANSPARENT] = ['ff0000ff', '0000ffff', '00000000'];
const LONG_TITLE = 'Internationalization considerations notwithstanding, distributed';
const FILL = 'width:100%;height:100%';

describe('data stays text', () => {
  const markup = '<b style="color:red">&amp;</b>';
  test.each([
    '{{ data.text }}',
    '{{ data.text | raw }}',
    '{% echo data.text %}',
    '{% cycle data.text %}',
    '{% capture text %}{{ data.text }}{% endcapture %}{{ text }}',
  ])('in an element, through %s', async (output) => {
    const expected = renderPixels('<div>&lt;b style="color:red"&gt;&amp;amp;&lt;/b&gt;</div>');
    expect(await isSameImage(renderPixels(`<div>${output}</div>`, { text: markup }), expected)).toBe(true);
  });

  test.each([
    [`<div id="{{ data.x }}" style="${FILL}"></div>`, `" style="${FILL};background:red`],
    [`<div id={{ data.x }}></div>`, `a style=${FILL};background:red`],
    [`<div style="${FILL};color:{{ data.x }}"></div>`, 'blue;background:red'],
    [`<div style="${FILL};font-family:'{{ data.x }}'"></div>`, "a';background:red;--a:'"],
    [`<style>div{${FILL};color:{{ data.x }}}</style><div></div>`, 'blue}div{background:red'],
    [`<style>div{font-family:"{{ data.x }}"}</style><div></div>`, `</style><div style="${FILL};background:red">`],
    [`<div style="${FILL};background:{{ data.x }}"></div>`, `url(${origin}/red.png)`],
    [`<div tw="w-full h-full text-{{ data.x }}"></div>`, 'sm bg-[red]'],
    [
      `<svg style="display:block" width="9" height="9"><g id="{{ data.x }}"/></svg>`,
      '"/><rect width="9" height="9" fill="red"/><g id="',
    ],
  ])('in %s', async (html, x) => expect(await getFirstPixel(html, { x })).toBe(TRANSPARENT));

  test.each(['red', '#f00', 'rgb(255, 0, 0)'])('and %s is a color in CSS and SVG', async (x) => {
    expect(await getFirstPixel(`<div style="${FILL};background:{{ data.x }}"></div>`, { x })).toBe(RED);
    expect(await getFirstPixel(`<style>div{${FILL};background:{{data.x}} }</style><div></div>`, { x })).toBe(RED);
    const svg =
      '<svg style="display:block" width="9" height="9" viewBox="0 0 1 1"><rect width="1" height="1" fill="{{ data.x }}"/></svg>';
    expect(await getFirstPixel(svg, { x })).toBe(RED);
  });
});

test.each([
  ['<div>\n  {% if data.a %}', 'Line 2, column 3: tag {% if data.a %} not closed'],
  ['{{ data.titel }}', 'undefined variable: data.titel'],
  ['{{ preview.title }}', 'undefined variable: preview'],
  ['{{ 1 | shout }}', 'undefined filter: shout'],
  ['{% include "package.json" %}', 'tag "include" not found'],
  ['<style>a { color: red</style>', 'Line 1, column 8: CSS syntax error: Unclosed block'],
  ['{{ "a" }}\r\n{% if true -%}\r\n <p style="color:red; top">{% endif %}', 'Line 3, column 23: CSS syntax error'],
  ['<p style="{{ "color:red" }}">', 'Unknown word {{ … }}'],
  ['{% for i in (1..3000) %}<i></i>{% endfor %}', 'over 2000 elements'],
  ['<i>'.repeat(100), 'nested over 64 deep'],
  [`{% for i in (1..1000) %}${'x'.repeat(1000)}{% endfor %}`, 'output is longer than'],
  ['{% for i in (1..99999999) %}{% endfor %}', 'memory alloc limit'],
  ['<p style="font-family:\'asset:none\'">a</p>', 'is not an asset'],
])('template_error %#', async (html, message) => {
  await expect(render(html)).rejects.toMatchObject({
    code: 'template_error',
    message: expect.stringContaining(message),
  });
});

test('unsupported CSS is named, and the rest is applied', async () => {
  const html = `<style>@import "a.css"; div { cursor: pointer }</style><div style="${FILL};color:zzz;background:red">`;
  expect((await render(html)).warnings).toEqual([
    'The CSS rule @import is not supported.',
    'The CSS property cursor is not supported.',
    'The CSS property color does not support the value "zzz".',
  ]);
  expect(await getFirstPixel(html)).toBe(RED);
});

test.each([
  ['<style>.{{ data.x }} { color: red }</style>', 'The CSS rule .{{ … }} was ignored: its selector contains data.'],
  ['<p style="--a:{{ data.x }};color:var(--a)">', 'The CSS property color does not support the value "zzz".'],
  ['<img srcset="a.png">', 'An <img> without src was left out.'],
])('%s has a warning', async (html, warning) => {
  expect((await render(html, { x: 'zzz' })).warnings).toEqual([warning]);
});

test.each([
  ['font-family: Georgia, sans-serif', 'Georgia'],
  ['font-family: Fira Code', 'Fira Code'],
  ['font-family: monospace', 'monospace'],
  ["font: italic 700 20px/normal 'Source Sans 3', serif", 'Source Sans 3'],
  ['--heading: Lora, serif; font-family: var(--heading)', 'Lora'],
  ['font-family: {{ data.x }}', 'zzz'],
  ['font-family: Inter, Helvetica', null],
  ['font: bold 20px/1.2 system-ui', null],
  ['font-family: inherit', null],
])('in %s, the unknown font family is %s', async (style, family) => {
  const warning = `The font family "${family}" is not available: add a font asset with @font-face.`;
  expect((await render(`<p style="${style}">a</p>`, { x: 'zzz' })).warnings).toEqual(family ? [warning] : []);
});

test.each([
  'flexx items-centre md:flexx cursor-pointer bg-[zzz]',
  'bg-brand text-grey-500 border-t-red-550/50 from-redd-500 text-huge font-boldd rounded-huge gap-big',
  'font-mono font-[Lora]',
])('each tw class of "%s" is named', async (tw) => {
  const { warnings } = await render(`<p tw="flex ${tw}">a</p>`);
  expect(warnings.map((warning) => /^The tw class (\S+) is not supported/.exec(warning)?.[1])).toEqual(tw.split(' '));
});

test.each([
  'flex hidden md:flex min-[100px]:p-2 !flex -mt-2 w-1/2 w-full w-auto h-screen max-w-xl m-auto p-0 inset-0 size-px',
  'bg-red-500 bg-transparent bg-[#123] bg-cover text-white/80 text-black text-base text-5xl/7 text-center truncate',
  'font-sans font-normal font-[650] leading-normal tracking-normal rounded-none bg-linear-to-r from-red-500 to-90%',
  'min-w-px basis-auto min-h-full pr-px pb-px tracking-widest',
  'bg-brand text-{{ data.size }}',
])('the tw classes "%s" have no warning', async (tw) => {
  const html = `<style>:root { --color-brand: red }</style><p tw="${tw}">a</p>`;
  expect((await render(html, { size: 'xl' })).warnings).toEqual([]);
});

test.each([
  `<style>:root { --color-brand: red }</style><div tw="h-full bg-brand"></div>`,
  '<div tw="h-full bg-gradient-to-r from-[red] to-[red]"></div>',
  `<DIV STYLE="${FILL};background:red"></DIV>`,
  '<style>.a { height: 100%; background: red }</style><div CLASS="a"></div>',
  '<style>{% raw %}@media (min-width:1px){p{margin:0;background:red}}{% endraw %}</style>{% raw %}{% endraw %}<p>A',
  '<style>body { background: red }</style><h1>A</h1>',
  `<div style="display:flex;${FILL}"><img src="asset:none" width="50" height="50"><div style="flex:1;background:red">`,
])('%s is red', async (html) => expect(await getFirstPixel(html)).toBe(RED));

test('data-truncate="word" shortens only the text that overflows, to whole words', async () => {
  const renderLines = (attribute: string, lines: string[]) => {
    const style = 'width:150px;font-size:20px;line-clamp:1;text-overflow:ellipsis';
    return renderPixels(lines.map((line) => `<div ${attribute} style="${style}">${line}</div>`).join(''));
  };
  const actual = renderLines('data-truncate="word"', ['Boats', 'Boats, swimmers and herons', 'Boats, swimmer x']);
  expect(await isSameImage(actual, renderLines('', ['Boats', 'Boats…', 'Boats…']))).toBe(true);
});

test('the text of an inline SVG gets its fonts', async () => {
  const renderSvgText = (text: string) => renderPixels(`<svg width="99" height="99"><text y="50">${text}</text></svg>`);
  expect(await isSameImage(renderSvgText('가'), renderSvgText('나'))).toBe(false);
});

test.each([
  ['escape', 'Tom & "Jerry"', 'Tom &amp; "Jerry"'],
  ['newline_to_br', 'a\r\n<b>', 'a<br>&lt;b&gt;'],
  ['contrast_color', 'Yellow', '#111'],
  ['contrast_color', '#e4572e', '#fff'],
  ...[
    '2024-03-05',
    '2024/3/5',
    '2024-03-05T23:30:00-08:00',
    '2024-03-05 23:30:00 -0800',
    'March 5, 2024',
    'Tue, 05 Mar 2024 10:00:00 GMT',
    1_709_600_000,
    1_709_600_000_000,
  ].map((date) => ['date: "%F"', date, '2024-03-05']),
  ...['05.03.2024', '05/03/2024', '2024', 'Week 12', 'March 5-7, 2024'].map((date) => ['date: "%F"', date, date]),
])('the filter %s shows %j as %s', async (filter, x, html) => {
  const actual = renderPixels(`<p>{{ data.x | ${filter} }}</p>`, { x });
  expect(await isSameImage(actual, renderPixels(`<p>${html}</p>`))).toBe(true);
});

describe('a check without data', () => {
  const renderer = new TemplateRenderer(readTemplateSettings(env));
  const checkTemplate = (html: string) => renderer.checkTemplate('a', 'a', { html, width: 16, height: 16 });
  afterAll(() => renderer.close());

  test.each([
    ['<p style="{% if a %}color:red{% else %}color:blue{% endif %}">', []],
    ['<p style="color:{% echo a %}">{% comment %}<video>{% endcomment %}', []],
    [
      '<p style="{% case a %}{% when 1 %}top:0{% when 2 %}cursor:pointer{% else %}left:0{% endcase %}">',
      ['The CSS property cursor is not supported.'],
    ],
    [
      '<p tw="flexx text-{{ a }}" style="font-family:Lora"><b style="font-family:Noto{{ a }}">',
      [expect.stringContaining('The font family "Lora" is not available'), 'The tw class flexx is not supported.'],
    ],
    ['{% if a %}<p style="top">{% endif %}', ['Line 1, column 21: CSS syntax error: Unknown word top']],
  ])('of %s has the warnings %j', async (html, warnings) => expect(await checkTemplate(html)).toEqual(warnings));

  test('rejects a CSS syntax error outside the branches, with its position', async () => {
    await expect(checkTemplate('{% if a %}<p>{% endif %}\n<style>a { color: red</style>')).rejects.toMatchObject({
      position: { line: 2, column: 8 },
    });
  });
});

describe('images', () => {
  const html = `<img src="{{ data.src }}" style="display:block;${FILL}">`;
  const assets = { 'red.png': redPng, 'broken.png': redPng.subarray(0, 60) };

  test.each([
    ['an asset', 'asset:red.png'],
    ['a remote image', `${origin}/red.png`],
    ['a data URL', `data:image/png;base64,${redPng.toString('base64')}`],
  ])('%s is drawn', async (_, src) => {
    expect(await getFirstPixel(html, { src }, { assets })).toBe(RED);
    expect(await getFirstPixel(`<div style="${FILL};background:url({{ data.src }})">`, { src }, { assets })).toBe(RED);
  });

  test.each([
    ['http_error', `${origin}/missing.png?token=secret`],
    ['invalid_response', `${origin}/page`],
    ['invalid_response', 'asset:broken.png'],
    ['template_error', 'asset:missing.png'],
    ['template_error', 'docs/gallery/card.jpg'],
  ])('%s is reported in imageError', async (code, src) => {
    const { pictureFailed, imageError } = await render(html, { src }, { assets });
    expect([pictureFailed, imageError?.code]).toEqual([true, code]);
    expect(imageError?.message).toContain(`${src.split('?')[0]} could not be loaded`);
  });

  test('a remote image passes the address guard', async () => {
    const guarded = createLinkcard({ ...env, LINKCARD_ALLOW_NETWORKS: '' });
    const card = await guarded
      .render({ template: { html }, data: { src: `${origin}/red.png` } })
      .finally(guarded.close);
    expect(card.imageError?.code).toBe('forbidden_address');
  });

  test('an SVG reads no file', async () => {
    const directory = mkdtempSync(join(tmpdir(), 'linkcard-test-'));
    await sharp(redPng).toFile(join(directory, 'red.png'));
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="${directory}/red.png" width="9" height="9"/></svg>`;
    const pixel = await getFirstPixel(html, { src: 'asset:a' }, { assets: { a: Buffer.from(svg) } });
    rmSync(directory, { recursive: true });
    expect(pixel).toBe(TRANSPARENT);
  });

  test("a URL supplies the page's preview and image", async () => {
    const options = { url: `${origin}/page` };
    expect(await getFirstPixel(`<div style="${FILL};background:{{ preview.title }}">`, {}, options)).toBe(BLUE);
    expect(await getFirstPixel(html.replace('data.src', 'preview.image.url'), {}, options)).toBe(RED);
  });
});

test('a font asset applies only to the card that supplies it', async () => {
  const font = readFileSync(
    resolvePackagePath('node_modules/@fontsource-variable/noto-sans-thai/files/noto-sans-thai-latin-wght-normal.woff2'),
  );
  const paragraph = '<p style="font: 30px My Font, serif">Quartz glyph 한글</p>';
  const before = await renderPixels(paragraph);
  const fontFace = '<style>@font-face { font-family: "My Font"; src: url(asset:a.woff2) format("woff2") }</style>';
  const options = { assets: { 'a.woff2': font } };
  expect((await render(fontFace + paragraph, {}, options)).warnings).toEqual([]);
  const custom = await renderPixels(fontFace + paragraph, {}, options);
  expect([custom.equals(before), (await renderPixels(paragraph)).equals(before)]).toEqual([false, true]);
});

test.each([...BUILT_IN_TEMPLATES.keys()])('%s needs only a title, and has no unsupported CSS', async (template) => {
  const data = { title: '죽은 링크 الروابط 🎉', logo: 'asset:logo' };
  const card = await linkcard.render({ template, data, assets: { logo: redPng } });
  expect(card).toMatchObject({ image: { width: 1200, height: 630 }, warnings: [], imageError: null });
  await expect(linkcard.render({ template, data: { title: 'A' } })).resolves.toMatchObject({ warnings: [] });
  await expect(linkcard.render({ template })).rejects.toThrow('undefined variable: data.title');
});

test.each([
  ['blog-post', { author: ['Ada', { name: 'Bob' }] }, { author: 'Ada, Bob' }],
  ['blog-post', { author: { name: 'Ada' } }, { author: 'Ada' }],
  ['blog-post', { image: { url: 'asset:logo', alt: 'A logo' } }, { image: 'asset:logo' }],
  ['blog-post', { description: 'B', image: '/images/cover.png' }, { description: 'B' }],
  ['docs-page', { accent: 'ff0000' }, {}],
  [
    'product',
    { title: `${LONG_TITLE} architectures scale`, image: 'asset:logo' },
    { title: `${LONG_TITLE}…`, image: 'asset:logo' },
  ],
  ['release', { version: '' }, {}],
  ['event', { date: '2024-03-05T19:00:00-08:00' }, { date: 'Mar 5, 2024, 19:00' }],
  ['event', { date: '2024-03-05' }, { date: 'Mar 5, 2024' }],
  ['event', { date: new Date('2024-03-05') }, { date: 'Mar 5, 2024' }],
])('%s shows %j as it shows %j', async (template, data, expectedData) => {
  const renderBuiltIn = (fields: object) =>
    renderPixels('', { title: 'A', ...fields }, { template, assets: { logo: redPng } });
  expect(await isSameImage(renderBuiltIn(data), renderBuiltIn(expectedData))).toBe(true);
});

test.each([
  ['LINKCARD_TEMPLATE_TIMEOUT_SECONDS', '2', SLOW_BLUR_HTML],
  [
    'LINKCARD_TEMPLATE_BYTES',
    String(128 * 2 ** 20),
    `{% for i in (1..30) %}<div style="${FILL};position:relative;opacity:.9;background:red">{% endfor %}`,
  ],
])('a template past %s fails alone', async (setting, value, html) => {
  const renderer = new TemplateRenderer(readTemplateSettings({ ...env, [setting]: value }));
  const renderAs = (name: string, html: string, side: number) => {
    const template = { client: 'a', name, source: { html, width: side, height: side }, data: {}, assets: [] };
    return renderer.render({ template, format: 'png', language: 'en', page: null });
  };
  try {
    await expect(renderAs('bad', html, 2400)).rejects.toThrow(setting);
    await expect(renderAs('good', 'a', 16)).resolves.toMatchObject({ image: { width: 16 } });
  } finally {
    await renderer.close();
  }
});

test('a Liquid loop ends at the time limit, and its process stays alive', async () => {
  const settings = readTemplateSettings({ LINKCARD_TEMPLATE_TIMEOUT_SECONDS: '1.5' });
  const child = new TemplateProcess(settings, { niceness: 1, idleTimeoutMs: 60_000 });
  const template = { source: { html: ENDLESS_LOOP_HTML, width: 16, height: 16 }, data: {}, assets: [] };
  const speeds: string[] = [];
  const call = child.call({ method: 'render', argument: { template } }, (speed) => speeds.push(speed));
  try {
    await expect(call).rejects.toThrow('did not render within 1.5 s');
    expect([speeds, child.supervisor.isAlive]).toEqual([['overLimit'], true]);
  } finally {
    await child.supervisor.kill();
  }
});

test.each([
  ['<img src="asset:a.png">', {}, ['a.png']],
  ['<img src="{{ data.x }}">', { x: ['asset:b.png'] }, ['b.png']],
  ['<img src="asset:{{ data.x }}">', { x: 'b.png' }, ['b.png']],
  ['<img src="asset:{{ data.x }}.png">', { x: 'b' }, ['b.png']],
  ['<img src="asset:icon-{{ data.x }}.png">', { x: 1 }, ['icon-1.png', 'icon-2.png']],
  ['a.png', {}, []],
])('%s with %j selects the assets %j', (html, data, expected) => {
  expect(selectAssetNames(['a.png', 'b.png', 'icon-1.png', 'icon-2.png'], html, data)).toEqual(expected);
});
