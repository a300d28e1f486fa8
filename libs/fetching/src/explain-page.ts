import type { Explanation, ImageReport, Preview } from '#contracts';
import { isImageFile } from './image-file.ts';
import type { ImageAttempt } from './image-search.ts';
import type { PageResult } from './page-result.ts';

type ImageOutcome = Pick<ImageReport, 'outcome'> & Partial<ImageReport>;

/** Reports the source of each field, and what became of each image candidate. `selected` is the chosen file. */
export function explainPage(
  { metadata, sourceImage: linkedImage }: PageResult,
  preview: Preview,
  attempts: ReadonlyMap<string, ImageAttempt> | undefined,
  selected: Buffer | null,
): Explanation {
  if (linkedImage !== undefined) {
    return { rules: {}, images: [createReport(preview.url, 'URL', getOutcome({ outcome: linkedImage }, selected))] };
  }
  const { rules = {}, images: sources = [] } = metadata.explanation ?? {};
  const selectedIndex = metadata.images.findIndex(({ url }) => {
    const attempt = attempts?.get(url);
    return attempt && getOutcome(attempt, selected).outcome === 'selected' && !attempt.defect;
  });
  const images = metadata.images.map(({ url, width, height }, index) => {
    const attempt = attempts?.get(url);
    const outcome = selectedIndex >= 0 && index > selectedIndex ? 'not_needed' : 'over_limit';
    const rule = sources.find((source) => source.url === url)?.rule ?? null;
    return createReport(url, rule, { width, height, ...(attempt ? getOutcome(attempt, selected) : { outcome }) });
  });
  const rejected = sources.flatMap(({ url, rule, rejection }) =>
    rejection ? createReport(url, rule, { outcome: rejection }) : [],
  );
  const imageRule = images.find(({ outcome }) => outcome === 'selected')?.rule;
  const isFallbackIcon = preview.icon?.url === metadata.icons.at(-1);
  return {
    rules: { ...rules, ...(imageRule && { image: imageRule }), ...(isFallbackIcon && { icon: '/favicon.ico' }) },
    images: [...images, ...rejected],
  };
}

function getOutcome({ outcome: file, defect }: ImageAttempt, selected: Buffer | null): ImageOutcome {
  if (file === null) return { outcome: 'too_small' };
  if (!isImageFile(file)) return { outcome: 'failed', error: file };
  // The renderer does not draw a blank file, even if it is the only one.
  const isSelected = file.bytes === selected && defect !== 'blank';
  return { outcome: isSelected ? 'selected' : defect!, width: file.width, height: file.height };
}

function createReport(url: string, rule: string | null, outcome: ImageOutcome): ImageReport {
  const shortUrl = url.startsWith('data:') ? `${url.slice(0, 64).split(/[;,]/, 1)[0]},…` : url;
  return { url: shortUrl, rule, width: null, height: null, error: null, ...outcome };
}
