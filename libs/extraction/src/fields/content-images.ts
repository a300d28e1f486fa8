import { memoizeByPage, type Page } from '../page.ts';
import type { ElementMatch } from '../scan/candidates.ts';
import { ElementFlag } from '../scan/element-flags.ts';
import { foldText, MAX_LENGTH } from '../values/text.ts';
import { cleanPixels } from '../values/url.ts';
import { selectImageUrl } from './image-source.ts';

const MIN_SIDE = 150;
const LARGE_AREA = 400 * 300;
const MAX_ASPECT_RATIO = 2.5;
const MIN_PHOTO_SCORE = 1;
/** The lookarounds exclude ordinary words that contain a keyword: "catalogo", "silicone", "blanket". */
const NEVER_PHOTO = /(?<!cata|\bdia)logo|sprite|spacer|placeholder|\.svg(?:$|\?)/i;
const DECORATION =
  /(?<!sil)icon(?!ic)|avatar|pixel|blank(?!et)|badge|button|banner|emoji|smil(?:ey|ie)|spinner|loading(?!-)|tracking|\/track(?:er)?[/.?]|\.gif(?:$|\?)/i;
/** These class names describe the `src` that a lazily loaded image replaces. */
const LOADING_STATE = /placeholder|loading|blank/gi;
const PROMOTION = /promo|advert|sponsor|campaign|coupon|newsletter|(?<![a-z])(?:ads?|sale|deals?|offers?)(?![a-z])/i;
const PRIMARY_NAME = /product|main|hero|featured|lead|primary|landing|cover|post-image/i;

interface ContentImage {
  url: string;
  alt: string;
  score: number;
  /** Likely enough to show the page's subject that it may replace a declared image that fails. */
  isPhoto: boolean;
}

/** The images in the page's content without decoration, best first. Document order breaks a tie. */
export const rankContentImages = memoizeByPage((page) => {
  const titles = [page.headline ? page.text(page.headline) : '', page.texts('title').next().value ?? '']
    .map((title) => foldText(String(title).slice(0, MAX_LENGTH.title)))
    .filter(Boolean);
  const host = new URL(page.url).hostname.replace(/^www\./, '');
  return page
    .all('image')
    .flatMap((image) => scoreImage(page, image, titles, host) ?? [])
    .sort((a, b) => b.score - a.score);
});

function scoreImage(page: Page, image: ElementMatch, titles: string[], host: string): ContentImage | null {
  const { attributes, flags, position } = image;
  const [width, height] = [cleanPixels(attributes.width), cleanPixels(attributes.height)];
  if (isTrackingPixel(image) || Math.min(width ?? Infinity, height ?? Infinity) < MIN_SIDE) return null;
  const source = attributes.poster ?? selectImageUrl(image);
  const url = page.decode(source);
  const alt = page.decode(attributes.alt?.slice(0, 1024));
  const ownNames = `${attributes.class ?? ''} ${attributes.id ?? ''}`.slice(0, 300);
  const names = source === attributes.src ? ownNames : ownNames.replace(LOADING_STATE, '');
  // A keyword in the page's own host, as in `pixelshop.example`, says nothing about the image.
  const namesAndUrl = `${names} ${url.slice(0, 500).replace(host, '')}`;
  const foldedAlt = foldText(alt.slice(0, MAX_LENGTH.title));
  const repeatsTitle = titles.some(
    (title) => foldedAlt.includes(title) || (foldedAlt.length * 2 > title.length && title.includes(foldedAlt)),
  );
  if (!attributes.poster && (NEVER_PHOTO.test(namesAndUrl) || (!repeatsTitle && DECORATION.test(namesAndUrl))))
    return null;

  const area = width && height ? width * height : null;
  const signals: [weight: number, applies: unknown][] = [
    [6, repeatsTitle],
    [2, flags & ElementFlag.main],
    [1, page.headline && position > page.contentStart],
    [2, PRIMARY_NAME.test(names)],
    [2, area && area >= LARGE_AREA],
    [-2, area && area < LARGE_AREA / 2],
    [-4, width && height && width > height * MAX_ASPECT_RATIO],
    [-4, !repeatsTitle && PROMOTION.test(`${namesAndUrl} ${alt}`)],
  ];
  const score = signals.reduce((sum, [weight, applies]) => (applies ? sum + weight : sum), 0);
  return { url, alt, score, isPhoto: score >= MIN_PHOTO_SCORE };
}

/** Tracking pixels in `<noscript>` have no `alt` or `width`, unlike the fallbacks of lazily loaded photos. */
function isTrackingPixel({ flags, attributes }: ElementMatch): boolean {
  return (flags & ElementFlag.noscript) !== 0 && !attributes.alt && !attributes.width;
}
