export type Rgb = readonly [red: number, green: number, blue: number];

/** A color of lower chroma is white, gray or black, and does not identify a site. */
export const MIN_CHROMA = 28;

export function getChroma([red, green, blue]: Rgb): number {
  return Math.max(red, green, blue) - Math.min(red, green, blue);
}

export function parseHexColor(hex: string): Rgb {
  const value = parseInt(hex.slice(1), 16);
  return [value >> 16, (value >> 8) & 255, value & 255];
}

export function formatHexColor(color: Rgb): string {
  return `#${color.map((channel) => Math.round(channel).toString(16).padStart(2, '0')).join('')}`;
}

/** Interpolates from `base` (`ratio` 0) to `tint` (`ratio` 1). */
export function mixColors(base: string, tint: string, ratio: number): string {
  const [from, to] = [parseHexColor(base), parseHexColor(tint)];
  const channel = (index: 0 | 1 | 2) => from[index] + (to[index] - from[index]) * ratio;
  return formatHexColor([channel(0), channel(1), channel(2)]);
}

/** The WCAG contrast ratio, from 1 to 21. */
export function getContrastRatio(a: string, b: string): number {
  const [first, second] = [getLuminance(a) + 0.05, getLuminance(b) + 0.05];
  return Math.max(first, second) / Math.min(first, second);
}

function getLuminance(hex: string): number {
  const [red, green, blue] = parseHexColor(hex);
  const linear = (channel: number) => (channel <= 10 ? channel / 3294.6 : ((channel / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);
}
