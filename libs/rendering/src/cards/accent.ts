import { getChroma, MIN_CHROMA, parseHexColor } from '../color.ts';
import type { IconColors } from './icon-colors.ts';

const DEFAULT_ACCENT = '#2563eb';
const MONOCHROME_ACCENT = '#334155';

/** The site's theme color, else the main color of its icon. A neutral color is skipped. */
export function selectSiteAccent(themeColor: string | null, iconColors: IconColors | null): string {
  const isValid = themeColor !== null && /^#[\da-f]{6}$/.test(themeColor);
  if (isValid && getChroma(parseHexColor(themeColor)) >= MIN_CHROMA) return themeColor;
  return iconColors ? (iconColors.mainColor ?? MONOCHROME_ACCENT) : DEFAULT_ACCENT;
}
