import { HASH_ROUTE } from '#contracts';
import type { Page } from '../page.ts';
import { isSiteName, splitTitle } from './title-parts.ts';

/** Bytes of visible text outside navigation. A shell has at most a loading or "enable JavaScript" message. */
const MAX_SHELL_CONTENT_LENGTH = 200;
const PLACEHOLDER_TITLE =
  /^(?:loading|untitled|document|index|home|app|(?:react|vue|vite|angular|svelte)\b.{0,20})\W*$/i;

/** Whether the page has scripts and no content, and its tags are absent or describe only the site. */
export function needsJavaScript(page: Page, title: string | null, siteName: string | null): boolean {
  const { hasScript, contentLength } = page.candidates;
  if (!hasScript || contentLength > MAX_SHELL_CONTENT_LENGTH) return false;
  if (title === null || PLACEHOLDER_TITLE.test(title)) return true;
  const [declaredTitle] = page.meta('og:title', 'twitter:title');
  if (!declaredTitle && page.jsonLd.subjects.length === 0) return !hasStaticContent(page);

  // An app serves the tags of its home page at every route.
  const { pathname, hash } = new URL(page.url);
  // The server never sees a hash route, so its tags cannot describe that page.
  if (HASH_ROUTE.test(hash)) return true;
  if (pathname === '/') return false;
  const declaredUrl = page.resolve(page.meta('og:url')[0]);
  if (declaredUrl && new URL(declaredUrl).pathname === '/') return true;
  const isWebsite = (page.meta('og:type')[0] ?? 'website') === 'website';
  const startsWithSiteName = isSiteName(splitTitle(declaredTitle ?? '')[0]?.text ?? title, page, siteName);
  return isSiteName(title, page, siteName) || (isWebsite && !declaredUrl && startsWithSiteName);
}

/** A short static page: a heading and a sentence that is not a loading message. */
function hasStaticContent(page: Page): boolean {
  return page.headline !== null && page.texts('paragraph').some((text) => !/loading|javascript/i.test(text));
}
