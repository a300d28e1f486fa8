import type { Preview } from '#contracts';
import { cleanDescription } from '../fields/description.ts';
import { createExtractor } from '../extractor.ts';
import { cleanPixels } from '../values/url.ts';

const MAX_SNIPPET_LENGTH = 32 * 1024;

/** Extracts the player's URL and size, or the text of a quoted post, from the `html` of an oEmbed response. */
export function readSnippet(html: unknown, pageUrl: string): { frame: Preview['embed']; quote: string | null } {
  if (typeof html !== 'string') return { frame: null, quote: null };
  const extractor = createExtractor({ url: pageUrl, contentType: 'text/html; charset=utf-8' });
  extractor.write(Buffer.from(html.slice(0, MAX_SNIPPET_LENGTH)));
  const page = extractor.endPage();
  const { src, width, height } = page.all('frame')[0]?.attributes ?? {};
  const url = page.resolve(page.decode(src));
  if (url) return { frame: { url, width: cleanPixels(width), height: cleanPixels(height) }, quote: null };
  const [paragraph] = page.texts('paragraph');
  return { frame: null, quote: cleanDescription(paragraph) };
}
