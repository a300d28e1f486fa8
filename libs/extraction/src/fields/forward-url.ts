import type { Page } from '../page.ts';
import { ElementFlag } from '../scan/element-flags.ts';
import { isSameSite } from '../values/url.ts';

/** In bytes of visible text. */
const MAX_STUB_TEXT = 1000;
const MAX_TEXT_AROUND_A_FRAME = 100;
const INSTANT_REFRESH = /^\s*0+(?:\.\d*)?[\s;,]+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))/is;

/** The URL of the content, if the page is only a redirect stub or a frame. */
export function extractForwardUrl(page: Page): string | null {
  // A share page declares its own preview and redirects only browsers.
  const describesItself = page.meta('og:title').length > 0 && page.candidates.structuredTags.image.length > 0;
  if (describesItself || page.candidates.textLength > MAX_STUB_TEXT) return null;
  const target = findRefreshTarget(page) ?? findSoleFrame(page);
  return target?.split('#')[0] === page.url.split('#')[0] ? null : target;
}

function findRefreshTarget(page: Page): string | null {
  for (const { attributes, flags } of page.all('refresh')) {
    const [, ...urlGroups] = INSTANT_REFRESH.exec(page.decode(attributes.content)) ?? [];
    const target = page.resolve(urlGroups.find(Boolean));
    if (target && (!(flags & ElementFlag.noscript) || isShortLink(page, target))) return target;
  }
  return null;
}

/** A same-site refresh in `<noscript>` leads to an "enable JavaScript" page. A URL shortener's leads to another site. */
function isShortLink(page: Page, target: string): boolean {
  const [title = ''] = page.texts('title');
  return /^\s*(?:$|https?:|redirect)/i.test(title) && !isSameSite(target, page.url);
}

function findSoleFrame(page: Page): string | null {
  if (page.candidates.textLength > MAX_TEXT_AROUND_A_FRAME || page.meta('og:title', 'twitter:title').length > 0)
    return null;
  const sources = page
    .all('frame')
    .filter(({ attributes: { width, height } }) => ![width, height].some((side) => /^[01](?:px)?$/.test(side ?? '')))
    .map(({ attributes }) => page.resolve(page.decode(attributes.src)))
    .filter((url) => url !== null);
  const [only] = sources;
  return only && sources.length === 1 && isSameSite(only, page.url) ? only : null;
}
