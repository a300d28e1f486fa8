import type { Preview } from '#contracts';
import type { Page } from '../page.ts';
import type { Match } from '../rule.ts';
import { cleanPixels } from '../values/url.ts';

type EmbedCandidate = Partial<Record<'url' | 'width' | 'height', unknown>>;

/** Only HTML players for an iframe. Media files go to `preview.media`. */
const RULES: Record<string, (page: Page) => EmbedCandidate> = {
  'twitter:player': (page) => {
    const [url, width, height] = ['', ':width', ':height'].map((suffix) => page.meta(`twitter:player${suffix}`)[0]);
    return { url, width, height };
  },
  'og:video': (page) => {
    const player = page.groupMeta('video').find(({ type }) => type?.trim() === 'text/html');
    return { ...player, url: player?.secure_url ?? player?.url };
  },
  'JSON-LD embedUrl': (page) => {
    const subject = page.jsonLd.findContentSubject();
    return { url: subject?.embedUrl, width: subject?.width, height: subject?.height };
  },
};

export function extractEmbed(page: Page): Match<NonNullable<Preview['embed']>> | null {
  for (const [source, find] of Object.entries(RULES)) {
    const { url: rawUrl, width, height } = find(page);
    const url = page.resolve(rawUrl);
    if (url) return { value: { url, width: cleanPixels(width), height: cleanPixels(height) }, source };
  }
  return null;
}

export function extractOembedUrl(page: Page): string | null {
  const link = page
    .all('link')
    .find(({ attributes }) => /json(?:\+| |&#43;|&#x2b;)oembed/i.test(attributes.type ?? ''));
  return page.resolve(page.decode(link?.attributes.href));
}
