import { createPreviewImage, type PreviewImage } from '#contracts';
import { isNode } from '../json-ld.ts';
import type { Page } from '../page.ts';
import { cleanText, MAX_LENGTH } from '../values/text.ts';
import { cleanPixels } from '../values/url.ts';
import { rankContentImages } from './content-images.ts';

/** `isFallback` marks a photo from the content that follows the declared images. */
export type ImageCandidate = PreviewImage & { isFallback?: true };
type RawImage = Partial<Record<'url' | 'secure_url' | 'width' | 'height' | 'alt', unknown>>;
type ImageRule = [source: string, find: (page: Page) => RawImage[]];

export interface ImageExplanation {
  url: string;
  /** The tag or property that names the image. */
  rule: string;
  /** Why a declared image is not a candidate. */
  rejection?: 'invalid_url' | 'media_file' | 'declared_too_small' | 'over_limit';
}

const MAX_IMAGES = 6;
/** An image with a smaller declared side is a tracking pixel or a spacer. */
const MIN_DECLARED_SIDE = 16;
const MEDIA_FILE = /^[^?]*\.(?:mp4|webm|mov|mp3)(?:$|\?)/i;
const DATA_IMAGE = /^data:image\/(?:svg\+xml[^,]{0,40}|[^,]{1,60};base64),./i;
const CONTENT_SOURCE = '<img>';
const MAX_EXPLAINED_REJECTIONS = 20;
const MAX_EXPLAINED_URL_LENGTH = 2000;

const fromUrls = (urls: string[]): RawImage[] => urls.filter(looksLikeUrl).map((url) => ({ url }));
const DECLARED_IMAGES: ImageRule[] = [
  ['og:image', (page) => page.groupMeta('image')],
  [
    'twitter:image',
    (page) => {
      const [width, height, alt] = ['width', 'height', 'alt'].map((part) => page.meta(`twitter:image:${part}`)[0]);
      return page.meta('twitter:image', 'twitter:image:src').map((url) => ({ url, width, height, alt }));
    },
  ],
  ...['image', 'primaryImageOfPage', 'thumbnailUrl'].map((name): ImageRule => [
    `JSON-LD ${name}`,
    (page) => page.jsonLd.getSubjectValues(name).map(fromJsonLd),
  ]),
  ['link rel=image_src', (page) => page.links('image_src').map(({ href }) => ({ url: page.decode(href) }))],
  ...['image', 'thumbnailUrl'].map((name): ImageRule => [
    `microdata ${name}`,
    (page) => fromUrls(page.microdata(name)),
  ]),
  ...['thumbnail', 'parsely-image-url', 'sailthru.image.full', 'image'].map((name): ImageRule => [
    `meta ${name}`,
    (page) => fromUrls(page.meta(name)),
  ]),
];

/** The declared images, then the best photo of the content as a fallback. Without declared images, any content image. */
export function extractImages(page: Page): { images: ImageCandidate[]; declared: boolean } {
  const declared = getDeclaredImages(page);
  if (declared.length === 0) return { images: filterUsable(page, rankContentImages(page)), declared: false };
  const photos = getFallbackPhotos(page).filter(({ url }) => !declared.some((image) => image.url === url));
  return {
    images: [...declared, ...photos.slice(0, 1).map((photo) => ({ ...photo, isFallback: true as const }))],
    declared: true,
  };
}

/** The source of each of `images`, then the declared images that are not among them. */
export function explainImages(page: Page, images: ImageCandidate[]): ImageExplanation[] {
  const declared = new Map<string, Required<ImageExplanation>>();
  for (const [rule, find] of DECLARED_IMAGES) {
    for (const candidate of find(page)) {
      const url = resolveImageUrl(page, candidate);
      const key = url ?? candidate.secure_url ?? candidate.url;
      if (typeof key !== 'string' || declared.has(key)) continue;
      const rejection =
        findUrlRejection(page, url) ??
        (getShortSide(candidate) < MIN_DECLARED_SIDE ? 'declared_too_small' : 'over_limit');
      declared.set(key, { url: key.slice(0, MAX_EXPLAINED_URL_LENGTH), rule, rejection });
    }
  }
  const accepted = images.map(({ url }) => ({ url, rule: declared.get(url)?.rule ?? CONTENT_SOURCE }));
  for (const { url } of images) declared.delete(url);
  return [...accepted, ...declared.values().take(MAX_EXPLAINED_REJECTIONS)];
}

export function hasFallbackPhoto(page: Page): boolean {
  return getFallbackPhotos(page).length > 0;
}

/** An image on another origin, such as a development host, is more likely to fail. */
export function declaresSameOriginImage(page: Page): boolean {
  const prefix = `${URL.parse(page.url)?.origin}/`;
  return getDeclaredImages(page).some(({ url }) => url.startsWith(prefix));
}

function getDeclaredImages(page: Page): ImageCandidate[] {
  return filterUsable(
    page,
    DECLARED_IMAGES.flatMap(([, find]) => find(page)),
  );
}

function getFallbackPhotos(page: Page): ImageCandidate[] {
  return filterUsable(
    page,
    rankContentImages(page).filter(({ isPhoto }) => isPhoto),
  );
}

function cleanDataUrl(value: unknown): string | null {
  const url = typeof value === 'string' ? value.trim() : '';
  return DATA_IMAGE.test(url.slice(0, 100)) ? `data:${url.slice('data:'.length)}` : null;
}

function resolveImageUrl(page: Page, { url, secure_url: secureUrl }: RawImage): string | null {
  return page.resolve(secureUrl) ?? page.resolve(url) ?? cleanDataUrl(url);
}

function findUrlRejection(page: Page, url: string | null): ImageExplanation['rejection'] {
  if (!url || url === page.url) return 'invalid_url';
  return MEDIA_FILE.test(url.slice(0, 4096)) ? 'media_file' : undefined;
}

function filterUsable(page: Page, candidates: RawImage[]): ImageCandidate[] {
  const byUrl = new Map<string, ImageCandidate>();
  for (const candidate of candidates) {
    const url = resolveImageUrl(page, candidate);
    if (!url || findUrlRejection(page, url)) continue;
    const existing = byUrl.get(url);
    if (!existing && byUrl.size >= MAX_IMAGES * 3) break;
    byUrl.set(
      url,
      createPreviewImage({
        url,
        width: existing?.width ?? cleanPixels(candidate.width),
        height: existing?.height ?? cleanPixels(candidate.height),
        alt: existing?.alt ?? cleanText(candidate.alt, MAX_LENGTH.alt),
      }),
    );
  }
  return [...byUrl.values()].filter((image) => getShortSide(image) >= MIN_DECLARED_SIDE).slice(0, MAX_IMAGES);
}

function getShortSide({ width, height }: RawImage): number {
  return Math.min(cleanPixels(width) ?? Infinity, cleanPixels(height) ?? Infinity);
}

function fromJsonLd(value: unknown): RawImage {
  if (!isNode(value)) return { url: value };
  const [width, height] = [value.width, value.height].map((side) => (isNode(side) ? side.value : side));
  return { url: value.contentUrl ?? value.url, width, height, alt: value.caption };
}

function looksLikeUrl(text: string): boolean {
  return /^\S*[/.]\S+$/.test(text.trim());
}
