import type { Attributes } from '../scan/attributes.ts';
import type { ElementMatch } from '../scan/candidates.ts';
import type { RawText } from '../scan/charset.ts';

const MAX_SRCSET_LENGTH = 2048;
/** A comma without a descriptor before it or a blank after it is part of a URL. */
const SRCSET_SEPARATOR = /,\s|(?<=\s[\d.]{1,8}[wx]),/;
const PLACEHOLDER_FILE = /(?:placeholder|spacer|blank|pixel|transparent|lazy|loading|1x1)[^/]{0,40}$|\.(?:gif|svg)$/i;
const FORMAT_EXTENSION = /\.(?:jpe?g|png|webp|avif)/gi;
/** The supported values of `<source type>`, cheapest to decode first. */
const SOURCE_TYPES = [/^$|jpe?g/i, /webp|png/i, /avif/i];
const SPECIAL_MEDIA = /max-width|resolution|pixel-ratio|portrait|dark|print/i;

/** The URL that an `<img>` shows on a wide screen, once its scripts have replaced any placeholder. */
export function selectImageUrl({ attributes, sources = [] }: ElementMatch): RawText | undefined {
  const { src } = attributes;
  const lazyUrl = getLazyUrl(attributes);
  if (lazyUrl) return lazyUrl;
  const sourceUrl = findSourceUrl(sources.filter(({ media = '' }) => !SPECIAL_MEDIA.test(media)));
  if (sourceUrl)
    return src?.replace(FORMAT_EXTENSION, '') === sourceUrl.replace(FORMAT_EXTENSION, '') ? src : sourceUrl;
  if (isUrl(src) && !PLACEHOLDER_FILE.test(src)) return src;
  return getWidestUrl(attributes.srcset) ?? findSourceUrl(sources) ?? (isUrl(src) ? src : undefined);
}

function findSourceUrl(sources: Attributes[]): RawText | undefined {
  for (const pattern of SOURCE_TYPES) {
    for (const source of sources) {
      const url = pattern.test(source.type ?? '') && (getLazyUrl(source) ?? getWidestUrl(source.srcset));
      if (url) return url;
    }
  }
  return undefined;
}

function getLazyUrl(attributes: Attributes): RawText | undefined {
  return (
    [attributes['data-src'], attributes['data-lazy-src'], attributes['data-lazy'], attributes['data-original']].find(
      isUrl,
    ) ?? getWidestUrl(attributes['data-srcset'] ?? attributes['data-lazy-srcset'])
  );
}

function getWidestUrl(srcset: RawText | undefined): RawText | undefined {
  if (!srcset) return undefined;
  const entries = srcset.slice(0, MAX_SRCSET_LENGTH).split(SRCSET_SEPARATOR);
  if (srcset.length > MAX_SRCSET_LENGTH) entries.pop();
  const sources = entries.map((entry) => entry.trim().split(/\s+/)).filter(([url]) => isUrl(url));
  return sources.sort(([, a = '1'], [, b = '1']) => parseFloat(b) - parseFloat(a))[0]?.[0];
}

function isUrl(source: RawText | undefined): source is RawText {
  return source !== undefined && !/^(?:$|data:|\{)/.test(source);
}
