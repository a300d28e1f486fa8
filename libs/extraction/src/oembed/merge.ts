import { createPreviewImage, findPreviewImage, type Preview } from '#contracts';
import { extractPage } from '../extractor.ts';
import type { PageMetadata } from '../page-metadata.ts';
import { cleanDescription } from '../fields/description.ts';
import type { ImageCandidate } from '../fields/images.ts';
import { parseDuration } from '../fields/media.ts';
import { cleanSiteName } from '../fields/site-name.ts';
import { isNode, type JsonLdNode } from '../json-ld.ts';
import { cleanAuthor } from '../values/name.ts';
import { cleanText, MAX_LENGTH } from '../values/text.ts';
import { cleanPixels, cleanUrl } from '../values/url.ts';
import { readSnippet } from './snippet.ts';

/**
 * Fills the undeclared fields of `metadata` from an oEmbed `response`. Null if `response` has no usable field.
 * `explain` adds an explanation even if `metadata` has none.
 */
export function mergeOembed(
  metadata: PageMetadata | null,
  pageUrl: string,
  response: unknown,
  explain = metadata?.explanation !== undefined,
): PageMetadata | null {
  if (!isNode(response)) return null;
  const snippet = readSnippet(response.html, pageUrl);
  const title = cleanText(response.title, MAX_LENGTH.title);
  const description = cleanDescription(response.description) ?? snippet.quote;
  const author = cleanAuthor(response.author_name);
  const oembedImages = getOembedImages(response, pageUrl);
  const embed = getOembedPlayer(response, snippet.frame);
  if (!title && !description && !author && !embed && oembedImages.length === 0) return null;

  const base = metadata && !metadata.blocked ? metadata : extractPage(new Uint8Array(), { url: pageUrl, explain });
  const { preview, declared } = base;
  const ranked = declared.image ? [...base.images, ...oembedImages] : [...oembedImages, ...base.images];
  const images = ranked.filter(({ url }, index) => ranked.findIndex((other) => other.url === url) === index);
  // Without a declared title, the page's description is usually the site's slogan.
  const descriptions = declared.title ? [preview.description, description] : [description, preview.description];
  const merged: PageMetadata = {
    ...base,
    images,
    isSparse: false,
    needsJavaScript: base.needsJavaScript && !title && !description,
    preview: {
      ...preview,
      type: preview.type ?? (response.type === 'video' ? 'video.other' : null),
      title: declared.title ? preview.title : (title ?? preview.title ?? author),
      description: descriptions.find(Boolean) ?? null,
      siteName: preview.siteName ?? cleanSiteName(response.provider_name),
      author: preview.author ?? author,
      image: findPreviewImage(images),
      embed: preview.embed ?? embed,
      media:
        preview.media ??
        (embed && response.type === 'video'
          ? { type: 'video', url: embed.url, mimeType: 'text/html', durationSeconds: parseDuration(response.duration) }
          : null),
    },
  };
  return base.explanation ? { ...merged, explanation: explainMerge(base, merged) } : merged;
}

/** Attributes to oEmbed each field and image of `merged` that differs from `base`. */
function explainMerge(base: PageMetadata, merged: PageMetadata): PageMetadata['explanation'] {
  const { rules, images } = base.explanation!;
  const fields = (Object.keys(merged.preview) as (keyof Preview)[]).filter(
    (field) => field !== 'image' && merged.preview[field] !== base.preview[field],
  );
  const addedImages = merged.images.filter(({ url }) => !base.images.some((image) => image.url === url));
  return {
    rules: { ...rules, ...Object.fromEntries(fields.map((field) => [field, 'oEmbed'])) },
    images: [...images, ...addedImages.map(({ url }) => ({ url, rule: 'oEmbed' }))],
  };
}

function getOembedImages(response: JsonLdNode, pageUrl: string): ImageCandidate[] {
  return (response.type === 'photo' ? ['', 'thumbnail_'] : ['thumbnail_']).flatMap((prefix) => {
    const url = cleanUrl(response[`${prefix}url`], pageUrl);
    const [width, height] = [cleanPixels(response[`${prefix}width`]), cleanPixels(response[`${prefix}height`])];
    return url ? [createPreviewImage({ url, width, height })] : [];
  });
}

function getOembedPlayer(response: JsonLdNode, frame: Preview['embed']): Preview['embed'] {
  if (!frame) return null;
  return {
    ...frame,
    width: cleanPixels(response.width) ?? frame.width,
    height: cleanPixels(response.height) ?? frame.height,
  };
}
