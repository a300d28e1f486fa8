import { findPreviewImage, type Preview } from '#contracts';
import { extractAuthor, declaresAuthor } from './fields/author.ts';
import { isBlocked } from './fields/blocked.ts';
import { extractCanonicalUrl } from './fields/canonical-url.ts';
import { cleanDescription, extractDescription, DECLARED_DESCRIPTION } from './fields/description.ts';
import { extractEmbed, extractOembedUrl } from './fields/embed.ts';
import { extractForwardUrl } from './fields/forward-url.ts';
import { extractIcons } from './fields/icons.ts';
import { extractLanguage } from './fields/language.ts';
import { needsJavaScript } from './fields/needs-javascript.ts';
import { extractMedia } from './fields/media.ts';
import { explainImages, extractImages, type ImageCandidate, type ImageExplanation } from './fields/images.ts';
import { extractPublishedAt, findDeclaredDate } from './fields/published-at.ts';
import { extractSiteName } from './fields/site-name.ts';
import { extractThemeColor } from './fields/theme-color.ts';
import { extractTitle } from './fields/title.ts';
import { extractType } from './fields/type.ts';
import type { Page } from './page.ts';
import type { Match } from './rule.ts';

export interface PageMetadata {
  preview: Preview;
  /** Best first. May contain `data:image/` URLs, which `preview.image` never has. */
  images: ImageCandidate[];
  /** Best first. The last is `/favicon.ico`. */
  icons: string[];
  /** The oEmbed endpoint from the page's discovery link. */
  oembedUrl: string | null;
  /** The target of a zero-delay meta refresh, or the only same-site frame. */
  forwardUrl: string | null;
  /** The page is an interstitial: a bot challenge, a sign-in form or a consent prompt. */
  blocked: boolean;
  /** The title or the image is not declared, so oEmbed may add it. */
  isSparse: boolean;
  /** The HTML gives no usable preview, and its scripts may add one. */
  needsJavaScript: boolean;
  /** Which fields come from tags. oEmbed may override the others. */
  declared: { title: boolean; image: boolean };
  /** Set only with `explain`. */
  explanation?: Explanation;
}

interface Explanation {
  /** The tag or property that supplied each field, except `url` and `image`. */
  rules: Partial<Record<keyof Preview, string>>;
  images: ImageExplanation[];
}

export function extractMetadata(page: Page, explain = false): PageMetadata {
  const rules: Explanation['rules'] = {};
  const getValue = <T>(field: keyof Preview, match: Match<T> | null): T | null => {
    if (match) rules[field] = match.source;
    return match && match.value;
  };
  const siteName = getValue('siteName', extractSiteName(page));
  const author = getValue('author', extractAuthor(page, siteName));
  const title = getValue('title', extractTitle(page, siteName, author));
  const language = getValue('language', extractLanguage(page));
  const { images, declared: isImageDeclared } = extractImages(page);
  const icons = extractIcons(page);
  const isTitleDeclared = title !== null && title !== siteName && page.meta('og:title', 'twitter:title').length > 0;
  const [icon] = icons;
  const iconSource = icons.length > 1 ? 'link rel=icon' : '/favicon.ico';
  return {
    preview: {
      url: page.url,
      canonicalUrl: getValue('canonicalUrl', extractCanonicalUrl(page)),
      type: getValue('type', extractType(page)),
      title,
      description: getValue('description', extractDescription(page, title, siteName)),
      siteName,
      author,
      publishedAt: getValue('publishedAt', extractPublishedAt(page, language)),
      language,
      themeColor: getValue('themeColor', extractThemeColor(page)),
      image: findPreviewImage(images),
      icon: getValue('icon', icon ? { value: { url: icon, storedUrl: null }, source: iconSource } : null),
      embed: getValue('embed', extractEmbed(page)),
      media: getValue('media', extractMedia(page)),
    },
    images,
    icons,
    oembedUrl: extractOembedUrl(page),
    forwardUrl: extractForwardUrl(page),
    blocked: isBlocked(page),
    isSparse: !isTitleDeclared || !isImageDeclared,
    needsJavaScript: needsJavaScript(page, title, siteName),
    declared: { title: isTitleDeclared, image: isImageDeclared },
    ...(explain && { explanation: { rules, images: explainImages(page, images) } }),
  };
}

/** Whether tags declare the title, the image and the description. */
export function declaresCardFields(page: Page): boolean {
  const hasTitle = page.meta('og:title').length > 0;
  return (
    hasTitle &&
    page.candidates.structuredTags.image.length > 0 &&
    page.findFirst(DECLARED_DESCRIPTION, cleanDescription) !== null
  );
}

/** Whether tags declare the author and the date, so that the body need not be searched for them. */
export function declaresAuthorAndDate(page: Page): boolean {
  return findDeclaredDate(page) !== null && declaresAuthor(page, extractSiteName(page)?.value ?? null);
}
