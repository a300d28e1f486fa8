import type { Node } from '@takumi-rs/core';
import { estimateWidthInEms, isRightToLeft } from '../text/scripts.ts';
import { CENTERED, type Content, createBox, createParagraph, createRow, createSiteIcon } from './nodes.ts';
import type { Style } from './style.ts';
import type { Palette } from './palette.ts';

/** Short names are often wider than estimated, and a clamped name leaves a gap before the host. */
const NAME_WIDTH_MARGIN = 1.08;
/** The row shrinks to this font size before the name is shortened. */
const MIN_ROW_SIZE = 24;

interface SiteRowOptions {
  /** Puts the author and the date at the end of the row, as far as they fit. */
  hasByline?: boolean;
  /** Without an image for the play badge, the row has a label for the media. */
  hasImage: boolean;
}

/** A page can claim any site name, so the host is always shown and the name is shortened first. */
export function createSiteRow(content: Content, width: number, fontSize: number, options: SiteRowOptions): Node {
  const { cardText, palette } = content;
  const iconSize = 2 * Math.round(fontSize * 0.7);
  const gap = Math.round(fontSize / 2);
  const hasPlayIcon = cardText.media !== null && !options.hasImage;
  const label = (hasPlayIcon && cardText.media?.duration) || cardText.fileKind;
  const badgeWidth = (label ? (label.length * 0.55 + 1.4) * fontSize : 0) + (hasPlayIcon ? 2 * fontSize : 0);
  const availableWidth = width - iconSize - gap - badgeWidth;
  const hostEms = estimateWidthInEms(cardText.host);
  const nameEms = estimateWidthInEms(cardText.siteName ?? '') * NAME_WIDTH_MARGIN;
  const sizeForBoth = Math.floor((availableWidth - gap) / (hostEms + nameEms));
  const size = Math.min(fontSize, sizeForBoth >= MIN_ROW_SIZE ? sizeForBoth : Math.floor(availableWidth / hostEms));
  const nameWidth = availableWidth - hostEms * size - gap;
  const name = cardText.siteName && shortenName(cardText.siteName, nameWidth / size / NAME_WIDTH_MARGIN);
  const line = (text: string, style: Style) => createParagraph(content, text, { size, lines: 1 }, 1.2, style);
  const strong: Style = { fontWeight: 600, color: palette.accentText };
  const bylineWidth = nameWidth - (name ? estimateWidthInEms(name) * size + gap : 0) - gap;
  return createRow(
    content,
    { gap, height: iconSize },
    createSiteIcon(content, iconSize),
    name ? line(name, { ...strong, maxWidth: nameWidth }) : null,
    line(cardText.host, { ...(name ? { color: palette.muted } : strong), flexShrink: 0, whiteSpace: 'nowrap' }),
    label || hasPlayIcon ? createBadge(palette, label, hasPlayIcon, fontSize) : null,
    options.hasByline
      ? createByline(content, bylineWidth, size - 1, { flexGrow: 1, justifyContent: 'flex-end' })
      : null,
  );
}

/** The author and the date. If both do not fit `width`, the author is shortened and then omitted. */
export function createByline(content: Content, width: number, size: number, style: Style = {}): Node | null {
  const { cardText, palette } = content;
  const dateEms = cardText.date ? estimateWidthInEms(cardText.date) + 1 : 0;
  const date = (dateEms - 1) * size <= width ? cardText.date : null;
  const author = cardText.author && shortenAuthor(cardText.author, width / size - (date ? dateEms : 0));
  if (!author && !date) return null;
  const line = (text: string) =>
    createParagraph(content, text, { size, lines: 1 }, 1.2, { color: palette.muted, whiteSpace: 'nowrap' });
  // One text node is cheaper, but would reorder a name and a date of different directions.
  const hasRightToLeft = cardText.rightToLeft || isRightToLeft(`${author}`) || isRightToLeft(`${date}`);
  const parts = author && date ? [author, '·', date] : [author || date!];
  return createRow(content, { gap: size / 3, ...style }, ...(hasRightToLeft ? parts : [parts.join(' ')]).map(line));
}

/** `name`, or its first words and an ellipsis, within `maxEms`. Null if fewer than two words fit. */
function shortenName(name: string, maxEms: number): string | null {
  if (estimateWidthInEms(name) <= maxEms) return name;
  const words = name.split(' ');
  for (let count = words.length - 1; count >= 2; count--) {
    const shortened = `${words
      .slice(0, count)
      .join(' ')
      .replace(/[\s\p{P}]{1,4}$/u, '')}…`;
    if (estimateWidthInEms(shortened) <= maxEms) return shortened;
  }
  return null;
}

/** All names, else the first and the count of the others. Part of a name is never shown. */
function shortenAuthor(author: string, maxEms: number): string | null {
  const [first, ...others] = author.split(/, | (?:and|und|et|&) /);
  const candidates = others.length > 0 && first!.includes(' ') ? [author, `${first} +${others.length}`] : [author];
  return candidates.find((text) => estimateWidthInEms(text) <= maxEms) ?? null;
}

export function createPlayIcon(size: number, color: string, style: Style = {}): Node {
  const clipPath = 'polygon(0 0, 100% 50%, 0 100%)';
  return createBox({ width: Math.round(size * 0.88), height: size, backgroundColor: color, clipPath, ...style });
}

function createBadge(palette: Palette, text: string | null, hasPlayIcon: boolean, fontSize: number): Node {
  const style: Style = { fontSize: Math.round(fontSize * 0.72), fontWeight: 700, color: palette.onAccent };
  return createBox(
    {
      ...CENTERED,
      gap: 8,
      height: Math.round(fontSize * 1.2),
      padding: '0 12px',
      borderRadius: 8,
      backgroundColor: palette.accent,
    },
    hasPlayIcon ? createPlayIcon(Math.round(fontSize * 0.6), palette.onAccent) : null,
    text ? { type: 'text', text, style } : null,
  );
}
