import { extractPage, type PageSource } from '../src/extractor.ts';

export const url = 'https://example.com/a/post';
export const prose = 'A paragraph that is long enough to count as the first real one of this small page, by any rule.';
export const longText = `<p>${prose}</p>`.repeat(40);

export const extractTestMetadata = (html: string | Buffer, source: Partial<PageSource> = {}) =>
  extractPage(Buffer.from(html as string), { url, ...source });
export const extractTestPreview = (html: string | Buffer, source = {}) => extractTestMetadata(html, source).preview;

export const meta = (name: string, content: string) => `<meta name="${name}" content="${content}">`;
export const og = (name: string, content: string) => `<meta property="og:${name}" content="${content}">`;
export const ld = (data: unknown) =>
  `<script type="application/ld+json">${typeof data === 'string' ? data : JSON.stringify(data)}</script>`;
export const article = (properties: object) => ld({ '@type': 'NewsArticle', ...properties });
/** A page without meta tags that has `html` between its headline and its text. */
export const underHeadline = (html: string, language = 'en') =>
  `<html lang="${language}"><title>Big news</title><article><h1>Big news</h1>${html}${longText}</article>`;
