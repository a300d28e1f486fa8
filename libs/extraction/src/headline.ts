import type { ElementMatch, Kind } from './scan/candidates.ts';
import { ElementFlag } from './scan/element-flags.ts';
import { foldText, MAX_LENGTH } from './values/text.ts';

/** A heading that is a smaller fraction of the title is a site name or a section name. */
const MIN_SHARE = 0.4;

interface HeadlineSource {
  all(kind: Kind): readonly ElementMatch[];
  meta(name: string): string[];
  text(element: ElementMatch): string;
}

/** The heading that repeats the page's title, else the first heading of the content. */
export function findHeadline(page: HeadlineSource): ElementMatch | null {
  const titles = [...page.meta('og:title').slice(0, 1), ...page.all('title').map((title) => page.text(title))].map(
    (title) => foldText(title.slice(0, MAX_LENGTH.title)),
  );
  const siteName = foldText(page.meta('og:site_name')[0]?.slice(0, MAX_LENGTH.name) ?? '');
  const repeatsTitle = (heading: ElementMatch) => {
    const text = heading.text.length < MAX_LENGTH.title * 3 ? foldText(page.text(heading)) : '';
    return (
      text !== '' &&
      text !== siteName &&
      titles.some((title) => text.length >= title.length * MIN_SHARE && title.includes(text))
    );
  };
  const headings = page.all('heading').filter(({ flags, text }) => !(flags & ElementFlag.aside) && text.trim());
  const inContent = headings.filter(({ flags }) => flags & (ElementFlag.main | ElementFlag.headline));
  const mainHeadings = [...inContent, ...headings];
  const subheadings = inContent.length > 0 ? [] : page.all('subheading');
  return [...mainHeadings, ...subheadings].find(repeatsTitle) ?? mainHeadings[0] ?? null;
}
