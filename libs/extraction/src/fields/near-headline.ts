import type { Page } from '../page.ts';
import type { ElementMatch } from '../scan/candidates.ts';
import { ElementFlag } from '../scan/element-flags.ts';

/** In bytes of visible text. The distance below allows for a summary and a caption. */
const MAX_DISTANCE_ABOVE = 150;
const MAX_DISTANCE_BELOW = 900;
const HEADER_LENGTH = 300;
const BODY_PARAGRAPH_LENGTH = 90;

/**
 * Omits `elements` in asides and those far above the headline, such as teasers and the current date.
 * With `range` set to `close`, also omits those far below it.
 */
export function filterNearHeadline(page: Page, elements: readonly ElementMatch[], range?: 'close'): ElementMatch[] {
  return filterByPosition(page, elements, range).filter(({ flags }) => !(flags & ElementFlag.aside));
}

/** The `elements` in a footer or aside inside the main content, where blogs often put the byline. */
export function filterInContentAside(page: Page, elements: readonly ElementMatch[], range?: 'close'): ElementMatch[] {
  return filterByPosition(page, elements, range).filter(
    ({ flags }) => flags & ElementFlag.aside && flags & ElementFlag.main,
  );
}

function filterByPosition(page: Page, elements: readonly ElementMatch[], range: 'close' | undefined): ElementMatch[] {
  const start = page.headline?.position ?? estimateHeadlinePosition(page);
  const end = range ? start + MAX_DISTANCE_BELOW : Infinity;
  return elements.filter(
    ({ position, flags }) =>
      position >= start - MAX_DISTANCE_ABOVE && position <= end && !(flags & ElementFlag.foreign),
  );
}

/** Assumes that an unmarked headline is `HEADER_LENGTH` bytes before the first full paragraph. */
function estimateHeadlinePosition(page: Page): number {
  const first = page.all('paragraph').find(({ text }) => text.length >= BODY_PARAGRAPH_LENGTH);
  return Math.max((first?.position ?? 0) - HEADER_LENGTH, 0);
}
