import { type SampleRequest, buildSamplePath } from './sample-path.ts';
import { TLS_DOMAIN } from './certificate.ts';
import { getPhotoSize } from './photos.ts';
import { seededRandom } from './random.ts';
import type { SampleArticle } from './articles.ts';

const HEAD_KIB = 18;
const WORDS = `the a of and over under before trail ridge valley morning weather map stone river forest light walk
  climb rest north summit cloud path hut season quiet long early cold wind snow pine lake bridge village`.split(/\s+/);

const random = seededRandom(1);
const createWord = () => WORDS[Math.floor(random() * WORDS.length)]!;
const createWords = (count: number) => Array.from({ length: count }, createWord).join(' ');
const createSlug = () => `${createWord()}-${createWord()}-${Math.floor(random() * 9000)}`;
const repeat = (count: number, create: () => string) => Array.from({ length: count }, create).join('');

function fill(kib: number, create: () => string): string {
  let text = '';
  while (text.length < kib * 1024) text += create();
  return text;
}

const createCssRule = () =>
  `.${createSlug()}{display:flex;margin:0 ${Math.floor(random() * 32)}px;color:#234;line-height:1.5}`;
const createJsonEntry = () =>
  `"${createSlug()}":{"enabled":true,"label":"${createWords(4)}","path":"/${createSlug()}"},`;
const createMenuItem = () =>
  `<li class="menu-item ${createSlug()}"><a href="/fast/${createSlug()}" data-track="${createSlug()}">${createWords(3)}</a></li>`;
const createParagraph = () =>
  `<p class="body-text">${createWords(30)} <a href="/fast/${createSlug()}">${createWords(3)}</a> &amp; <em>${createWords(2)}</em> ${createWords(25)}.</p>\n`;
const createSection = () =>
  `<section id="${createSlug()}"><div class="row"><div class="column"><h2>${createWords(5)}</h2>${repeat(4, createParagraph)}</div>` +
  `<aside><svg viewBox="0 0 24 24" aria-hidden="true"><path d="M4 12h16M12 4v16"/></svg><ul>${repeat(8, createMenuItem)}</ul></aside>` +
  `</div><script>window.slots.push({${repeat(12, createJsonEntry)}});</script></section>\n`;

let cachedParts: { head: Buffer; sections: Buffer[] } | undefined;
let cachedBody: { kib: number; rest: Buffer } | undefined;

/** About `kib` KiB of shared markup that follows `buildPageHead`: styles, scripts, menus and prose. */
export function buildPageBody(kib: number): Buffer {
  if (cachedBody?.kib === kib) return cachedBody.rest;
  cachedParts ??= {
    head: Buffer.from(
      `<style>${fill(HEAD_KIB / 2, createCssRule)}</style><script>window.slots=[];window.site={${fill(HEAD_KIB / 2 - 2, createJsonEntry)}};</script>` +
        `</head>\n<body><header><nav><ul>${repeat(30, createMenuItem)}</ul></nav></header><main><article>`,
    ),
    sections: Array.from({ length: 32 }, () => Buffer.from(createSection())),
  };
  const { head, sections } = cachedParts;
  const parts = [head];
  for (let size = head.length; size < kib * 1024; size += parts.at(-1)!.length) {
    parts.push(sections[parts.length % sections.length]!);
  }
  cachedBody = { kib, rest: Buffer.concat([...parts, Buffer.from('</article></main></body></html>\n')]) };
  return cachedBody.rest;
}

const escape = (text: string) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

export function buildPhotoUrl(sample: SampleArticle, request: SampleRequest, origin: string): string {
  const { id, large, type, photoDelay, cdn } = request;
  const options = { id, large, type: type === 'jpeg' ? undefined : type, delay: photoDelay || undefined };
  const path = buildSamplePath('photo', options).replace(/^\/photo(?!\/)/, `/photo/scene-${sample.scene}`);
  return (cdn ? `https://cdn.${TLS_DOMAIN}:${new URL(origin).port}` : origin) + path;
}

/** The doctype and the meta tags of one page. */
export function buildPageHead(sample: SampleArticle, request: SampleRequest, origin: string): string {
  const { kind, id, large } = request;
  const title = id === undefined ? sample.title : `${sample.title} (${id})`;
  const { width, height } = getPhotoSize(large);
  const published = '2026-10-12T06:30:00+09:00';
  const properties = {
    'og:type': 'article',
    'og:title': title,
    'og:description': sample.description,
    'og:site_name': sample.siteName,
    ...(kind !== 'no-picture' && {
      'og:image': buildPhotoUrl(sample, request, origin),
      'og:image:width': width,
      'og:image:height': height,
    }),
    'article:published_time': published,
  };
  const article = {
    '@context': 'https://schema.org',
    '@type': 'Article',
    headline: title,
    datePublished: published,
    author: { '@type': 'Person', name: sample.author },
  };
  return `<!doctype html>
<html lang="${sample.language}"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} | ${sample.siteName}</title>
<meta name="description" content="${sample.description}"><meta name="author" content="${sample.author}">
${Object.entries(properties)
  .map(([property, value]) => `<meta property="${property}" content="${escape(String(value))}">`)
  .join('\n')}
<meta name="twitter:card" content="summary_large_image"><meta name="twitter:title" content="${title}">
<link rel="icon" type="image/png" sizes="64x64" href="/icon/scene-${sample.scene}">
<script type="application/ld+json">${JSON.stringify(article)}</script>
`;
}
