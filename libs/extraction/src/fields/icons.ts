import type { Page } from '../page.ts';
import type { Attributes } from '../scan/attributes.ts';
import { getFaviconUrl } from '../values/url.ts';

const MAX_LINKED_ICONS = 4;
/** Sufficient for a high-density screen. Larger icons only cost more to download. */
const PREFERRED_SIDE = 64;
/** The assumed size of an icon without `sizes`, by its `rel`. */
const DEFAULT_SIDES = { icon: 32, 'apple-touch-icon': 180, 'apple-touch-icon-precomposed': 180 };
/** Ranks SVG icons after large bitmaps, because many depend on `prefers-color-scheme`. */
const VECTOR_SIDE = 600;

export function extractIcons(page: Page): string[] {
  const linked = Object.entries(DEFAULT_SIDES)
    .flatMap(([rel, defaultSide]) =>
      page.links(rel).map((link) => ({ link, rank: getRank(getSide(link) ?? defaultSide) })),
    )
    .sort((a, b) => a.rank - b.rank)
    .map(({ link }) => page.resolve(page.decode(link.href)));
  const favicon = getFaviconUrl(page.url);
  const best = [...new Set(linked)].filter((url) => url !== null && url !== favicon).slice(0, MAX_LINKED_ICONS);
  return [...best, favicon].filter((url) => url !== null);
}

function getSide({ sizes = '', type = '', href = '' }: Attributes): number | undefined {
  if (type.includes('svg') || /\.svg(?:$|\?)/i.test(href)) return VECTOR_SIDE;
  const sides = sizes.slice(0, 200).match(/\d{1,4}(?=x)/gi);
  return sides ? Math.max(...sides.map(Number)) : undefined;
}

function getRank(side: number): number {
  return side >= PREFERRED_SIDE ? side : 10_000 - side;
}
