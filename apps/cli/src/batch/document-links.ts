import { Parser } from 'htmlparser2';
import { UsageError } from '../errors.ts';
import { MARKDOWN_EXTENSION, TABLE_EXTENSION } from '../files.ts';
import { hasWebScheme } from '../looks-like-url.ts';
import { splitFrontMatter } from './front-matter-block.ts';
import { parseJsonLines } from './json-lines.ts';
import type { Row } from './row.ts';

type LinkReader = (chunks: AsyncIterable<string>) => AsyncIterable<Row>;

const XML_START = /^\s*<(\?xml|!--[^]*?-->\s*<)?[^]{0,2000}?(?<=<|<\w+:)(urlset|sitemapindex|rss|feed|RDF)[\s>]/;
const HTML_START = /^\s*<(!doctype|!--|html|meta|title|dl|a\s)/i;
const JSON_START = /^\s*(\{\s*"|\[\s*[{"])/;
const MARKDOWN_LINK = /\]\(<?https?:|^ {0,3}(\[[^\]\n]+\]: +<?|([-*+]|\d+\.) .{0,500}?)https?:\/\//im;

/** Selects a reader by the file's name and the start of its text. Returns undefined for a plain list or a table. */
export function selectLinkReader(fileName: string, sample: string): LinkReader | undefined {
  if (TABLE_EXTENSION.test(fileName)) return undefined;
  if (MARKDOWN_EXTENSION.test(fileName)) return readMarkdownLinks;
  if (XML_START.test(sample)) return readXmlLinks;
  if (HTML_START.test(sample) || /\.html?$/i.test(fileName)) return readHtmlLinks;
  if (JSON_START.test(sample)) return readJsonLinks;
  return MARKDOWN_LINK.test(sample) ? readMarkdownLinks : undefined;
}

const readText = async (chunks: AsyncIterable<string>) => (await Array.fromAsync(chunks)).join('');

/** Feeds a parser line by line, so that each URL that it passes to `addUrl` gets a line number. */
async function* parseByLine(chunks: AsyncIterable<string>, createParser: (addUrl: (url: string) => void) => Parser) {
  const rows: Row[] = [];
  let line = 1;
  const parser = createParser((url) => rows.push({ line, text: url.trim() }));
  for await (const chunk of chunks) {
    for (const text of chunk.split(/(?<=\n)/)) {
      parser.write(text);
      if (text.endsWith('\n')) line++;
    }
    yield* rows.splice(0);
  }
  parser.end();
  yield* rows;
}

function createAnchorParser(addUrl: (url: string) => void): Parser {
  // Bookmarklets, mail addresses and relative links are not rows at all.
  return new Parser({ onopentag: (name, { href = '' }) => name === 'a' && hasWebScheme(href.trim()) && addUrl(href) });
}

function readHtmlLinks(chunks: AsyncIterable<string>): AsyncIterable<Row> {
  return parseByLine(chunks, createAnchorParser);
}

/** One URL for each `url` of a sitemap, `item` of an RSS feed or `entry` of an Atom feed. */
function readXmlLinks(chunks: AsyncIterable<string>): AsyncIterable<Row> {
  return parseByLine(chunks, (addUrl) => {
    const openElements: { name: string; attributes: Record<string, string>; baseUrl: string | undefined }[] = [];
    let text = '';
    let feedUrl: string | undefined;
    let entry: { link?: string; permalink?: string } = {};
    const onopentag = (qualifiedName: string, attributes: Record<string, string>) => {
      const name = qualifiedName.replace(/^.*:/, '');
      if (name === 'sitemapindex') throw new UsageError('The input is a sitemap index. Pass a sitemap that it lists.');
      const parentBaseUrl = openElements.at(-1)?.baseUrl;
      const baseUrl = URL.parse(attributes['xml:base'] ?? '', parentBaseUrl)?.href ?? parentBaseUrl;
      openElements.push({ name, attributes, baseUrl });
      text = '';
    };
    const onclosetag = () => {
      const { name, attributes, baseUrl } = openElements.pop()!;
      const { href = text.trim(), rel = 'alternate', isPermaLink } = attributes;
      const url = hasWebScheme(href) ? href : (URL.parse(href, baseUrl ?? feedUrl)?.href ?? href);
      const isLink = (name === 'link' || name === 'loc') && rel === 'alternate' && href !== '';
      const parentName = openElements.at(-1)?.name ?? '';
      if (/^(url|item|entry)$/.test(parentName)) {
        // In a sitemap, `link` elements name translations.
        if (isLink && (name === 'loc') === (parentName === 'url')) entry.link ??= url;
        else if (name === 'guid' && isPermaLink !== 'false' && hasWebScheme(href)) entry.permalink = url;
      } else if (/^(url|item|entry)$/.test(name)) {
        const entryUrl = entry.link ?? entry.permalink;
        if (entryUrl) addUrl(entryUrl);
        entry = {};
      } else if (isLink && hasWebScheme(url)) feedUrl ??= url;
    };
    return new Parser({ onopentag, ontext: (part) => (text += part), onclosetag }, { xmlMode: true });
  });
}

/** The bookmarks of Chrome (`url`) and Firefox (`uri`), JSON Lines with a `url`, or an array of URLs. */
async function* readJsonLinks(chunks: AsyncIterable<string>): AsyncIterable<Row> {
  function* findUrls(value: unknown, isUrlField: boolean): Generator<string> {
    if (typeof value === 'string' && isUrlField && hasWebScheme(value)) yield value;
    if (typeof value !== 'object' || value === null) return;
    for (const [key, child] of Object.entries(value)) {
      yield* findUrls(child, Array.isArray(value) ? isUrlField : /^ur[li]s?$/i.test(key));
    }
  }
  for (const { line, value, json, problem } of parseJsonLines(await readText(chunks))) {
    if (problem) yield { line, text: json, problem };
    for (const text of findUrls(value, true)) yield { line, text };
  }
}

/** Links, autolinks, bare URLs and HTML anchors, but not images, code or front matter. */
async function* readMarkdownLinks(chunks: AsyncIterable<string>): AsyncIterable<Row> {
  const { default: MarkdownIt } = await import('markdown-it');
  const markdown = new MarkdownIt({ html: true, linkify: true });
  markdown.linkify.set({ fuzzyLink: false });
  // The manifest is keyed by each URL as it is written.
  markdown.normalizeLink = (url) => url;
  const { body } = splitFrontMatter(await readText(chunks));

  const rows: Row[] = [];
  let line = 1;
  const addUrl = (text: string) => rows.push({ line, text });
  for (const block of markdown.parse(body, {})) {
    if (block.map) line = block.map[0] + 1;
    for (const token of block.children ?? [block]) {
      const href = String(token.attrGet('href'));
      if (token.type === 'link_open' && hasWebScheme(href)) addUrl(href);
      else if (token.type.startsWith('html_')) createAnchorParser(addUrl).end(token.content);
      else if (token.type.endsWith('break')) line++;
    }
  }
  yield* rows;
}
