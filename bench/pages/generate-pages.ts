import { seededRandom } from '#sample-sites';

/** The deciles of 50 saved pages of news sites and blogs, from metascraper's tests. Sizes are in KiB. */
const SHAPES = [
  { kib: 40, headKib: 3, elements: 232 },
  { kib: 65, headKib: 8, elements: 443 },
  { kib: 74, headKib: 17, elements: 557 },
  { kib: 95, headKib: 12, elements: 666 },
  { kib: 170, headKib: 35, elements: 739 },
  { kib: 205, headKib: 28, elements: 1124 },
  { kib: 274, headKib: 105, elements: 871 },
  { kib: 307, headKib: 59, elements: 1376 },
  { kib: 414, headKib: 187, elements: 1259 },
  { kib: 955, headKib: 422, elements: 1855 },
];
const META_COUNT = 40;
const ELEMENTS_PER_SECTION = 24;
/** With this many words a page compresses about 4.5 times, as those pages do. */
const VOCABULARY_SIZE = 1200;

const random = seededRandom(7);
const pick = <T>(items: ArrayLike<T>) => items[Math.floor(random() ** 2 * items.length)]!;
const repeat = (count: number, create: () => string, separator = '') =>
  Array.from({ length: count }, create).join(separator);
const createSyllable = () => pick('tnsrlmdcphgbfwk') + pick('eaoiu');
const VOCABULARY = Array.from({ length: VOCABULARY_SIZE }, () => repeat(1 + random() * 4, createSyllable));
const createWords = (count: number, separator = ' ') => repeat(count, () => pick(VOCABULARY), separator);
const createSlug = () => createWords(2, '-');

function fill(length: number, create: () => string): string {
  let text = '';
  while (text.length < length) text += create();
  return text;
}

const createStyle = (length: number) =>
  `<style>${fill(length, () => `.${createSlug()}{display:flex;margin:0 ${pick('0248')}px;line-height:1.5}`)}</style>`;
const createScript = (length: number) =>
  `<script>state.push({${fill(length, () => `"${createSlug()}":{"label":"${createWords(4)}","html":"<b>${createWords(1)}<\\/b>"},`)}})</script>`;
const createLink = () =>
  `<li class="menu-item ${createSlug()}"><a href="/${createSlug()}" data-track="${createSlug()}">${createWords(3)}</a></li>`;
const createParagraph = () => `<p class="body-text">${createWords(25)} &amp; <em>${createWords(2)}</em>’s end.</p>\n`;
const createSection = () =>
  `<section id="${createSlug()}"><div class="row ${createSlug()}"><h2>${createWords(5)}</h2>${repeat(2, createParagraph)}` +
  `<img src="/${createSlug()}.jpg" width="120" height="80" alt="${createWords(4)}"><svg viewBox="0 0 24 24"><path d="M4 12h16"/></svg>` +
  `<ul>${repeat(6, createLink)}</ul><span class="${createSlug()}">${createWords(2)}</span></div></section>\n`;

/** As in those pages, the head states the author in four of ten, and the date in seven. The rest are in the body. */
function generatePage({ kib, headKib, elements }: (typeof SHAPES)[number], index: number): Buffer {
  const [title, description] = [createWords(9), createWords(24)];
  const head = [
    `<title>${title} | Ridgeline Journal</title><meta name="description" content="${description}">`,
    `<meta property="og:title" content="${title}"><meta property="og:description" content="${description}">`,
    '<meta property="og:site_name" content="Ridgeline Journal"><meta property="og:type" content="article">',
    index % 5 < 2 ? '<meta name="author" content="Mara Lindqvist">' : '',
    index % 4 !== 1 ? '<meta property="article:published_time" content="2026-10-12T06:30:00Z">' : '',
    repeat(META_COUNT, () => `<meta name="${createSlug()}" content="${createWords(3)}">`),
  ];
  const byline =
    '<p class="byline">By <a rel="author" href="/mara">Mara Lindqvist</a> <time>October 12, 2026</time></p>';
  const createSections = (share: number) => repeat((share * elements) / ELEMENTS_PER_SECTION, createSection);
  const body = `<header>${createSections(0.3)}</header><main><article><h1>${title}</h1>${byline}${createSections(0.7)}</article></main>`;
  const [headBytes, bodyBytes] = [headKib * 1024, (kib - headKib) * 1024];
  return Buffer.from(
    `<!doctype html><html lang="en"><head><meta charset="utf-8">${createScript(headBytes / 4)}${head.join('\n')}` +
      `${createStyle(headBytes / 2)}${createScript(headBytes / 4)}</head><body>${body}${createScript(bodyBytes - body.length)}</body></html>`,
  );
}

/** Pages with the sizes and the markup density of real ones. */
export const generatePages = (): Buffer[] => SHAPES.map(generatePage);
