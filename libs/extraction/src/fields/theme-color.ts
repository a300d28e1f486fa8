import colorString from 'color-string';
import type { Page } from '../page.ts';
import type { Match } from '../rule.ts';

const MAX_COLOR_LENGTH = 64;

/** The `theme-color` as `#rrggbb`. A color for the dark scheme is used only if there is no other. */
export function extractThemeColor(page: Page): Match | null {
  const colors = page
    .all('themeColor')
    .map(({ attributes: { content, media } }) => ({
      hex: parseColor(page.decode(content)),
      isDark: /dark/i.test(media ?? ''),
    }))
    .filter(({ hex }) => hex !== null);
  const value = (colors.find(({ isDark }) => !isDark) ?? colors[0])?.hex;
  return value ? { value, source: 'meta theme-color' } : null;
}

function parseColor(text: string): string | null {
  const color = text.length <= MAX_COLOR_LENGTH ? colorString.get(text.trim().toLowerCase()) : null;
  if (!color || color.model === 'hwb' || color.value[3] === 0) return null;
  const channels = color.model === 'hsl' ? convertHslToRgb(color.value) : color.value.slice(0, 3);
  return `#${Buffer.from(channels.map(Math.round)).toString('hex')}`;
}

function convertHslToRgb([hue = 0, saturation = 0, lightness = 0]: number[]): number[] {
  const amplitude = (saturation * Math.min(lightness, 100 - lightness)) / 100;
  return [0, 8, 4].map((offset) => {
    const sector = (offset + hue / 30) % 12;
    return ((lightness - amplitude * Math.max(-1, Math.min(sector - 3, 9 - sector, 1))) * 255) / 100;
  });
}
