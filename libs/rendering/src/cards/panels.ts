import type { Node } from '@takumi-rs/core';
import type { Size } from '../raster.ts';
import { estimateWidthInEms } from '../text/scripts.ts';
import { CARD_SIZES } from './frame.ts';
import { fitParagraph } from './fit-text.ts';
import {
  createBox,
  type Content,
  type MeasurableContent,
  getLineHeight,
  createSiteIcon,
  createParagraph,
  type TextSize,
  selectTextSize,
} from './nodes.ts';
import type { Style } from './style.ts';
import { createByline, createSiteRow } from './site-row.ts';

/** The accent line between the image and the text. */
export const RULE_WIDTH = 6;
const TITLE_LEADING = 1.16;
const BODY_LEADING = 1.34;

interface PanelMetrics {
  paddingX: number;
  paddingY: number;
  gap: number;
  byline: number;
  body: TextSize;
  titles: TextSize[];
}

const createTextSizes = (...pairs: [size: number, lines: number][]) => pairs.map(([size, lines]) => ({ size, lines }));

// At a third of the size, as in a chat, titles are at least 13 pixels and other text about 9.
// prettier-ignore
const PANEL_METRICS = {
  banner: { paddingX: 48, paddingY: 26, gap: 10, byline: 27, body: { size: 28, lines: 1 }, titles: createTextSizes([52, 1], [46, 1], [42, 2], [39, 2]) },
  beside: { paddingX: 56, paddingY: 48, gap: 22, byline: 28, body: { size: 30, lines: 4 }, titles: createTextSizes([68, 2], [58, 3], [50, 4], [44, 5], [40, 6]) },
  alone: { paddingX: 80, paddingY: 56, gap: 26, byline: 32, body: { size: 34, lines: 3 }, titles: createTextSizes([96, 1], [80, 2], [68, 3], [56, 4], [48, 5]) },
  compact: { paddingX: 44, paddingY: 28, gap: 12, byline: 27, body: { size: 28, lines: 2 }, titles: createTextSizes([54, 1], [46, 2], [40, 2], [39, 3]) },
} satisfies Record<string, PanelMetrics>;

/** Text that is estimated to fill less than this fraction of its lines certainly fits. */
const SAFE_FILL_RATIO = 0.75;

/** The largest size at which the title fits both its line count and `availableHeight`. */
async function createTitle(
  content: MeasurableContent,
  width: number,
  { titles }: PanelMetrics,
  availableHeight = Infinity,
) {
  const text = content.cardText.title ?? content.cardText.siteName ?? content.cardText.host;
  const getLineCount = (size: number, lines: number) =>
    Math.min(lines, Math.floor(availableHeight / getLineHeight(text, size, TITLE_LEADING)));
  const fittingSizes = titles.map(({ size, lines }) => ({ size, lines: getLineCount(size, lines) }));
  const style: Style = { fontWeight: 700, color: content.palette.foreground, flexShrink: 0, textWrap: 'balance' };
  const fitTitle = ({ size }: TextSize) => {
    // The width is an estimate, so the title may use more lines than its size was selected for.
    const lines = getLineCount(size, titles.at(-1)!.lines);
    const createNode = (line: string) => createParagraph(content, line, { size, lines }, TITLE_LEADING, style);
    const needsMeasurement =
      availableHeight < Infinity || estimateWidthInEms(text) * size > SAFE_FILL_RATIO * width * lines;
    return needsMeasurement
      ? fitParagraph(text, { width, size, lines }, createNode, content.measure)
      : { node: createNode(text), height: 0 };
  };
  const selected = selectTextSize(text, width, fittingSizes);
  const title = await fitTitle(selected);
  // Those extra lines are short and ragged, so the next size is used instead.
  const hasExtraLine = title.height > (selected.lines + 0.5) * getLineHeight(text, selected.size, TITLE_LEADING);
  const smaller = fittingSizes[fittingSizes.indexOf(selected) + 1];
  return hasExtraLine && smaller ? fitTitle(smaller) : title;
}

async function createDescription(
  content: MeasurableContent,
  width: number,
  { body }: PanelMetrics,
  availableHeight = Infinity,
): Promise<Node | null> {
  const { size } = body;
  const text = content.cardText.description ?? '';
  const lines = Math.min(body.lines, Math.floor(availableHeight / getLineHeight(text, size, BODY_LEADING)));
  if (!text || lines < 1) return null;
  const createNode = (line: string, style?: Style) =>
    createParagraph(content, line, { size, lines }, BODY_LEADING, { color: content.palette.muted, ...style });
  if (estimateWidthInEms(text) * size <= SAFE_FILL_RATIO * width * lines) return createNode(text);
  const line =
    body === PANEL_METRICS.banner.body
      ? await content.bannerFitter.truncate(text, width, createNode, content.measure)
      : null;
  if (line !== null) return createNode(line, { whiteSpace: 'nowrap' });
  return (await fitParagraph(text, { width, size, lines }, createNode, content.measure)).node;
}

/** The panel under a wide image. Its height follows its text, and the image gets the rest. */
export async function createBannerPanel(content: MeasurableContent, width: number): Promise<Node> {
  const metrics = PANEL_METRICS.banner;
  const innerWidth = width - 2 * metrics.paddingX;
  return createBox(
    {
      width,
      flexDirection: 'column',
      gap: metrics.gap,
      padding: `${metrics.paddingY - 2 + RULE_WIDTH}px ${metrics.paddingX}px ${metrics.paddingY}px`,
      backgroundColor: content.palette.background,
      position: 'relative',
    },
    // Cheaper than a border.
    createBox({
      position: 'absolute',
      top: 0,
      left: 0,
      width,
      height: RULE_WIDTH,
      backgroundColor: content.palette.accent,
    }),
    createSiteRow(content, innerWidth, metrics.byline, { hasByline: true, hasImage: true }),
    (await createTitle(content, innerWidth, metrics)).node,
    await createDescription(content, innerWidth, metrics),
  );
}

/** The text beside an image, or the whole of a card without one. */
export async function createTextPanel(
  content: MeasurableContent,
  size: Size,
  kind: 'beside' | 'alone' | 'compact',
  style: Style,
): Promise<Node> {
  const metrics = PANEL_METRICS[kind];
  const { gap, paddingX, paddingY } = metrics;
  const isCompact = kind === 'compact';
  const hasImage = size.width < CARD_SIZES.large.width;
  const innerWidth = size.width - 2 * paddingX - (hasImage ? RULE_WIDTH : 0);
  const footer = isCompact ? null : createByline(content, innerWidth, metrics.byline - 2);
  const footerHeight = footer ? 1.2 * metrics.byline + gap : 0;
  const availableHeight = size.height - 2 * paddingY - 1.4 * metrics.byline - gap - footerHeight;
  const title = await createTitle(content, innerWidth, metrics, availableHeight);
  const textBlock = createBox(
    { flexDirection: 'column', justifyContent: 'center', gap: gap * 0.8, flexGrow: isCompact ? 0 : 1 },
    title.node,
    await createDescription(content, innerWidth, metrics, availableHeight - title.height - gap * 0.8),
  );
  return createBox(
    {
      ...size,
      flexDirection: 'column',
      justifyContent: 'center',
      gap,
      padding: `${paddingY}px ${paddingX}px`,
      ...style,
    },
    createSiteRow(content, innerWidth, metrics.byline, { hasByline: isCompact, hasImage }),
    textBlock,
    footer,
  );
}

/** The card of a page without any text, which shows only its host. */
export function createHostPanel(content: Content, size: Size, style: Style): Node {
  const { cardText, palette } = content;
  const fontSize = Math.min(
    size.height > 400 ? 76 : 56,
    Math.floor((size.width - 200) / estimateWidthInEms(cardText.host)),
  );
  return createBox(
    {
      ...size,
      flexDirection: 'column',
      alignItems: 'center',
      justifyContent: 'center',
      gap: size.height / 20,
      ...style,
    },
    createSiteIcon(content, size.height > 400 ? 128 : 88),
    createParagraph(content, cardText.host, { size: fontSize, lines: 1 }, 1.3, {
      fontWeight: 700,
      color: palette.foreground,
    }),
  );
}
