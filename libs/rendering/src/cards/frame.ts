import type { Size } from '../raster.ts';

export const CARD_SIZES = { large: { width: 1200, height: 630 }, compact: { width: 1200, height: 300 } } as const;
export type CardLayout = keyof typeof CARD_SIZES;

/** Cards are displayed at half their size or less, so a photo may be enlarged to fill its panel. */
export const MAX_PHOTO_UPSCALE = 2.6;
/** The limit for artwork, whose edges show blur. */
export const MAX_UPSCALE = 1.5;
export const MAX_BANNER_UPSCALE = 2;
const MIN_SIDE = 32;
/** An image whose long side is shorter gives a text card. */
const MIN_LENGTH = { large: 120, compact: 64 };
/** An image with a higher aspect ratio gives a text card. */
const MAX_ASPECT = 12;
const SIDE_WIDTHS = { large: [400, 528], compact: [240, 448] } as const;

/** The image's position: above the text, beside it, or nowhere. */
export type Frame = { kind: 'banner' } | { kind: 'side'; width: number } | { kind: 'none' };

export function selectFrame(layout: CardLayout, { width, height }: Size): Frame {
  const [short, long] = [Math.min(width, height), Math.max(width, height)];
  if (short < MIN_SIDE || long < MIN_LENGTH[layout] || long > short * MAX_ASPECT) return { kind: 'none' };
  const card = CARD_SIZES[layout];
  const aspect = width / height;
  // A 600×315 image was designed as a banner, so it may be enlarged more than others.
  const maxUpscale = aspect >= 1.7 ? MAX_BANNER_UPSCALE : MAX_UPSCALE;
  if (layout === 'large' && aspect >= 1.3 && width * maxUpscale >= card.width) return { kind: 'banner' };

  const [minWidth, maxWidth] = SIDE_WIDTHS[layout];
  const natural = Math.min(card.height * aspect, width * MAX_UPSCALE);
  // An edge on JPEG's 16-pixel block grid has no ringing.
  return { kind: 'side', width: Math.min(maxWidth, Math.max(minWidth, Math.floor(natural / 16) * 16)) };
}
