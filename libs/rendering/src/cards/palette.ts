import type { RenderOptions } from '#contracts';
import { getContrastRatio, mixColors } from '../color.ts';

const THEMES = {
  light: { background: '#ffffff', foreground: '#10141c', muted: '#525b6b', tint: 0.07, minContrast: 4.5 },
  dark: { background: '#12151c', foreground: '#f5f7fa', muted: '#a6afbe', tint: 0.09, minContrast: 5.5 },
};

export const getBackground = (theme: RenderOptions['theme']) => THEMES[theme].background;

/** With `isExact` false, `color` is replaced everywhere by its legible variant, and not only in text. */
export function createPalette(theme: RenderOptions['theme'], color: string, isExact: boolean, isIconWhite = false) {
  const { background, foreground, muted, tint, minContrast } = THEMES[theme];
  const surface = mixColors(background, color, tint);
  let accentText = color;
  while (getContrastRatio(accentText, surface) < minContrast) accentText = mixColors(accentText, foreground, 0.06);
  const accent = isExact ? color : accentText;
  const iconTheme = isIconWhite ? 'dark' : 'light';
  return {
    background,
    foreground,
    muted,
    surface,
    accent,
    /** The accent, mixed with `foreground` until its contrast on `surface` reaches `minContrast`. */
    accentText,
    onAccent: getContrastRatio(accent, '#ffffff') >= 4.5 ? '#ffffff' : '#000000',
    /** An icon is designed for a light background, unless it is white. */
    iconTile: iconTheme === theme ? 'transparent' : getBackground(iconTheme),
  };
}
export type Palette = ReturnType<typeof createPalette>;
