import type { ContainerNode, Node } from '@takumi-rs/core';
import type { EncodedImage } from '#contracts';
import type { CardText } from '../text/card-text.ts';
import { getExtraLeading, isRightToLeft, estimateWidthInEms, getWordBreak } from '../text/scripts.ts';
import type { LineFitter, MeasureNode } from './fit-text.ts';
import type { Palette } from './palette.ts';
import type { Style } from './style.ts';

export interface Content {
  cardText: CardText;
  icon: EncodedImage | null;
  palette: Palette;
}

export type MeasurableContent = Content & { measure: MeasureNode; bannerFitter: LineFitter };

export interface TextSize {
  size: number;
  lines: number;
}

export function createBox(style: Style, ...children: (Node | null)[]): ContainerNode {
  return { type: 'container', style: { display: 'flex', ...style }, children: children.filter((child) => !!child) };
}

export const CENTERED: Style = { alignItems: 'center', justifyContent: 'center', flexShrink: 0 };
const LANGUAGES = { jp: 'ja', kr: 'ko', sc: 'zh-Hans', tc: 'zh-Hant' };

export const getLineHeight = (text: string, size: number, leading: number) =>
  2 * Math.round((size * (leading + getExtraLeading(text))) / 2);

/** Each paragraph has its own direction, and all are aligned to the card's start side. */
export function createParagraph(
  { cardText }: Content,
  text: string,
  { size, lines }: TextSize,
  leading: number,
  style: Style,
): Node {
  return {
    type: 'text',
    text,
    dir: isRightToLeft(text) ? 'rtl' : 'ltr',
    ...(/\p{sc=Han}/u.test(text) && { lang: LANGUAGES[cardText.hanForm] }),
    style: {
      display: 'block',
      fontSize: size,
      lineHeight: `${getLineHeight(text, size, leading)}px`,
      // A line clamp costs a second layout, which text that is known to fit does not need.
      ...(style.whiteSpace !== 'nowrap' && { lineClamp: lines, textOverflow: 'ellipsis' }),
      textAlign: cardText.rightToLeft ? 'right' : 'left',
      wordBreak: getWordBreak(text),
      overflowWrap: 'anywhere',
      ...style,
    },
  };
}

/** The first of `textSizes` at which `text` is estimated to fit `width` without breaking a word, else the last. */
export function selectTextSize(text: string, width: number, textSizes: readonly TextSize[]): TextSize {
  const ems = estimateWidthInEms(text);
  const longWords = text.match(/[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}]{12,}/gu) ?? [];
  const maxSize = width / Math.max(1, ...longWords.map(estimateWidthInEms));
  return (
    textSizes.find(({ size, lines }) => size <= maxSize && ems * size <= width * (lines === 1 ? 0.97 : lines * 0.86)) ??
    textSizes.at(-1)!
  );
}

/** The site's icon, or the site's initial on the accent color. */
export function createSiteIcon({ cardText, icon, palette }: Content, size: number): Node {
  const tile: Style = { ...CENTERED, width: size, height: size, borderRadius: size / 4 };
  if (icon) {
    const side = palette.iconTile === 'transparent' ? size : Math.round(size * 0.4) * 2;
    const style: Style = { width: side, height: side, objectFit: 'contain', borderRadius: side / 6 };
    return createBox({ ...tile, backgroundColor: palette.iconTile }, { type: 'image', src: icon.hash, style });
  }
  const name = cardText.siteName?.replace(/^the (?=.)/i, '') ?? cardText.host.replace(/^(xn--.*|[\d.]+|\[.*)$/, '');
  const text = /[\p{L}\p{N}]/u.exec(name)?.[0].replace(/[a-zа-яα-ω]/, (letter) => letter.toUpperCase()) ?? '/';
  const style: Style = { fontSize: Math.round(size * 0.56), fontWeight: 700, lineHeight: 1, color: palette.onAccent };
  return createBox({ ...tile, backgroundColor: palette.accent }, { type: 'text', text, style });
}

export function createRow({ cardText }: Content, style: Style, ...children: (Node | null)[]): Node {
  const flexDirection = cardText.rightToLeft ? 'row-reverse' : 'row';
  return createBox({ flexDirection, alignItems: 'center', flexShrink: 0, ...style }, ...children);
}
