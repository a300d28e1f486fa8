import { article, ld, meta, og } from './pages.ts';

const fill = (unit: string, length: number) => unit.repeat(Math.ceil(length / unit.length));
const repeat = (length: number, create: (index: number) => string) => {
  let html = '';
  for (let index = 0; html.length < length; index += 1) html += create(index);
  return html;
};
const createKeys = (length: number) => repeat(length, (index) => `"k${index.toString(36)}":0,`);

/** Repeated, these are the worst inputs of the regular expressions, entity decoding and Unicode normalization. */
// prettier-ignore
export const TEXT_UNITS = [
  ' ', 'a', 'a ', 'A ', '1', '1 ', '1.', '11 aaa ', ', ', '-', '. ', '…', '(', '[', '{{', '<', '<a ', '<b>', '<br>', '&amp;', '&',
  '\n', ' \n', '/', 'a/', 'a.', '@', ' | ', ': ', 'by ', 'Aa, ', 'aa aa ', '\ufdfa', 'e\u0301', '\u00a0', '한', '03/05/2020 ',
];

const wrapInBlocks = (name: string) => (text: string) => `<div class="${name}">${text}</div>`;
const createSubjects = (properties: object) =>
  ld(
    ['Article', 'Product', 'WebPage', 'VideoObject'].flatMap((type) =>
      Array.from({ length: 3 }, () => ({ '@type': type, ...properties })),
    ),
  );

/** Each puts `text` where one group of rules reads it. */
export const CONTAINERS: Record<string, (text: string, index: number) => string> = {
  byName: (text, index) =>
    meta(index % 2 ? 'citation_author' : 'og:site_name', text) + wrapInBlocks('author-name')(`Ann ${index}`),
  title: (text) => `<title>${text}</title><h1>${text}</h1><h2>${text}</h2>`,
  paragraph: (text) => `<p>${text}</p>`,
  byline: (text, index) => (index % 32 ? '' : '<h1>T</h1>') + wrapInBlocks('author-name date')(text),
  date: (text, index) => (index % 32 ? '' : '<h1>T</h1>') + wrapInBlocks('date')(text),
  titleTags: (text) => og('title', text) + og('site_name', text) + meta('twitter:title', text) + meta('dc.title', text),
  descriptionTags: (text) => og('description', text) + meta('description', text) + meta('twitter:description', text),
  authorTags: (text) => ['author', 'dc.creator', 'citation_author', 'byl'].map((name) => meta(name, text)).join(''),
  dateTags: (text, index) => meta(`x${index}:date`, text),
  urlTags: (text) =>
    og('image', text) + og('image:alt', text) + og('video', text) + meta('thumbnail', text) + meta('theme-color', text),
  link: (text) =>
    `<link rel="alternate icon canonical" href="${text}" title="${text}"><meta http-equiv=refresh content="0;${text}">`,
  image: (text) => `<img alt="${text}" srcset="${text}"><a href="${text}" class="${text}" style="${text}"></a>`,
  picture: (text) => `<picture>${`<source srcset="${text}">`.repeat(8)}<img src="${text}"></picture>`,
  microdata: (text) => `<i itemprop="name description image datePublished">${text}</i>`,
  jsonLd: (text) => article({ headline: text, description: text, author: text, publisher: text, image: text }),
  jsonLdReferences: (text, index) => {
    const references = Array(16).fill({ '@id': 'x' });
    const subjects = createSubjects({
      author: references,
      creator: references,
      publisher: references,
      image: references,
    });
    return index ? '' : ld({ '@id': 'x', name: text, url: '/a', caption: text }) + subjects;
  },
};

export function createTextPage(container: string, unit: string, textLength: number, length: number): string {
  const text = `Xy${fill(unit, textLength)}z`;
  return repeat(length, (index) => CONTAINERS[container]!(text, index) || fill(' ', length));
}

/** Pages of about `length` bytes that stress the tokenizer, the element stack and the JSON-LD graph. */
export const STRUCTURES: Record<string, (length: number) => string> = {
  'references to a large JSON-LD node': (length) => {
    const references = Array(16).fill({ '@id': 'x' });
    const names = 'author creator publisher image headline name description datePublished inLanguage thumbnailUrl';
    const subjects = createSubjects(Object.fromEntries(names.split(' ').map((name) => [name, references])));
    return subjects + ld(`{"@id":"x",${createKeys(length)}"name":"Ann Lee"}`);
  },
  'nested JSON': (length) => ld(fill('[', length / 2) + fill(']', length / 2)),
  'many JSON objects': (length) => ld(`[${repeat(length, (index) => `{"${index.toString(36)}k":0},`)}{}]`),
  'JSON with line breaks': (length) => ld(`{${fill(' \n', length)}}`),
  'invalid JSON': (length) => fill(ld(`{${fill('"\\ ,  }  ', 16_000)}}`), length),
  'unclosed elements': (length) => fill('<div>', length),
  'unmatched end tags': (length) => fill('<b>', length / 2) + fill('</i>', length / 2),
  'distinct tag names': (length) => repeat(length, (index) => `<x${index}>`),
  'distinct class names': (length) => repeat(length, (index) => `<i class="date${index} by${index}">`),
  'many attributes': (length) => `<a ${repeat(length, (index) => `a${index}=1 `)}>`,
  'one long attribute': (length) => og('image', `data:image/png;base64,${fill('A', length)}`),
  'one long tag name': (length) => `<${fill('a', length)}>`,
  'an unclosed comment': (length) => `<!--${fill('-', length)}`,
  'nested bylines': (length) =>
    fill('<h1><b class=author><b class=date><b itemprop=name>', 8000) + fill('a<!>', length),
  'short paragraphs': (length) => fill('<p>a', length),
  'content inside menus': (length) => fill('<b>', 1500) + fill('<b class=nav><main>', length),
  'charset declarations': (length) => fill('<meta charset=x>', length),
  'stray angle brackets': (length) => fill('<', length),
};
